package demo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/unirealtime/unirealtime/events"
)

// data is all that the demo reads in results and impulses.
type data struct {
	Kind, Name, Duration, Due, Left string
	Title, Tool, Status             string
	Message                         string
	DecidedBy                       string `json:"decided_by"`
	Result                          json.RawMessage
	Progress                        struct{ Done, Total float64 }
	Timers, Cancelled, Jobs         []data
}

func read(object string) (d data) {
	_ = json.Unmarshal([]byte(object), &d) // what has another shape stays empty
	return d
}

// label is "tea timer" or `reminder "call Ann"`.
func (d data) label() string {
	kind := cmp.Or(d.Kind, "timer")
	switch {
	case d.Name == "" || d.Name == "Reminder":
		return kind
	case kind == "reminder":
		return `reminder "` + d.Name + `"`
	case strings.HasPrefix(d.Name, "Timer for "):
		return "t" + d.Name[1:]
	}
	return d.Name + " timer"
}

// report words a tool's result.
func report(result events.Block) string {
	text := events.PlainText(result.Content)
	for _, b := range result.Content {
		text += string(b.JSON)
	}
	if said, ok := reword(text); ok {
		return said
	}
	if result.IsError {
		return "That didn't work: " + strings.TrimRight(cmp.Or(text, "the tool gave no reason"), ". \n") + "."
	}
	switch d := read(text); result.Tool {
	case "set_timer":
		return "Your " + d.label() + " is set for " + d.Duration + "."
	case "set_reminder":
		return "Your " + d.label() + " is set for " + d.Due + "."
	case "change_timer":
		return "Done: " + standing(d) + "."
	case "cancel_timer":
		return "I cancelled " + each(d.Cancelled, "nothing", func(d data) string { return "your " + d.label() }) + "."
	case "list_timers":
		return "Right now " + each(d.Timers, "no timer or reminder is set", standing) + "."
	case "list_jobs":
		return "Running now: " + each(d.Jobs, "nothing", progress) + "."
	case "cancel_job":
		return `I cancelled "` + d.Title + `".`
	}
	return cmp.Or(strings.TrimSpace(strings.ReplaceAll(text, "[The user is shown a card.]", "Here is a card.")), "Done.")
}

// notes are how the gateway's notes to a model begin, and what the demo says in their place.
var notes = map[string]string{
	"This goes on in the background": "It has started. We can talk meanwhile, and I'll tell you when it is done.",
	"This is now proposal":           "I have proposed it. Nothing changes until it is applied.",
	"Approval was refused":           "That was not approved, so I didn't do it.",
	"The user interrupted.":          "I stopped, and nothing was changed.",
	"The card is on the user's":      "The card is on your devices.",
	"The message is queued for":      "The message is on its way.",
	"(no output)":                    "Done.",
}

func reword(text string) (string, bool) {
	for opening, said := range notes {
		if strings.HasPrefix(text, opening) {
			return said, true
		}
	}
	return "", false
}

// ending words the end of a job or a proposal.
func ending(d data) string {
	var result string
	if json.Unmarshal(d.Result, &result) != nil && string(d.Result) != "null" {
		result = string(d.Result)
	}
	name := `"` + d.Tool + `"`
	if d.Tool == "run_backup" {
		name = "The backup"
	}
	switch status := events.Status(d.Status); {
	case status == events.StatusCompleted:
		return strings.TrimSpace(name + " is done. " + result)
	case status == events.StatusFailed:
		return strings.TrimSpace(name + " failed. " + result)
	case status == events.StatusCancelled && d.DecidedBy != "":
		return name + " was not applied, so nothing has changed."
	case status == events.StatusCancelled:
		return name + " was cancelled."
	}
	return name + " gave no result, so I don't know whether it took effect."
}

func standing(d data) string {
	if d.Kind == "reminder" {
		return "your " + d.label() + " is due on " + d.Due
	}
	return "your " + d.label() + " has " + d.Left + " left"
}

func progress(d data) string {
	if d.Progress.Total > 0 {
		return fmt.Sprintf("%s (%.0f%%)", d.Title, 100*d.Progress.Done/d.Progress.Total)
	}
	return d.Title
}

func each(list []data, none string, word func(data) string) string {
	said := make([]string, len(list))
	for i, d := range list {
		said[i] = word(d)
	}
	return cmp.Or(series(said, "and"), none)
}

// series is "a, b and c".
func series(parts []string, conjunction string) string {
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " " + conjunction + " " + parts[last]
	}
	return strings.Join(parts, "")
}

var impulsePattern = regexp.MustCompile(`(?s)^<impulse(?: type="(.*?)")?>\s*<instruction>(.*?)</instruction>\s*(?:<data>(.*)</data>)?`)

// announce words an impulse. If it does not know the type, all that it can do is pass the instruction on.
func announce(text string) string {
	parts := impulsePattern.FindStringSubmatch(text)
	if parts == nil {
		return "Something came up that I can't read."
	}
	kind, d := parts[1], read(parts[3])
	var words string
	switch {
	case kind == "card" && json.Unmarshal([]byte(parts[3]), &words) == nil:
		return "A card has come: " + words
	case kind == "timer" && d.Duration != "":
		return "Time is up: your " + d.label() + " for " + d.Duration + " is done."
	case kind == "reminder" && d.Due != "":
		return "Here is your reminder: " + strings.TrimRight(cmp.Or(d.Name, "it is time"), ".") + "."
	case kind == "job" && d.Status != "":
		return ending(d)
	case kind == "message" && d.Message != "":
		return "A connected app says: " + d.Message
	}
	return strings.TrimSpace("Something came up: " + parts[2] + " " + parts[3])
}
