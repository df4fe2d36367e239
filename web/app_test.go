package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/coder/websocket"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/binarytest"
)

// A scripted tab has the test for its gateway, to reach states that the demo model does not.
type scripted struct {
	tab
	socket *websocket.Conn
	seq    int64
}

// script opens the app under a path prefix, and answers its hello. The first fact will have the given seq.
func script(t testing.TB, first int64) *scripted {
	sockets := make(chan *websocket.Conn, 1)
	mux := http.NewServeMux()
	mux.Handle("/prefix/", http.StripPrefix("/prefix", handler(t)))
	mux.HandleFunc("/prefix/v1/ws", func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			sockets <- socket
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s := &scripted{tab: browse(t, server.URL+"/prefix/#token=t"), seq: first - 1}
	select {
	case s.socket = <-sockets:
	case <-time.After(binarytest.Patience):
		t.Fatal("the app did not connect:", s.eval("faults"))
	}
	t.Cleanup(func() { _ = s.socket.CloseNow() })
	if hello := s.next().(*events.Hello); hello.Token != "t" || hello.Device.ID != "" || hello.Device.Timezone == "" {
		t.Errorf("hello is %+v, want the token and a time zone, but no device id", hello)
	}
	s.send(&events.Ready{Session: "default", Epoch: "e", First: first, User: "you", Model: "scripted"}, &events.Synced{})
	return s
}

func (s *scripted) send(all ...events.Event) {
	s.t.Helper()
	for _, e := range all {
		if fact, ok := e.(events.Fact); ok {
			s.seq++
			*fact.Position() = events.Stamp{Seq: s.seq, Time: time.Now()}
		}
		data, err := events.Marshal(e)
		s.must(err)
		s.must(s.socket.Write(s.t.Context(), websocket.MessageText, data))
	}
}

func (s *scripted) next() events.Command {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), binarytest.Patience)
	defer cancel()
	for {
		_, data, err := s.socket.Read(ctx)
		s.must(err)
		command, err := events.UnmarshalCommand(data)
		s.must(err)
		if _, ping := command.(*events.Ping); !ping {
			return command
		}
	}
}

func (s *scripted) expect(want events.Command) {
	s.t.Helper()
	if got := s.next(); !reflect.DeepEqual(got, want) {
		s.t.Fatalf("the app sent %#v, want %#v", got, want)
	}
}

func TestControlsSendTheirCommands(t *testing.T) {
	s := script(t, 1)
	const reply = "Order **1042** came damaged, so it can be refunded in full:\n\n| Item | Price |\n|---|--:|\n| Teapot | €38.00 |\n| Shipping | €4.50 |"
	arguments := json.RawMessage(`{"order":1042}`)
	s.send(
		&events.MessageAdded{Message: "u", Role: events.RoleUser, Text: "Can I get my money back for the teapot?"},
		&events.TurnStarted{Turn: "t"},
		&events.TextDelta{Message: "a", Text: reply[:20]},
	)
	s.await(`one(".streaming strong", "1042")`)
	s.send(
		&events.MessageAdded{Message: "a", Role: events.RoleAssistant, Text: reply, Content: []events.Block{{Type: events.BlockReasoning, Text: "Check."}}},
		&events.CallRequested{Call: "c", Tool: "orders.refund", Arguments: arguments},
		&events.ApprovalRequested{
			Call: "c", Session: "default", Tool: "orders.refund", Arguments: arguments, Summary: "Refund order 1042",
			Options: []events.RememberOption{{ID: "always", Label: "Always allow refunds"}}, ExpiresAt: time.Now().Add(5 * time.Minute),
		},
		&events.JobUpdated{Job: "j", Title: "Export", Status: events.StatusRunning, Progress: json.RawMessage(`{"done":3,"total":4}`)},
		&events.ImpulseQueued{Impulse: "i"},
		&events.CardShown{Card: "tea", Title: "Tea", Footer: "4 minutes", Countdown: time.Now().Add(4 * time.Minute)},
		&events.CardShown{Card: "tea", Everyone: true, Title: "Kitchen", Message: "There is cake."},
		&events.CardShown{Card: "eggs", Title: "Eggs", Message: "Time is up.", Alarm: true},
	)
	s.await(`all(".card").length === 3 && one(".impulses")`)
	s.is(`[!!one(".reasoning"), !!one(".reasoning p"), !!one(".streaming"), one("progress").value]`, "true,false,false,0.75")
	s.shoot("busy")

	s.click(".approval button", "Always")
	s.expect(&events.ApprovalAnswer{Call: "c", Decision: events.Allow, Remember: "always"})
	s.click(".job button", "")
	s.expect(&events.JobCancel{Job: "j"})
	s.click(".impulses button", "")
	s.expect(&events.ImpulseDeliver{Impulse: "i"})
	s.click("[aria-label=Stop]", "")
	s.expect(&events.TurnCancel{Turn: "t"})

	// A short drag lets the card spring back, and a long one dismisses it.
	x, y := s.centre(".card", "Tea")
	s.do(chromedp.DragAndDropXY(x, y, x-30, y))
	x, y = s.centre(".card", "Kitchen")
	s.do(chromedp.DragAndDropXY(x, y, x-200, y))
	s.expect(&events.CardDismiss{Card: "tea", Everyone: true})
	s.eval(`one(".alarm button").focus()`)
	s.do(chromedp.KeyEvent(kb.Delete + kb.Delete))
	s.expect(&events.CardDismiss{Card: "eggs"})
	s.expect(&events.CardDismiss{Card: "tea"})

	s.click(".call summary", "")
	s.send(
		&events.ApprovalResolved{Call: "c"},
		&events.CallDone{Call: "c", Status: events.StatusOK, Content: []events.Block{events.Text("refunded")}},
		&events.TurnDone{Turn: "t", Status: events.StatusFailed, Error: &events.Failure{Message: "The model cannot be reached."}},
	)
	s.await(`one(".call pre", "refunded") && one(".problem", "cannot be reached") && !one(".approval")`)

	s.say("again")
	s.send(&events.Error{ID: s.next().(*events.MessageSend).ID, Code: events.CodeOverLimit, Message: "Slow down."})
	s.await(`one(".refused", "Slow down.")`)
	s.shoot("failed")
	s.click(".refused button", "Edit")
	s.is(`one("textarea").value`, "again")
}

func TestProposalsAndTheOperatorsApprovalsLookTheirPart(t *testing.T) {
	s := script(t, 1)
	s.send(
		&events.ApprovalRequested{Call: "p", Tool: "notes.edit", Summary: "Fix the title", Proposal: true},
		&events.ApprovalRequested{Call: "b", Tool: "orders.refund", Summary: "Refund order 1042", Backend: true},
	)
	s.await(`one(".backend", "Waiting for the operator")`)
	// A model that is not the demo, with no timer tool, has nothing to suggest.
	s.is(`text(".approval button, .welcome button")`, "Apply|Dismiss")
	s.shoot("proposal")
	s.click(".proposal button", "Apply")
	s.expect(&events.ApprovalAnswer{Call: "p", Decision: events.Allow})
	s.send(&events.CallRequested{Call: "p", Tool: "notes.edit"}, &events.CallDone{Call: "p", Status: events.StatusBackground},
		&events.ProposalDecided{Call: "p", Decision: events.Allow})
	s.await(`one(".call .status", "Accepted")`)
}

func TestTextStaysText(t *testing.T) {
	s := script(t, 1)
	const markup = `<img src=x onerror=faults.push(1)><b>`
	s.send(
		&events.MessageAdded{Message: "u", Role: events.RoleUser, Text: markup},
		&events.MessageAdded{Message: "a", Role: events.RoleAssistant, Text: markup + " [x](javascript:faults.push(2)) ![y](http://127.0.0.1/y.png)"},
		&events.CallRequested{Call: "c", Tool: markup},
		&events.ApprovalRequested{Call: "c", Summary: markup},
		&events.JobUpdated{Job: "j", Title: markup, Status: events.StatusRunning},
		&events.CardShown{Card: "remote", Title: markup, Message: markup, Footer: markup, Image: "icon.svg"},
		&events.CardShown{Card: "inline", Image: `data:image/svg+xml,<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>`},
	)
	s.await(`one(".card img")?.naturalWidth === 7`)
	for _, place := range []string{".bubble", ".prose", ".call", ".approval", ".job", ".card h2", ".card p", ".card .note"} {
		s.await(fmt.Sprintf("one(%q, %q)", place, markup))
	}
	s.is(`all("img, b").length`, "2") // the logo and the inline image
	s.is(`all("a").map((a) => a.href + " " + a.rel)`, "http://127.0.0.1/y.png noopener noreferrer")
}

func TestALongTranscriptHoldsStill(t *testing.T) {
	const older = 40
	message := func(n int64) *events.MessageAdded {
		role := []events.Role{events.RoleAssistant, events.RoleUser}[n%2]
		return &events.MessageAdded{Stamp: events.Stamp{Seq: n}, Message: fmt.Sprint(n), Role: role, Text: fmt.Sprintf("Message *%d*.", n)}
	}
	s := script(t, older+1)
	for n := range int64(2000) {
		s.send(message(older + 1 + n))
	}
	for n := range 50 {
		card := &events.CardShown{Card: fmt.Sprint(n), Title: "Card"}
		if n%10 == 9 {
			card.HTML = "<h2>Card</h2>"
		}
		s.send(card)
	}
	const atEnd = `((p) => p.scrollHeight - p.scrollTop - p.clientHeight < 2)(one(".pane"))`
	s.await(`all(".log > *").length === 2000 && all(".card").length === 50 && one("iframe").offsetHeight > 20 && ` + atEnd)

	// Deltas change nothing in the transcript or the cards, and the view follows them.
	s.eval(`(window.changes = 0, all(".log, .card:not(.html)").forEach((e) =>
		new MutationObserver(() => changes++).observe(e, {subtree: true, childList: true, attributes: true})))`)
	for n := range 100 {
		s.send(&events.TextDelta{Message: "a", Text: fmt.Sprintf("line %d\n\n", n)})
	}
	s.await(`one(".streaming", "line 99") && ` + atEnd)
	s.is("changes", "0")
	s.click("#open-inspector", "")
	s.await(`all(".events > *").length === 200`)
	s.click("#open-inspector", "")
	s.frame()

	// An older page arrives without moving what is being read.
	place := s.eval(`(one(".pane").scrollTop = 0, window.oldest = one(".log > *"), Math.round(oldest.getBoundingClientRect().y))`)
	s.expect(&events.HistoryGet{Before: older + 1})
	var page events.HistoryPage
	for n := range int64(older) {
		fact, err := events.Marshal(message(n + 1))
		s.must(err)
		page.Facts = append(page.Facts, fact)
	}
	s.send(&page)
	s.await(`one(".log > :first-child", "*1*") && !one(".older")`)
	s.is(`Math.abs(oldest.getBoundingClientRect().y - `+place+`) < 2`, "true")
	s.click(".jump", "")
	s.await(atEnd)
}
