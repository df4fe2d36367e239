package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/unirealtime/unirealtime/cards"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
)

func TestTheDismissHookGetsOneEventForEachDismissal(t *testing.T) {
	told := make(chan string, 8)
	s := New(t, gateway.Config{OnCardDismissed: func(_ context.Context, d cards.Dismissal) error {
		told <- fmt.Sprintln(d.User, d.Card.Title, d.Reason)
		return nil
	}}, nil)
	a, b := s.Dial("ann"), s.Dial("ann")
	s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{ID: "x", Title: "first"})
	s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{ID: "x", Title: "swiped"})
	s.Admin(200, "POST", "/v1/everyone/cards", events.Card{ID: "y", Title: "shared"})
	for id, want := range map[string]string{"x": "ann swiped user\n", "y": "ann shared user\n"} {
		a.Send(&events.CardDismiss{Card: id})
		b.Send(&events.CardDismiss{Card: id})
		equal(t, Receive(t, told), want)
	}
	s.Admin(200, "POST", "/v1/users/ann/cards", `{"title":"brief","timeout":"10ms"}`)
	equal(t, Receive(t, told), "ann brief timeout\n")
	s.Admin(204, "DELETE", "/v1/everyone/cards/y", nil)
	equal(t, Receive(t, told), " shared server\n")
}

func TestAnActionIsRetriedAndAnsweredWithACardAndAnImpulse(t *testing.T) {
	t.Parallel()
	var ids []string
	s := New(t, gateway.Config{OnCardAction: func(_ context.Context, a cards.Action) (cards.Reply, error) {
		if ids = append(ids, a.ID); len(ids) == 1 {
			return cards.Reply{}, errors.New("not yet")
		}
		return cards.Reply{Card: &events.Card{ID: a.Card, Title: a.Action + string(a.Data)}, Impulse: &events.Impulse{Instruction: "Thank them"}}, nil
	}}, nil)
	a, elsewhere := s.Dial("ann"), s.Dial("ann", events.Hello{Session: "other"})
	s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{ID: "poll", Title: "Vote", Session: "default"})
	vote := &events.CardAction{Card: "poll", Action: "vote", Data: json.RawMessage("7")}
	elsewhere.Send(vote)
	equal(t, Await[*events.Error](elsewhere).Code, events.CodeNotFound)
	a.Send(vote)
	Await[*events.TurnDone](a)
	equal(t, showing(a)+", "+showing(elsewhere)+a.Story(), "vote7, impulse: Thank them | assistant: Okay. | completed")
	equal(t, ids[0], ids[1])
}
