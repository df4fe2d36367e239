package gateway_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/session"
)

// showing lists the titles of the cards that a device holds.
func showing(s *Socket) string {
	s.Sync()
	live := map[string]string{}
	for _, e := range s.Seen {
		switch e := e.(type) {
		case *events.CardShown:
			live[fmt.Sprint(e.Everyone, e.Card)] = e.Title
		case *events.CardDismissed:
			delete(live, fmt.Sprint(e.Everyone, e.Card))
		}
	}
	return strings.Join(slices.Sorted(maps.Values(live)), " ")
}

func TestACardReachesItsAudienceAndADismissalHolds(t *testing.T) {
	s := New(t, gateway.Config{}, nil)
	kitchen, phone := events.Hello{Session: "kitchen"}, events.Hello{Device: events.Device{ID: "phone"}}
	a, b := s.Dial("ann", kitchen), s.Dial("ann", phone)
	equal(t, s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{ID: "x", Title: "all"}), `{"id":"x"}`+"\n")
	s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{ID: "y", Title: "session", Session: "kitchen"})
	s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{Title: "device", Device: "phone"})
	equal(t, showing(a)+", "+showing(b), "all session, all device")

	s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{ID: "y", Title: "moved", Device: "phone"})
	a.Send(&events.CardDismiss{Card: "x"})
	Await(b, func(d *events.CardDismissed) bool { return d.Card == "x" && d.Reason == events.ByUser })
	equal(t, s.Gateway().User("", "ann").UpdateCard(t.Context(), events.Card{ID: "x", Title: "revived"}), nil)
	equal(t, showing(a)+", "+showing(b), ", device moved")

	s.Restart()
	s.Admin(204, "DELETE", "/v1/users/ann/cards/y", nil)
	s.Admin(404, "DELETE", "/v1/users/ann/cards/y", nil)
	equal(t, showing(s.Dial("ann", kitchen))+", "+showing(s.Dial("ann", phone)), ", device")
}

func TestACardTimesOutThoughItsUserSleeps(t *testing.T) {
	t.Parallel()
	s := New(t, gateway.Config{}, nil)
	s.Admin(200, "POST", "/v1/users/ann/cards", `{"title":"mine","timeout":"5 seconds"}`)
	s.Admin(200, "POST", "/v1/everyone/cards", `{"title":"ours","timeout":"5s"}`)
	s.Restart()
	a := s.Dial("ann")
	equal(t, showing(a), "mine ours")
	for range 2 {
		equal(t, Await[*events.CardDismissed](a).Reason, events.ByTimeout)
	}
}

func TestEachUserDismissesACardForEveryoneForThemselves(t *testing.T) {
	s := New(t, gateway.Config{}, nil)
	a, b := s.Dial("ann"), s.Dial("bob")
	Eventually(t, "the users sleep", func() bool { return s.Metric("unirealtime_awake_users") == 0 })
	s.Admin(200, "POST", "/v1/everyone/cards", events.Card{ID: "x", Title: "news"})
	equal(t, s.Metric("unirealtime_awake_users") <= 1, true) // the workspace itself
	s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{ID: "x", Title: "own"})
	a.Send(&events.CardDismiss{Card: "x", Everyone: true})
	Await[*events.CardDismissed](a)
	equal(t, showing(a)+", "+showing(b), "own, news")

	s.Restart()
	a, b = s.Dial("ann"), s.Dial("bob")
	equal(t, showing(a)+", "+showing(b), "own, news")
	s.Admin(200, "POST", "/v1/everyone/cards", events.Card{ID: "x", Title: "again"})
	equal(t, showing(a)+", "+showing(s.Dial("ann")), "again own, again own")
	s.Admin(204, "DELETE", "/v1/everyone/cards/x", nil)
	equal(t, showing(a)+", "+showing(b), "own, ")
}

func TestDevicesAgreeWhenDismissalsRaceWithPushes(t *testing.T) {
	s := New(t, gateway.Config{Limits: session.Limits{CommandRate: 10_000}}, nil)
	a := s.Dial("ann")
	for i := range 40 {
		var both sync.WaitGroup
		both.Go(func() {
			_, _ = s.Gateway().Everyone("").PushCard(t.Context(), events.Card{ID: "x", Title: fmt.Sprint(i)})
		})
		a.Send(&events.CardDismiss{Card: "x"})
		a.Sync()
		both.Wait()
		fresh := s.Dial("ann")
		equal(t, showing(a), showing(fresh))
		fresh.Drop()
	}
}

func TestABadCardIsRefusedWithItsCause(t *testing.T) {
	s := New(t, gateway.Config{Limits: session.Limits{Cards: 1}}, nil)
	image := func(n int) string {
		return "data:image/png;base64," + base64.StdEncoding.EncodeToString(make([]byte, n))
	}
	for _, c := range []struct {
		status int
		body   any
		cause  string
	}{
		{400, `{}`, "empty"},
		{400, `{"titel":"x"}`, "titel"},
		{400, `{"title":"x","timeout":30}`, "unit"},
		{400, `{"title":"x"} {}`, "not valid JSON"},
		{400, events.Card{Image: "https://example.org/a.png"}, "data: URL"},
		{400, events.Card{Image: "data:text/html,<b>"}, "data: URL"},
		{413, events.Card{Image: image(1<<20 + 1)}, "1048576"},
		{200, events.Card{ID: "a", Image: image(1 << 20)}, ""},
		{200, "\uFEFF{\"id\":\"a\",\r\n\"title\":\"x\"}\r\n", ""},
		{429, events.Card{Title: "second"}, "dismiss some"},
	} {
		contains(t, s.Admin(c.status, "POST", "/v1/users/ann/cards", c.body), c.cause)
	}
	s.Admin(405, "GET", "/v1/everyone/cards", nil)
	s.Admin(404, "GET", "/v1/nothing", nil)
}
