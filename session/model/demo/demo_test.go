package demo_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/session/model/demo"
	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/jobs"
	"github.com/unirealtime/unirealtime/tool/timers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func ExampleNew() {
	fmt.Println(demo.New().Info())
	// Output: demo
}

// ask returns the reply's text, followed by its calls.
func ask(t *testing.T, tools *tool.Set, messages ...model.Message) (got string) {
	synctest.Test(t, func(t *testing.T) {
		var deltas []string
		done := make(chan model.Done)
		conn := demo.New().Connect(func(out model.Output) {
			switch out := out.(type) {
			case model.Delta:
				deltas = append(deltas, out.Text)
			case model.Done:
				done <- out
			}
		})
		defer conn.Close()
		conn.Send(&model.Request{ID: "r", Messages: messages, Tools: tools, Logger: slog.Default()})
		end := <-done
		got = events.PlainText(end.Reply.Content)
		if end.Err != nil || strings.Join(deltas, "") != got || len(deltas) < strings.Count(got, " ") {
			t.Errorf("%q came as %q, %v", got, deltas, end.Err)
		}
		for _, b := range end.Reply.Content {
			got += b.Tool + string(b.Arguments)
		}
	})
	return got
}

func user(texts ...string) model.Message {
	m := model.Message{Role: model.User}
	for _, text := range texts {
		m.Content = append(m.Content, events.Text(text))
	}
	return m
}

func TestPhrases(t *testing.T) {
	tools := tool.NewSet(slices.Concat(timers.Tools(), jobs.Tools(), demo.Tools())...)
	for phrase, want := range map[string]string{
		"set a timer for 5 seconds":                             `set_timer{"duration":"5 seconds"}`,
		"5 minute tea timer":                                    `set_timer{"duration":"5 minute","name":"tea"}`,
		"Timer for an hour and a half please":                   `set_timer{"duration":"an hour and a half"}`,
		"Could you start a 10-minute timer?":                    `set_timer{"duration":"10-minute"}`,
		"set an egg timer for 1 minute, 30 seconds.":            `set_timer{"duration":"1 minute 30 seconds","name":"egg"}`,
		`timer for 1.5h called "Slow roast"`:                    `set_timer{"duration":"1.5h","name":"Slow roast"}`,
		"remind me in twenty five minutes to stretch":           `set_reminder{"text":"stretch","time":"in twenty five minutes"}`,
		"set a second timer for 3 minutes":                      `"duration":"3 minutes"`,
		"set a timer":                                           "For how long?",
		"timer for -5 minutes":                                  "For how long?",
		"timer for 5 to 10 minutes":                             "For how long?",
		"cancel the 5 minute timer":                             `cancel_timer{"name":"5 minute timer"}`,
		"Cancel all timers":                                     `cancel_timer{"name":"all timers"}`,
		"don't set a timer for 5 minutes":                       "I won't",
		"Remind me to call Ann tomorrow at 8am.":                `set_reminder{"text":"call Ann","time":"tomorrow at 8am"}`,
		"remind me at 5pm to cancel the timer":                  `set_reminder{"text":"cancel the timer","time":"at 5pm"}`,
		"wake me up at 6:30":                                    `set_reminder{"time":"at 6:30"}`,
		"set a reminder for Friday at noon to put the bins out": `"text":"put the bins out"`,
		"remind me every day at 8am":                            "When?",
		"remind me to stretch":                                  "When?",
		"add 2 minutes to the tea timer":                        `change_timer{"add":"2 minutes","name":"tea timer"}`,
		"add a minute to the 5 minute timer":                    `change_timer{"add":"a minute","name":"5 minute timer"}`,
		"Add five more minutes":                                 `change_timer{"add":"five minutes"}`,
		"add a 5 minute timer":                                  `set_timer{"duration":"5 minute"}`,
		"extend the timer by half an hour":                      `change_timer{"add":"half an hour","name":"timer"}`,
		"take 30 seconds off the egg timer":                     `change_timer{"name":"egg timer","subtract":"30 seconds"}`,
		"remove 1 minute from the timer":                        `change_timer{"name":"timer","subtract":"1 minute"}`,
		"change the tea timer to 10 minutes":                    `change_timer{"name":"tea timer","set_to":"10 minutes"}`,
		"move my reminder to tomorrow at 9am":                   `change_timer{"name":"reminder","set_to":"tomorrow at 9am"}`,
		"rename the tea timer to coffee":                        `change_timer{"name":"tea timer","new_name":"coffee"}`,
		"How much time is left?":                                `list_timers{}`,
		"what timers do I have":                                 `list_timers{}`,
		"Order a pizza":                                         `order_pizza{}`,
		"get me a four cheese pizza":                            `order_pizza{"kind":"four cheese"}`,
		"pizza timer for 12 minutes":                            `set_timer{"duration":"12 minutes","name":"pizza"}`,
		"Run a backup":                                          `run_backup{}`,
		"back up my files":                                      `run_backup{}`,
		"how is the backup going?":                              `list_jobs{}`,
		"Stop the backup":                                       `cancel_job{"job":"run_backup"}`,
		"cancel that job":                                       `cancel_job{}`,
		"Show me a card":                                        `show_card{}`,
		strings.Repeat("timer ", 9999):                          "more than my rules",
		"hello":                                                 `rule-based demo, not a language model, so I know only a few phrases. Try "set a timer`,
		"What is the capital of Peru?":                          "--model openai/NAME",
	} {
		if got := ask(t, tools, user(`<context>{"page":"timer for 9 hours"}</context>`, phrase)); !strings.Contains(got, want) {
			t.Errorf("%.60q: got %s, want %s", phrase, got, want)
		}
	}
}

func TestUsesOnlyToolsOnOffer(t *testing.T) {
	if got := ask(t, nil, user("set a timer for 5 seconds")); strings.Contains(got, "timer") {
		t.Error(got)
	}
}

func TestAnswersResultsAndImpulses(t *testing.T) {
	result := func(b events.Block, failed bool) model.Message {
		return model.Message{Role: model.Tool, Content: []events.Block{
			{Type: events.BlockToolResult, Tool: "set_timer", IsError: failed, Content: []events.Block{b}},
		}}
	}
	for want, last := range map[string]model.Message{
		"Your tea timer is set for 5 seconds.": result(events.Block{Type: events.BlockJSON, JSON: []byte(`{"name":"tea","duration":"5 seconds"}`)}, false),
		"That didn't work: too many timers.":   result(events.Text("too many timers"), true),
		"Time is up: your timer for 1 hour is done.": user(
			"<impulse type=\"timer\">\n<instruction>Tell.</instruction>\n<data>{\"duration\":\"1 hour\"}</data>\n</impulse>\nA note."),
		"Something came up: Set a timer for 1 hour.": user("<impulse>\n<instruction>Set a timer for 1 hour.</instruction>\n</impulse>\nA note."),
	} {
		earlier := model.Message{Role: model.Assistant, Content: []events.Block{events.Text("Right.")}}
		if got := ask(t, tool.NewSet(timers.Tools()...), user("tea timer for 5 seconds"), earlier, last); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDoesNotReadOutNotesToTheModel(t *testing.T) {
	result := func(text string) model.Message {
		return model.Message{Role: model.Tool, Content: []events.Block{{Type: events.BlockToolResult, Content: []events.Block{events.Text(text)}}}}
	}
	impulse := func(kind, data string) model.Message {
		return user(`<impulse type="` + kind + `"><instruction>Tell the user.</instruction><data>` + data + `</data></impulse>`)
	}
	for want, last := range map[string]model.Message{
		"I have proposed it. Nothing changes until it is applied.": result("This is now proposal call_1. Nothing has changed yet."),
		"Here is a card. Sunny":               result("[The user is shown a card.] Sunny"),
		"I stopped, and nothing was changed.": result("The user interrupted. The tool did not run."),
		"Done.":                               result("(no output)"),
		`"export" is done.`:                   impulse("job", `{"tool":"export","status":"completed","result":null}`),
		`"export" failed. No room.`:           impulse("job", `{"tool":"export","status":"failed","result":"No room."}`),
		`"export" was not applied, so nothing has changed.`: impulse("job", `{"tool":"export","status":"cancelled","decided_by":"expiry"}`),
		"A card has come: Tea":                              impulse("card", `"Tea"`),
		"A connected app says: Hello":                       impulse("message", `{"message":"Hello"}`),
	} {
		if got := ask(t, nil, last); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
