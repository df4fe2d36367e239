package timers

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/tool"
)

var (
	kinds = map[string]string{timerTool: "timer", reminderTool: "reminder"}
	// nouns say which tool a thing came from, and are no part of its name. Nor is filler.
	nouns = map[string]string{
		"timer": timerTool, "timers": timerTool, "countdown": timerTool, "reminder": reminderTool, "reminders": reminderTool,
	}
	filler = strings.Fields("the my for to of about")
)

func pending(call *tool.Call) ([]events.JobUpdated, error) {
	jobs, err := call.Jobs()
	jobs = keep(jobs, func(j events.JobUpdated) bool { return kinds[j.Tool] != "" && !j.DueAt.IsZero() })
	slices.SortStableFunc(jobs, func(a, b events.JobUpdated) int { return a.DueAt.Compare(b.DueAt) })
	return jobs, err
}

// A name is what is left of a phrase without its case, spacing, punctuation and filler.
type name struct {
	words []string
	tool  string // if the phrase says "timer" or "reminder"
}

func readName(phrase string) (n name) {
	var kept []string
	for word := range strings.FieldsSeq(strings.ToLower(phrase)) {
		if bare := strings.TrimFunc(word, unicode.IsPunct); nouns[bare] != "" {
			n.tool = nouns[bare]
		} else if !slices.Contains(filler, bare) {
			kept = append(kept, word)
		}
	}
	rest := strings.Join(kept, " ")
	if length, err := when.ParseDuration(rest); err == nil { // "five minute" is "5 minutes", and no part of "1 hour 5 minutes"
		n.words = []string{length.String()}
	} else {
		n.words = strings.FieldsFunc(rest, func(r rune) bool { return r == ' ' || unicode.IsPunct(r) })
	}
	return n
}

func (n name) key() string { return strings.Join(n.words, "") }

// find returns the one job that a phrase means: by its id, its whole name, or some of its name's words.
func find(jobs []events.JobUpdated, phrase string, now time.Time) (events.JobUpdated, error) {
	want := readName(phrase)
	for _, matches := range []func(events.JobUpdated) bool{
		func(j events.JobUpdated) bool { return j.Job == strings.TrimSpace(phrase) },
		func(j events.JobUpdated) bool {
			return want.tool != "" && len(want.words) > 0 && strings.EqualFold(j.Title, tidy(phrase))
		},
		func(j events.JobUpdated) bool {
			return want.allows(j) && len(want.words) > 0 && readName(j.Title).key() == want.key()
		},
		func(j events.JobUpdated) bool {
			has := readName(j.Title).words
			return want.allows(j) && !slices.ContainsFunc(want.words, func(word string) bool { return !slices.Contains(has, word) })
		},
	} {
		if found := keep(jobs, matches); len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return events.JobUpdated{}, fmt.Errorf("it is not clear which is meant: %s", candidates(found, now))
		}
	}
	if len(jobs) == 0 {
		return events.JobUpdated{}, errors.New("no timer or reminder is set")
	}
	return events.JobUpdated{}, fmt.Errorf("nothing matches %q. What is set: %s", tidy(phrase), candidates(jobs, now))
}

// findMany is find, but also reads "all", unless that is a name.
func findMany(jobs []events.JobUpdated, phrase string, now time.Time) ([]events.JobUpdated, error) {
	want := readName(phrase)
	named := slices.ContainsFunc(jobs, func(j events.JobUpdated) bool { return strings.EqualFold(j.Title, tidy(phrase)) })
	if all := keep(jobs, want.allows); want.key() == "all" && !named && len(all) > 0 {
		return all, nil
	}
	job, err := find(jobs, phrase, now)
	return []events.JobUpdated{job}, err
}

func (n name) allows(j events.JobUpdated) bool { return n.tool == "" || n.tool == j.Tool }

// candidates words a choice for the model, with an id wherever the name is not enough.
func candidates(jobs []events.JobUpdated, now time.Time) string {
	count := map[string]int{}
	for _, j := range jobs {
		count[readName(j.Title).key()]++
	}
	said := make([]string, len(jobs))
	for i, j := range jobs {
		detail := kinds[j.Tool] + ", " + sayLeft(j.DueAt.Sub(now)) + " left"
		if key := readName(j.Title).key(); count[key] > 1 || key == "" {
			detail += ", id " + j.Job
		}
		said[i] = fmt.Sprintf("%q (%s)", j.Title, detail)
	}
	return strings.Join(said, ", ")
}

func keep(jobs []events.JobUpdated, holds func(events.JobUpdated) bool) []events.JobUpdated {
	return slices.DeleteFunc(slices.Clone(jobs), func(j events.JobUpdated) bool { return !holds(j) })
}
