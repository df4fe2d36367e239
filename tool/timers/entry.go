package timers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
)

const (
	maxYears = 100
	// notifyAfter is how long a ring waits for a device before it goes out as a notification.
	notifyAfter = when.Duration(10 * time.Second)
)

// An entry is a timer or, if it has no duration, a reminder. It is stored as its impulse's data.
type entry struct {
	Name     string        `json:"name"`
	Duration when.Duration `json:"duration,omitempty"`
	Due      time.Time     `json:"due"`
}

func (e entry) isReminder() bool { return e.Duration == 0 }

func entryOf(t *events.Timer) (e entry, err error) {
	if t.Impulse == nil || json.Unmarshal(t.Impulse.Data, &e) != nil {
		return e, errors.New("that timer was set by another tool, and cannot be changed")
	}
	e.Due = t.Due
	return e, nil
}

// timer is what the gateway keeps. The name is the user's text, so it never enters the instruction.
func (e entry) timer(now time.Time) (*events.Timer, error) {
	e.Due = e.Due.In(now.Location())
	if !e.Due.After(now) {
		return nil, fmt.Errorf("%s has passed: it is now %s", sayTime(e.Due), sayTime(now))
	}
	if e.Due.After(now.AddDate(maxYears, 0, 0)) {
		return nil, fmt.Errorf("that is more than %d years away", maxYears)
	}
	impulse := &events.Impulse{Type: "timer", Instruction: "A timer is done. Tell the user.", DueAfter: notifyAfter}
	title, heading := cmp.Or(e.Name, "Timer for "+e.Duration.String()), cmp.Or(e.Name, "Timer")
	message, footer := "Time is up.", e.Duration.String()
	if e.isReminder() {
		impulse.Type, impulse.Instruction = "reminder", "A reminder is due. Tell the user what it says."
		title = cmp.Or(e.Name, "Reminder")
		heading, message, footer = title, "It is time.", sayTime(e.Due)
	}
	var err error
	impulse.Data, err = events.JSON(e)
	return &events.Timer{
		Title: title, Due: e.Due, Impulse: impulse,
		Card:  &events.Card{Title: heading, Footer: footer, Countdown: e.Due},
		Alarm: &events.Card{Title: heading, Message: message, Footer: footer, Alarm: true},
	}, err
}

// A view is how the model sees a timer or reminder: in words, so that it need do no arithmetic.
type view struct {
	ID       string        `json:"id,omitempty"`
	Kind     string        `json:"kind"`
	Name     string        `json:"name"`
	Duration when.Duration `json:"duration,omitempty"`
	Due      string        `json:"due"`
	Left     string        `json:"left"`
}

func (e entry) view(now time.Time) view {
	v := view{Kind: "timer", Name: e.Name, Duration: e.Duration, Due: sayTime(e.Due.In(now.Location())), Left: sayLeft(e.Due.Sub(now))}
	if e.isReminder() {
		v.Kind = "reminder"
	}
	return v
}

func views(jobs []events.JobUpdated, now time.Time) []view {
	all := make([]view, len(jobs))
	for i, job := range jobs {
		all[i] = entry{Name: job.Title, Due: job.DueAt}.view(now)
		all[i].ID, all[i].Kind = job.Job, kinds[job.Tool]
	}
	return all
}

func sayTime(t time.Time) string { return t.Format("Monday 2 January 2006 at 15:04 MST") }

func sayLeft(left time.Duration) string {
	if left > time.Hour {
		left = left.Round(time.Minute)
	}
	return when.Say(roundUp(left))
}

// roundUp gives whole seconds, and at least one.
func roundUp(d time.Duration) time.Duration {
	return max((d + time.Second - 1).Truncate(time.Second), time.Second)
}
