package gateway_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/internal/store"
	"github.com/unirealtime/unirealtime/internal/store/storetest"
	"github.com/unirealtime/unirealtime/session"
	"github.com/unirealtime/unirealtime/tool"
)

func TestADeviceThatKeepsDroppingEndsWithTheSameTranscript(t *testing.T) {
	storetest.Each(t, func(t *testing.T, where store.Config) {
		var reply script
		whole := ""
		for i := range 150 {
			whole += fmt.Sprint("é", i)
			reply = append(reply, standin.Text(fmt.Sprint("é", i)), standin.Sleep(time.Millisecond))
		}
		s := New(t, gateway.Config{Database: where.URL, MergeWindow: -1},
			standin.Turns(append(slices.Clone(reply), standin.Call("c1", "fine", "{}")), reply), constant("fine", tool.Text("yes")))
		steady := s.Dial("ann")
		steady.Say("Count")

		var facts []string
		for done := false; !done; {
			flaky := s.Dial("ann", events.Hello{After: int64(len(facts)), Epoch: steady.Ready.Epoch})
			equal(t, flaky.Ready.Reset, false)
			for range 3 {
				if done = len(All[*events.TurnDone](flaky)) > 0; !done {
					Await[events.Event](flaky)
				}
			}
			flaky.Drop()
			done = len(All[*events.TurnDone](flaky)) > 0
			facts = append(facts, flaky.Facts()...)

			text := map[string]string{}
			for _, e := range flaky.Seen {
				switch e := e.(type) {
				case *events.TextSnapshot:
					text[e.Message] = e.Text
				case *events.TextDelta:
					text[e.Message] += e.Text
				}
			}
			for _, seen := range text {
				equal(t, strings.HasPrefix(whole, seen), true)
			}
		}
		Await[*events.TurnDone](steady)
		equal(t, fmt.Sprint(facts), fmt.Sprint(steady.Facts()))
	})
}

func TestACursorThatCannotBeHonouredResets(t *testing.T) {
	s := New(t, gateway.Config{}, nil)
	a := s.Dial("ann")
	a.Turn("Hi")
	s.Restart()
	for _, c := range []struct {
		hello events.Hello
		reset bool
		facts int
	}{
		{events.Hello{After: 3, Epoch: a.Ready.Epoch}, false, 1},
		{events.Hello{After: 4}, false, 0},
		{events.Hello{After: 5, Epoch: a.Ready.Epoch}, true, 4},
		{events.Hello{After: 3, Epoch: "of another store"}, true, 4},
		{events.Hello{After: -1}, true, 4},
		{events.Hello{History: new(false)}, false, 0},
	} {
		b := s.Dial("ann", c.hello)
		equal(t, fmt.Sprint(b.Ready.Reset, len(b.Facts()), b.Ready.Seq), fmt.Sprint(c.reset, c.facts, 4))
	}
}

func TestALongHistoryComesInPages(t *testing.T) {
	s := New(t, gateway.Config{TokenBudget: 200, Limits: session.Limits{CommandRate: 10_000}}, nil)
	a := s.Dial("ann")
	for i := range 510 {
		a.Turn(fmt.Sprint("Message ", i))
	}
	equal(t, len(s.Chat.Request(509).Messages) < 40, true)

	b := s.Dial("ann", events.Hello{After: 1, Epoch: a.Ready.Epoch})
	equal(t, b.Ready.Reset, true)
	b = s.Dial("ann")
	facts := b.Facts()
	equal(t, len(facts) <= 200 && strings.HasPrefix(b.Story(), "user: "), true)
	for more := true; more; {
		b.Send(&events.HistoryGet{Before: b.Ready.Seq + 1 - int64(len(facts))})
		page := Await[*events.HistoryPage](b)
		for _, fact := range slices.Backward(page.Facts) {
			facts = slices.Insert(facts, 0, string(fact))
		}
		more = page.More
	}
	equal(t, slices.Equal(facts, a.Facts()), true)
	equal(t, strings.Count(s.Admin(200, "GET", "/v1/users/ann/sessions/default", nil), `"seq"`), len(facts))
}

func TestARequestLostInACrashIsMadeAgainWhenADeviceAttaches(t *testing.T) {
	s := New(t, gateway.Config{}, standin.Turns(script{standin.Text("Half a wo"), standin.Hold()}, okay))
	a := s.Dial("ann")
	a.Say("Hi")
	lost := Await[*events.TextDelta](a).Message
	s.Restart()
	equal(t, a.Closed(), events.CloseDraining)
	s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{Title: "This wakes the user"})
	equal(t, len(s.Chat.Requests()), 1)

	b := s.Dial("ann")
	equal(t, Await[*events.TextDelta](b).Message != lost, true)
	Await[*events.TurnDone](b)
	equal(t, b.Story(), "user: Hi | assistant: Okay. | completed")
}

func TestACallLostInACrashEndsAsUnknownUnlessItMayBeRepeated(t *testing.T) {
	for repeatable, want := range map[bool]string{false: "unknown 1", true: "ok 2"} {
		pay := newProbe(tool.Descriptor{Name: "pay", AutoApprove: true, Repeatable: repeatable})
		s := New(t, gateway.Config{}, standin.Turns(script{standin.Call("c1", "pay", "{}")}, okay), pay.Tool)
		s.Dial("ann").Say("Pay")
		Receive(t, pay.started)
		s.Stop()
		pay.release <- tool.Text("paid")
		s.Start()
		a := s.Dial("ann")
		if len(All[*events.TurnDone](a)) == 0 {
			Await[*events.TurnDone](a)
		}
		equal(t, fmt.Sprint(All[*events.CallDone](a)[0].Status, " ", pay.runs.Load()), want)
	}
}

func TestAnIdleUserSleepsWithSocketsAttached(t *testing.T) {
	s := New(t, gateway.Config{}, nil)
	s.Dial("ann").Turn("One")
	s.Restart()
	a := s.Dial("ann")
	Eventually(t, "the user sleeps", func() bool { return s.Metric("unirealtime_awake_users") == 0 })
	a.Turn("Two")
	equal(t, len(s.Chat.Request(1).Messages), 3)
}

func TestWorkStopsAfterTheGracePeriodWhenDevicesVanish(t *testing.T) {
	const users = 200
	s := New(t, gateway.Config{Limits: session.Limits{Grace: when.Duration(300 * time.Millisecond)}}, standin.Turns(script{standin.Text("On and on"), standin.Hold()}))
	var sockets []*Socket
	for i := range users {
		sockets = append(sockets, s.Dial(fmt.Sprint("user", i)))
		sockets[i].Say("Go")
	}
	for _, socket := range sockets {
		Await[*events.TextDelta](socket)
	}
	equal(t, s.Metric("unirealtime_model_requests_in_flight"), users)
	for _, socket := range sockets {
		socket.Drop()
	}
	for i := range users {
		Receive(t, s.Chat.Request(i).Cancelled())
	}
	Eventually(t, "the gauges are back at zero", func() bool {
		return s.Metric("unirealtime_model_requests_in_flight")+s.Metric("unirealtime_connections") == 0
	})
	equal(t, s.Dial("user7").Story(), "user: Go | assistant: On and on (cut) | cancelled")
}

func TestShutdownLetsATurnFinish(t *testing.T) {
	release := make(chan struct{})
	s := New(t, gateway.Config{}, standin.Turns(script{standin.Text("Good"), standin.Wait(release), standin.Text("bye.")}))
	a := s.Dial("ann")
	a.Say("Hi")
	Await[*events.TextDelta](a)
	stopped := make(chan error)
	go func() { stopped <- s.Gateway().Shutdown(t.Context()) }()
	Eventually(t, "the gateway is unready", func() bool { return s.Ops("/readyz").Status == 503 })
	equal(t, s.Ops("/healthz").Status, 200)
	close(release)
	equal(t, a.Closed(), events.CloseDraining)
	equal(t, a.Story(), "user: Hi | assistant: Goodbye. | completed")
	equal(t, Receive(t, stopped), nil)
}
