package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	"github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/session/model/demo"
	"github.com/unirealtime/unirealtime/tool"
)

// inView is true if a press on the middle of an element would reach it, with no scrolling.
func inView(selector, words string) string {
	return fmt.Sprintf(`((e) => {
		const box = e?.getBoundingClientRect();
		return !!e && e.contains(e.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
	})(one(%q, %q))`, selector, words)
}

func TestTheBlockingApprovalIsInViewAndTheRestWithinReach(t *testing.T) {
	s := script(t, 1)
	long := json.RawMessage(`{"lines":[` + strings.Repeat("1,", 60) + `1]}`)
	options := []events.RememberOption{{ID: "always", Label: "Always for this order"}}
	s.send(
		&events.CardShown{Card: "a", Title: "Lunch", Message: "Soup"},
		&events.CardShown{Card: "b", Title: "Tea", Message: "Green"},
		&events.CardShown{Card: "c", Title: "Post", Message: "A parcel"},
		&events.CallRequested{Call: "p", Tool: "rename"},
		&events.CallDone{Call: "p", Status: events.StatusBackground},
		&events.JobUpdated{Job: "p", Title: "rename", Status: events.StatusRunning},
		&events.ApprovalRequested{Call: "p", Tool: "rename", Summary: "Rename the file", Proposal: true},
		&events.JobUpdated{Job: "j", Title: "Export", Status: events.StatusRunning, Progress: json.RawMessage(`{"done":9007199254740993,"total":18014398509481985}`)},
		&events.ImpulseQueued{Impulse: "i"},
	)
	s.await(`one(".impulses")`)
	s.is(`[text(".call .status"), text(".job .note"), all(".job").length, one("progress").value]`, "Proposed,9007199254740993 of 18014398509481985,1,0.5")

	for _, arguments := range []json.RawMessage{long, json.RawMessage(`{"order":1042,"why":"none"}`)} {
		s.send(&events.ApprovalRequested{Call: "c", Tool: "refund", Summary: "Refund 1042?", Arguments: arguments, Options: options})
		s.await(fmt.Sprintf(`one(".blocking pre", %q)`, arguments[2:7]))
		for _, size := range [][2]int64{{390, 780}, {700, 540}, {1280, 800}} {
			s.do(chromedp.EmulateViewport(size[0], size[1]))
			// The second size stands for an element of 30em.
			s.eval(fmt.Sprintf(`document.querySelector("uni-cards").hidden = %t`, size[0] == 700))
			for _, words := range []string{"Allow", "Deny", "Always"} {
				s.await(inView(".blocking button", words))
			}
			s.await(inView(".blocking strong", "") + "&&" + inView(".impulses", "") + "&&" + inView("textarea", ""))
			s.click(".tally button", "1 job")
			s.await(inView(".job button", ""))
			s.click(".tally button", "1 proposal")
			s.await(inView(".proposal button", "Apply") + "&&" + inView(".blocking button", "Allow"))
			s.click(".tally button", "1 proposal")
		}
		s.await(inView(".job button", ""))
		s.shoot(fmt.Sprint("crowded", len(arguments)))
	}

	s.send(&events.ApprovalResolved{Call: "p"}, &events.JobUpdated{Job: "p", Status: events.StatusCancelled})
	s.await(`text(".call .status") === "Ended"`)
}

func TestACallShowsItsTitleAndEveryDigit(t *testing.T) {
	const order, rate = "12345678901234567891", "0.12345678901234567891"
	type refund struct {
		Order json.RawMessage `json:"order"`
		Rate  json.RawMessage `json:"rate"`
	}
	run := func(_ context.Context, _ *tool.Call, r refund) (refund, error) { return r, nil }
	tools, err := tool.NewRegistry(
		tool.New(tool.Descriptor{Name: "orders.refund", Title: "Refund an order"}, run),
		tool.New(tool.Descriptor{Name: "orders.close", Title: "Close an order", Scope: tool.Propose}, run),
	)
	if err != nil {
		t.Fatal(err)
	}
	s := gatewaytest.New(t, gateway.Config{Model: demo.New(), Tools: tools}, nil)
	b := browse(t, s.URL+"/#token="+s.Token(gateway.Claims{User: "ann"}))
	arguments := `{"order":` + order + `,"rate":` + rate + `}`
	exact := func(selector string) string {
		return fmt.Sprintf(`one(%[1]q, %[2]q) && one(%[1]q, %[3]q)`, selector, `"order": `+order, `"rate": `+rate)
	}
	b.say("call orders.refund " + arguments)
	b.await(exact(".approval pre") + ` && one(".approval .tool", "Refund an order") && one(".call summary", "Refund an order")`)
	b.is(`text(".gist")`, order+", "+rate)
	b.click(".approval button", "Allow")
	b.click(".call[data-status=ok] summary", "")
	b.await(exact(".call dl > :last-child pre") + ` && one(".call dt", "Result") && one(".log > .assistant")`)
	b.click("#open-inspector", "")
	b.await(exact("#inspector details"))

	// The demo model words the gateway's own notes afresh.
	b.say("call orders.close " + arguments)
	b.await(`one(".log > .assistant", "I have proposed it") && one(".call .status", "Proposed") && !one(".job")`)
	b.click(".proposal button", "Apply")
	b.await(`one(".log > .assistant", '"orders.close" is done. ` + arguments + `')`)
	b.say("call orders.refund " + arguments)
	b.click(".approval button", "Deny")
	b.await(`one(".log > .assistant", "not approved")`)
}

func TestACardsActionKeepsEveryDigit(t *testing.T) {
	s := script(t, 1)
	s.send(&events.CardShown{Card: "c", HTML: "<p>Order</p>", Script: `uni.card.send("pick", {order: 12345678901234567891n})`})
	s.expect(&events.CardAction{Card: "c", Action: "pick", Data: json.RawMessage(`{"order":12345678901234567891}`)})
}
