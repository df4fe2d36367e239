package demo

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/tool"
)

// A rule is one thing that the demo can do. Only match and answer are required.
type rule struct {
	match   *regexp.Regexp
	answer  func(text string) answer
	tool    string // without which the rule is off
	example string // suggested to the user
}

type answer struct {
	text  string
	calls []events.Block
}

// fields are a call's arguments. Empty ones are left out.
type fields map[string]string

const (
	opening = `^\W*((please|ok|okay|hey|now|(can|could|would) you|i('d| would) like to|i want to)\W+)*`
	timer   = `\b(timers?|countdown|reminders?)\b`
	stop    = opening + `(cancel|stop|delete|remove|clear|turn off)\b.*`
	amount  = `\b(\d+ ?[smh]|sec|second|min|minute|hour|day|week)s?\b`
)

func phrase(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?is)` + pattern) }

// The first rule that matches answers.
var rules = []rule{
	{match: phrase(opening + `(don['’]?t|do not|never)\b`), answer: say("All right, I won't.")},
	{match: phrase(opening + `(remind|wake) me\b`), tool: "set_reminder", answer: setReminder},
	{match: phrase(opening + `(pause|resume)\b.*` + timer), tool: "change_timer", answer: say("I can't pause a timer, but I can add time to it or cancel it.")},
	{match: renaming, tool: "change_timer", answer: renameTimer},
	{
		match: phrase(opening + `(subtract|shorten|reduce|take\b.*\b(off|from)|remove\b.*` + amount + `.*\bfrom)\b`),
		tool:  "change_timer", answer: changeTimer("subtract", isDuration),
	},
	{
		match: phrase(opening + `((extend|postpone|delay)\b|add\b.*` + amount + `( more)?(\W*$|\W+please| to\b| on\b))`),
		tool:  "change_timer", answer: changeTimer("add", isDuration),
	},
	{
		match: phrase(opening + `((change|move|reset|restart)\b.*` + timer + `|set (the|my)\b.*` + timer + ` to\b)`),
		tool:  "change_timer", answer: changeTimer("set_to", isTime),
	},
	{match: phrase(stop + timer), tool: "cancel_timer", answer: cancelTimer},
	{
		match: phrase(opening + `(list|show|what|which|any|do i have|how (long|much|many)|when)\b.*(` + timer + `|\bleft\b)`),
		tool:  "list_timers", answer: calling("list_timers", nil),
	},
	{match: phrase(`\b(reminder|alarm|remind me|wake me)\b`), tool: "set_reminder", answer: setReminder},
	{match: phrase(`\b(timer|countdown)\b`), tool: "set_timer", answer: setTimer, example: "set a timer for 5 seconds"},

	{match: phrase(stop + `\bback-?\s?up\b`), tool: "cancel_job", answer: calling("cancel_job", fields{"job": "run_backup"})},
	{match: phrase(stop + `\bjob\b`), tool: "cancel_job", answer: calling("cancel_job", nil)},
	{match: phrase(`\bjobs\b|\bwhat(['’]s| is) running\b|\b(how|is)\b.*\bbackup\b`), tool: "list_jobs", answer: calling("list_jobs", nil)},
	{match: phrase(stop + `\bpizza\b`), tool: "order_pizza", answer: say("Nothing was really ordered, so there is nothing to cancel.")},
	{match: phrase(`\b(order|get|want|like|buy)\b.*\bpizza\b|^\W*pizza\b`), tool: "order_pizza", answer: askForPizza, example: "order a pizza"},
	{
		match: phrase(opening + `(((run|start|make|do)\b.*\b)?backup|back\b.*\bup)\b`),
		tool:  "run_backup", answer: calling("run_backup", nil), example: "run a backup",
	},
	{match: phrase(`\b(show|give|push|see|display)\b.*\bcard\b`), tool: "show_card", answer: calling("show_card", nil), example: "show me a card"},
	{match: phrase(`^\W*(thanks|thank you|cheers)\W*$`), answer: say("You're welcome.")},
}

func say(text string) func(string) answer {
	return func(string) answer { return answer{text: text} }
}

func calling(name string, arguments fields) func(string) answer {
	return func(string) answer { return call(name, arguments) }
}

func call(name string, arguments fields) answer {
	given := fields{}
	maps.Copy(given, arguments)
	maps.DeleteFunc(given, func(_, value string) bool { return value == "" })
	data, _ := json.Marshal(given) // strings always encode
	return answer{calls: []events.Block{{Type: events.BlockToolCall, Tool: name, Arguments: data}}}
}

var pizzaKind = phrase(`\b(?:an?|one|some) ([\pL -]{1,60}) pizza\b`)

func askForPizza(text string) answer {
	if said := pizzaKind.FindStringSubmatch(text); said != nil {
		return call("order_pizza", fields{"kind": said[1]})
	}
	return call("order_pizza", nil)
}

func respond(req *model.Request, text string) answer {
	// A developer can try any tool without a model: call NAME {"argument": 1}.
	if said := callPhrase.FindStringSubmatch(text); said != nil {
		return answer{calls: []events.Block{{Type: events.BlockToolCall, Tool: said[1], Arguments: json.RawMessage(said[2])}}}
	}
	on := slices.DeleteFunc(slices.Clone(rules), func(r rule) bool {
		return r.tool != "" && (req.Tools.Get(r.tool) == nil || req.ToolChoice.Mode == tool.None)
	})
	var examples []string
	for _, r := range on {
		switch matches := r.match.MatchString(text); {
		case matches && len(strings.Fields(text)) > maxWords:
			return answer{text: "That is more than my rules can read. Try a shorter phrase."}
		case matches:
			return r.answer(text)
		case r.example != "":
			examples = append(examples, `"`+r.example+`"`)
		}
	}
	intro := "I'm a rule-based demo, not a language model, so I know only a few phrases."
	if examples != nil {
		intro += " Try " + series(examples, "or") + "."
	}
	return answer{text: intro + "\n\nTo talk to a real model, start the gateway with `--model openai/NAME` and set `OPENAI_API_KEY`." +
		" For Ollama or another compatible server, add `--base-url http://127.0.0.1:11434/v1` in place of the key."}
}

var callPhrase = phrase(`^\s*call\s+([\w.-]+)\s*(\{.*\})?\s*$`)
