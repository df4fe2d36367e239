package demo_test

import (
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/session/model/demo"
	"github.com/unirealtime/unirealtime/tool/timers"
)

func serve(t *testing.T) *Server {
	t.Parallel()
	return New(t, gateway.Config{Model: demo.New()}, nil, append(demo.Tools(), timers.Tools()...)...)
}

func hear(d *Socket, text string) {
	Await(d, func(m *events.MessageAdded) bool {
		return m.Role == events.RoleAssistant && strings.Contains(m.Text, text)
	})
	Await[*events.TurnDone](d)
}

func TestPizzaIsAskedAboutUntilItIsRemembered(t *testing.T) {
	d := serve(t).Dial("ann")
	d.Say("Order a pizza")
	asked := Await[*events.ApprovalRequested](d)
	if !strings.Contains(asked.Summary, "margherita pizza? This is a demo") {
		t.Error(asked.Summary)
	}
	d.Send(&events.ApprovalAnswer{Call: asked.Call, Decision: events.Allow, Remember: asked.Options[0].ID})
	hear(d, "nothing was really ordered")
	d.Say("order a funghi pizza")
	hear(d, "your funghi pizza")
}

func TestTheBackupResumesWhereItWas(t *testing.T) {
	s := serve(t)
	d := s.Dial("ann")
	d.Say(`call run_backup {"duration":"2s"}`)
	card := Await(d, func(c *events.CardShown) bool { return c.Title != "Backup: 0%" })
	s.Restart()
	d = s.Dial("ann")
	hear(d, "The backup is done")
	for _, c := range All[*events.CardShown](d) {
		if c.Card != card.Card || c.Title == "Backup: 0%" {
			t.Errorf("after %+v came %+v", card, c)
		}
	}
}

func TestTheCardIsRendered(t *testing.T) {
	d := serve(t).Dial("ann")
	d.Say("Show me a card")
	if c := Await[*events.CardShown](d); !strings.Contains(c.HTML, "0 of 3") || !strings.Contains(c.HTML, "<span>Keys</span>") || c.Script == "" {
		t.Errorf("%+v", c)
	}
}

func TestAConversationAboutTimers(t *testing.T) {
	d := serve(t).Dial("ann")
	for _, step := range [][2]string{
		{"2 hour timer", "Your timer is set for 2 hours."},
		{"add 10 minutes to the two hour timer", "your timer has 2 hours 10 minutes left"},
		{"how long is left?", "your timer for 2 hours 10 minutes has"},
		{"cancel the timer", "I cancelled your timer"},
		{"remind me in 1 second to call Ann", "Here is your reminder: call Ann."},
	} {
		d.Say(step[0])
		hear(d, step[1])
	}
}
