package todo_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/cards"
	"github.com/unirealtime/unirealtime/tool/todo"
	"github.com/unirealtime/unirealtime/tool/tooltest"
)

func Example() {
	tools, err := todo.Tools(todo.Config{Title: "Shopping"})
	if err != nil {
		panic(err)
	}
	out := tooltest.Run(context.Background(), tools[0], `{"items": [{"text": "milk", "status": "done"}, {"text": "tea"}]}`)
	fmt.Println(out.Cards[0].Fallback)
	// Output:
	// Shopping: 1 of 2 done
	// [x] milk
	// [ ] tea
}

func TestEachSessionKeepsOneListAndOneCard(t *testing.T) {
	tools, _ := todo.Tools(todo.Config{})
	var user tooltest.User
	const none, tea = `{"items":[]}`, `{"items":[{"text":"green tea","status":"pending"}]}`
	for i, step := range []struct {
		session, write, read string
		fails                bool
		cards                int
	}{
		{"a", none, none, false, 0},
		{"a", `{"items": [{"text": "milk"}]}`, `{"items":[{"text":"milk","status":"pending"}]}`, false, 1},
		{"a", `{"items": [{"text": " green\ntea"}]}`, tea, false, 1},
		{"b", `{"items": [{"text": " "}]}`, none, true, 1},
		{"b", tea, tea, false, 2},
		{"b", none, none, false, 1},
		{"a", `{"items": [{"text": "x", "status": "maybe"}]}`, tea, true, 1},
	} {
		user.Caller.Session = step.session
		o := user.Run(t.Context(), tools[0], step.write)
		if got := user.Run(t.Context(), tools[1], nil).Text(); got != step.read || o.IsError != step.fails || o.Asked || len(user.Cards()) != step.cards {
			t.Errorf("step %d: %s; the list is %s, with %d cards", i, o.Text(), got, len(user.Cards()))
		}
	}
}

func TestAnItemStaysTextOnTheCard(t *testing.T) {
	tools, _ := todo.Tools(todo.Config{})
	o := tooltest.Run(t.Context(), tools[0], `{"items": [{"text": "<b>{{ 6*7 }}", "status": "in_progress"}]}`)
	card, err := (*cards.Templates)(nil).Prepare(o.Cards[0])
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(card.HTML, "&lt;b&gt;{{ 6*7 }}") || !strings.Contains(card.HTML, "0 of 1 done") || !strings.HasSuffix(card.Fallback, "[~] <b>{{ 6*7 }}") {
		t.Errorf("%s\n%s", card.HTML, card.Fallback)
	}
}
