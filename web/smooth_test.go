package web_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/events"
)

// BenchmarkABusyPage times the page's frames with 2,000 messages and 50 cards, while
// a reply streams at 25 deltas a second and the cards scroll. One operation is one delta.
func BenchmarkABusyPage(b *testing.B) {
	for _, html := range []int{0, 25, 50} {
		b.Run(fmt.Sprintf("html=%d", html), func(b *testing.B) {
			s := script(b, 1)
			for n := range 2000 {
				role := []events.Role{events.RoleUser, events.RoleAssistant}[n%2]
				s.send(&events.MessageAdded{Message: strconv.Itoa(n), Role: role, Text: fmt.Sprintf("Message **%d**, of about one line's length.", n)})
			}
			s.await(`all(".log > *").length === 2000`)
			began := time.Now()
			for n := range 50 {
				card := &events.CardShown{Card: strconv.Itoa(n), Title: "Card", Message: "Some text."}
				if n < html {
					card.HTML, card.Script = "<h2>Card</h2><p></p>", `uni.card.element.lastChild.append("Some text.")`
				}
				s.send(card)
			}
			s.await(`all(".card").length === 50 && !one(".fallback")`)
			shown := time.Since(began)

			s.eval(`(window.gaps = [], ((cards) => requestAnimationFrame(function next(now) {
				if (window.last) gaps.push(now - last);
				window.last = now;
				cards.scrollTop += 8;
				requestAnimationFrame(next);
			}))(one("uni-cards")))`)
			pace := time.Tick(40 * time.Millisecond)
			for b.Loop() {
				<-pace
				s.send(&events.TextDelta{Message: "a", Text: "and some more words "})
			}
			for unit, rank := range map[string]string{"ms/frame-p50": "0.5", "ms/frame-p95": "0.95"} {
				ms, err := strconv.ParseFloat(s.eval(`gaps.toSorted((a, b) => a - b)[Math.floor(gaps.length * `+rank+`)]`), 64)
				s.must(err)
				b.ReportMetric(ms, unit)
			}
			b.ReportMetric(shown.Seconds(), "s/cards-shown")
		})
	}
}
