package gateway_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/cards"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/session"
	"github.com/unirealtime/unirealtime/tool"
)

// A released format's folder is never written again: every later version must open it as it is.
var writeFormat = flag.String("write-format", "", "write a store that holds every kind of record to this new folder")

const century = 100 * 365 * 24 * time.Hour

var formatImage = bytes.Repeat([]byte("image"), 4000)

// formatServer is a gateway with the tools that the stored calls name. Its dismiss hook fails unless told is set.
func formatServer(t *testing.T, data string, told chan<- cards.Dismissal) (s *Server, pay, job *probe) {
	pay, job = newProbe(tool.Descriptor{Name: "pay"}), newProbe(backup)
	pay.Approve = func(_ context.Context, call *tool.Call) (tool.Verdict, error) {
		return tool.Ask("Pay", events.RememberOption{ID: string(call.Arguments), Label: "Always"}), nil
	}
	long := when.Duration(century)
	return New(t, gateway.Config{
		Data: data, Secret: secret, Limits: session.Limits{Approval: long, Proposal: long, JobTimeout: long},
		OnCardDismissed: func(_ context.Context, d cards.Dismissal) error {
			if told == nil {
				return errors.New("not now")
			}
			told <- d
			return nil
		},
	}, obey, pay.Tool, job.Tool, newProbe(tool.Descriptor{Name: "edit", Scope: tool.Propose}).Tool,
		constant("hand_over", tool.Result{Await: true}),
		constant("timer", tool.Result{Timer: &events.Timer{Title: "Tea", Due: time.Now().Add(century), Alarm: &events.Card{Title: "Tea", Alarm: true}}}),
	), pay, job
}

func fillEveryKind(t *testing.T, data string) {
	s, pay, job := formatServer(t, data, nil)
	ann := s.Gateway().User("", "ann")
	a := s.Dial("ann", events.Hello{Device: events.Device{ID: "phone", Timezone: "Europe/Oslo"}})
	a.Send(&events.MessageSend{ID: "m1", Text: "Look", Content: tool.Image("image/png", formatImage).Content})
	Await[*events.TurnDone](a)
	pay.release <- tool.Text("paid")
	a.Say(`pay {"to":"shop"}`)
	a.Send(&events.ApprovalAnswer{Call: Await[*events.ApprovalRequested](a).Call, Decision: events.Allow, Remember: `{"to":"shop"}`})
	Await[*events.TurnDone](a)
	a.Turn("timer {}\nhand_over {}\nedit {}\nbackup {}")
	call := Receive(t, job.started)
	equal(t, errors.Join(call.Keep("list", []string{"milk"}), call.Checkpoint(7), ann.Pair(t.Context(), "wall", "Wall tablet"), ann.RevokeDevice(t.Context(), "lost"),
		ann.Schedule(t.Context(), background.Schedule{ID: "rare", Every: when.Duration(century), Impulse: &events.Impulse{Instruction: "Again"}})), nil)
	s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{ID: "text", Title: "Text"})
	s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{ID: "html", HTML: "<b>{{ 6 * 7 }}</b>"})
	s.Admin(200, "POST", "/v1/everyone/cards", events.Card{ID: "news", Title: "News"})
	a.Send(&events.CardDismiss{Card: "news"})
	a.Say(`pay {"to":"bob"}`)
	a.Send(&events.MessageSend{ID: "m2", Text: "Later", Queue: true})
	Await[*events.MessageQueued](a)
	prompt(s, events.Impulse{ID: "parcel", Instruction: "A parcel", Delivery: events.NextTurn})
	Eventually(t, "the last call waits for approval", func() bool { return len(All[*events.ApprovalRequested](s.Dial("ann"))) == 2 })
}

func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	if *writeFormat != "" {
		fillEveryKind(t, *writeFormat)
		return
	}
	data, told := t.TempDir(), make(chan cards.Dismissal, 8)
	equal(t, os.WriteFile(filepath.Join(data, "store.db"), Must(os.ReadFile("testdata/format1/store.db"))(t), 0o600), nil)
	s, pay, job := formatServer(t, data, told)
	equal(t, Receive(t, told).Card.Card, "news")
	resumed := Receive(t, job.started)
	var list []string
	equal(t, fmt.Sprint(string(resumed.Resumed), resumed.Recall("list", &list), list), "7<nil> [milk]")

	a := s.Dial("ann")
	equal(t, a.Story(), `user: Look | assistant: Okay. | completed | user: pay {"to":"shop"} | call pay | result ok | assistant: Okay. | completed | `+
		"user: timer {}\nhand_over {}\nedit {}\nbackup {} | call timer | call hand_over | call edit | call backup | "+
		"result background | result ok | result background | result background | assistant: Okay. | completed | "+`user: pay {"to":"bob"} | call pay`)
	held := map[string]int{}
	for _, e := range a.Seen[1+len(a.Facts()):] {
		held[e.EventType()]++
	}
	equal(t, fmt.Sprint(held), "map[approval.requested:2 card.shown:2 impulse.queued:1 job.updated:5 message.queued:1 synced:1]")
	equal(t, All[*events.CardShown](a)[1].HTML+showing(s.Dial("bob")), "<b>42</b>News")
	token := s.Token(gateway.Claims{User: "ann"})
	equal(t, s.Request(token, "GET", "/v1/me/sessions/default/media/"+All[*events.MessageAdded](a)[0].Content[1].Source.ID, nil).Body, string(formatImage))
	contains(t, s.Request(token, "GET", "/v1/me/devices", nil).Body, "Wall tablet")
	equal(t, gjson.Get(s.Admin(200, "GET", "/v1/usage?from=2027-01-01&to=2027-02-01", nil), `usage.#(model=="openai/test").turns`).Int(), 3)
	equal(t, gjson.Get(s.Admin(200, "GET", "/v1/audit", nil), "entries.#").Int(), int64(len(a.Facts())))
	kinds := map[string]bool{}
	for _, kind := range gjson.Get(s.Request(token, "GET", "/v1/me", nil).Body, `records.#(kind!="hook")#.kind`).Array() {
		kinds[kind.Str] = true
	}
	equal(t, strings.Join(slices.Sorted(maps.Keys(kinds)), " "), "approval card device grant hidden impulse job profile queued")

	a.Send(&events.MessageSend{ID: "m1", Text: "Look"})
	Await[*events.MessageRepeated](a)
	pay.release <- tool.Text("paid")
	a.Send(allow(All[*events.ApprovalRequested](a)[1].Call))
	Await(a, func(m *events.MessageAdded) bool { return m.Message == "m2" })
	a.Say(`pay {"to":"shop"}`)
	Await(a, func(c *events.CallStarted) bool { return strings.HasPrefix(c.ApprovedBy, "grant:") })
}
