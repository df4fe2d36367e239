package main

import (
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
	bin "github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/internal/standin"
)

func TestMain(m *testing.M) { bin.Main(m) }

func serveWith(t *testing.T, chat *standin.Chat, args ...string) *bin.Gateway {
	return bin.Serve(t, bin.Command{Args: append([]string{"--model", "openai/org/test", "--base-url", chat.URL}, args...)})
}

func say(t *testing.T, d *bin.Device, text string) {
	t.Helper()
	if _, err := d.Say(text); err != nil {
		t.Fatal(err)
	}
}

func reply(text string) func(*events.MessageAdded) bool {
	return func(m *events.MessageAdded) bool {
		return m.Role == events.RoleAssistant && strings.Contains(m.Text, text)
	}
}

// transcript checks that the devices hold the same facts as a new one, with no gap, and returns the messages.
func transcript(t *testing.T, g *bin.Gateway, devices ...*bin.Device) (messages []string) {
	t.Helper()
	facts := func(d *bin.Device) (all []events.Fact) {
		for _, e := range d.Seen {
			if fact, ok := e.(events.Fact); ok {
				if all = append(all, fact); fact.Position().Seq != int64(len(all)) {
					t.Fatalf("fact %d has seq %d", len(all), fact.Position().Seq)
				}
			}
		}
		return all
	}
	late := g.Dial(client.Config{})
	bin.Until[*events.Synced](late)
	stored := facts(late)
	for _, d := range devices {
		if !reflect.DeepEqual(facts(d), stored) {
			t.Errorf("a device holds %d facts that differ from the %d stored", len(facts(d)), len(stored))
		}
	}
	for _, fact := range stored {
		if m, ok := fact.(*events.MessageAdded); ok {
			messages = append(messages, string(m.Role)+": "+m.Text)
		}
	}
	return messages
}

func TestATimerRingsOnBothTabsAfterItsCardIsDismissed(t *testing.T) {
	t.Parallel()
	g := bin.Serve(t, bin.Command{})
	one, two := g.Dial(client.Config{}), g.Dial(client.Config{})
	say(t, one, "set a timer for 3 seconds")
	card := bin.Until[*events.CardShown](one)
	if other := bin.Until[*events.CardShown](two); other.Card != card.Card || card.Countdown.IsZero() {
		t.Fatalf("the tabs show %+v and %+v", card, other)
	}
	_ = one.Send(&events.CardDismiss{Card: card.Card})
	if gone := bin.Until[*events.CardDismissed](two); gone.Card != card.Card {
		t.Errorf("dismissed %+v", gone)
	}
	for _, tab := range []*bin.Device{one, two} {
		if delta := bin.Until(tab, func(d *events.TextDelta) bool { return strings.HasPrefix(d.Text, "Time") }); strings.Contains(delta.Text, "done") {
			t.Errorf("the reply did not stream: %q", delta.Text)
		}
		bin.Until(tab, reply("Time is up"))
		bin.Until[*events.TurnDone](tab)
	}
	if got := transcript(t, g, one, two); len(got) != 4 || got[1] != "assistant: Your timer is set for 3 seconds." {
		t.Errorf("transcript: %q", got)
	}
}

func TestTimersAndCardsSurviveAKill(t *testing.T) {
	t.Parallel()
	g := bin.Serve(t, bin.Command{})
	d := g.Dial(client.Config{})
	say(t, d, "roast timer for an hour")
	card := bin.Until[*events.CardShown](d)
	bin.Until[*events.TurnDone](d)
	say(t, d, "3 second tea timer")
	bin.Until[*events.TurnDone](d)

	g.Restart()
	if ready := bin.Until[*events.Ready](d); ready.Reset {
		t.Error("the cursor was not honoured")
	}
	bin.Until(d, func(c *events.CardShown) bool { return c.Card == card.Card })
	bin.Until(d, reply("Time is up: your tea timer"))
	bin.Until[*events.TurnDone](d)

	g.Restart()
	say(t, d, "thanks")
	bin.Until(d, func(j *events.JobUpdated) bool { return j.Title == "roast" && j.Status == events.StatusRunning })
	bin.Until(d, reply("welcome"))
	bin.Until[*events.TurnDone](d)
	if got := strings.Join(transcript(t, g, d), "\n"); strings.Count(got, "Time is up") != 1 || strings.Count(got, "user: thanks") != 1 {
		t.Errorf("transcript:\n%s", got)
	}
}

func TestAKillMidStreamLosesNothing(t *testing.T) {
	t.Parallel()
	g := serveWith(t, standin.NewChat(t, standin.Turns(
		standin.Script{standin.Text("Half a wo"), standin.Hold()},
		standin.Script{standin.Text("A whole ", "reply.")},
	)))
	d := g.Dial(client.Config{})
	say(t, d, "Speak.")
	lost := bin.Until[*events.TextDelta](d)
	g.Restart()
	if m := bin.Until(d, reply("")); m.Message == lost.Message {
		t.Error("the new reply has the lost one's id")
	}
	if done := bin.Until[*events.TurnDone](d); done.Status != events.StatusCompleted {
		t.Errorf("the turn ended %+v", done)
	}
	if got := transcript(t, g, d); !reflect.DeepEqual(got, []string{"user: Speak.", "assistant: A whole reply."}) {
		t.Errorf("transcript: %q", got)
	}
}

func TestAStopLetsTheTurnFinish(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	g := serveWith(t, standin.NewChat(t, standin.Turns(standin.Script{standin.Text("One "), standin.Wait(release), standin.Text("two.")})))
	d := g.Dial(client.Config{})
	say(t, d, "Count.")
	bin.Until[*events.TextDelta](d)
	g.Signal(syscall.SIGTERM)
	g.Await(&g.Stderr, "stopping")
	close(release)
	bin.Until(d, reply("One two."))
	if lost := bin.Until[*client.Disconnected](d); !strings.Contains(lost.Err.Error(), "1001") {
		t.Error(lost.Err)
	}
	if code := g.Wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestASecondSignalStopsAtOnce(t *testing.T) {
	t.Parallel()
	g := serveWith(t, standin.NewChat(t, standin.Turns(standin.Script{standin.Text("One "), standin.Hold()})), "--stop-timeout", "1h")
	d := g.Dial(client.Config{})
	say(t, d, "Count.")
	bin.Until[*events.TextDelta](d)
	g.Signal(syscall.SIGTERM)
	g.Await(&g.Stderr, "stopping")
	g.Signal(syscall.SIGTERM)
	if code := g.Wait(); code == 0 {
		t.Error("a forced stop was reported as a clean one")
	}
}
