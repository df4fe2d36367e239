package demo

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/tool"
)

// A rule is one thing that the demo can do. Only match and answer are required.
type rule struct {
	match   *regexp.Regexp
	answer  func(text string) answer
	example string // suggested to the user

	tool   string                   // without which the rule is off
	report func(data fields) string // words that tool's result

	impulse  string                   // a type of impulse
	announce func(data fields) string // words such an impulse
}

type answer struct {
	text  string
	calls []events.Block
}

// fields are the strings in a JSON object.
type fields map[string]string

// The first rule that matches answers.
var rules = []rule{
	{match: callPhrase, answer: callByName},
	{
		match:  regexp.MustCompile(`(?i)\b(cancel|stop|delete|remove|pause|don['’]?t|do not|how long|how much)\b.*\b(timers?|countdown)\b`),
		tool:   "set_timer",
		answer: say("I'm a rule-based demo, and all that I can do with timers is start them."),
	},
	{
		match: regexp.MustCompile(`(?i)\b(timer|countdown|remind me|wake me)\b`), answer: setTimer,
		example: "set a timer for 5 seconds",
		tool:    "set_timer", report: func(d fields) string { return "Your " + timerName(d) + " is set for " + d["duration"] + "." },
		impulse: "timer", announce: func(d fields) string {
			return "Time is up: your " + timerName(d) + " for " + d["duration"] + " is done."
		},
	},
	{match: regexp.MustCompile(`(?i)^\W*(thanks|thank you|cheers)\W*$`), answer: say("You're welcome.")},
}

func say(text string) func(string) answer {
	return func(string) answer { return answer{text: text} }
}

func call(name string, arguments fields) answer {
	data, _ := json.Marshal(arguments) // strings always encode
	return answer{calls: []events.Block{{Type: events.BlockToolCall, Tool: name, Arguments: data}}}
}

func respond(req *model.Request, text string) answer {
	var examples []string
	for _, r := range rules {
		if r.tool != "" && (req.Tools.Get(r.tool) == nil || req.ToolChoice.Mode == tool.None) {
			continue
		}
		if r.match.MatchString(text) {
			return r.answer(text)
		}
		if r.example != "" {
			examples = append(examples, `"`+r.example+`"`)
		}
	}
	intro := "I'm a rule-based demo, not a language model, so I know only a few phrases."
	if examples != nil {
		intro += " Try " + strings.Join(examples, " or ") + "."
	}
	return answer{text: intro + "\n\nTo talk to a real model, start the gateway with `--model openai/NAME` and set `OPENAI_API_KEY`." +
		" For Ollama or another compatible server, add `--base-url http://127.0.0.1:11434/v1` in place of the key."}
}

// report words a tool's result.
func report(result events.Block) string {
	text := events.PlainText(result.Content)
	for _, b := range result.Content {
		text += string(b.JSON)
	}
	if result.IsError {
		return "That didn't work: " + strings.TrimRight(cmp.Or(text, "the tool gave no reason"), ". \n") + "."
	}
	for _, r := range rules {
		if data := read(text); r.tool == result.Tool && r.report != nil && len(data) > 0 {
			return r.report(data)
		}
	}
	return cmp.Or(text, "Done.")
}

var impulsePattern = regexp.MustCompile(`(?s)^<impulse(?: type="(.*?)")?>\s*<instruction>(.*?)</instruction>\s*(?:<data>(.*)</data>)?`)

// announce words an impulse. Without a rule, all that it can do is pass the instruction on.
func announce(text string) string {
	parts := impulsePattern.FindStringSubmatch(text)
	if parts == nil {
		return "Something came up that I can't read."
	}
	for _, r := range rules {
		if data := read(parts[3]); r.impulse == parts[1] && r.announce != nil && len(data) > 0 {
			return r.announce(data)
		}
	}
	return strings.TrimSpace("Something came up: " + parts[2] + " " + parts[3])
}

func read(object string) (data fields) {
	_ = json.Unmarshal([]byte(object), &data) // what is no string stays empty
	return data
}

var callPhrase = regexp.MustCompile(`(?is)^\s*call\s+([\w.-]+)\s*(\{.*\})?\s*$`)

// callByName lets a developer try any tool without a model: call NAME {"argument": 1}.
func callByName(text string) answer {
	said := callPhrase.FindStringSubmatch(text)
	return answer{calls: []events.Block{{Type: events.BlockToolCall, Tool: said[1], Arguments: json.RawMessage(said[2])}}}
}
