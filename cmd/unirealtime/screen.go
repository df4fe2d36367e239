package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/unirealtime/unirealtime/events"
)

// A screen writes events as lines of plain text. All of it passes through [printable].
type screen struct {
	out      io.Writer
	midLine  bool
	prompted bool

	message string // the reply in flight
	text    strings.Builder
	held    []events.Event // until that reply is over
	// The last words about each live card and job, which a reconnect sends again.
	cards map[events.CardDismiss]string
	jobs  map[string]string
}

func newScreen(out io.Writer) *screen {
	return &screen{out: out, cards: map[events.CardDismiss]string{}, jobs: map[string]string{}}
}

// printable defuses what a terminal would obey rather than show: control
// characters, and the marks that reorder text.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r != '\n' && r != '\t' && unicode.IsControl(r), r >= '\u202a' && r <= '\u202e', r >= '\u2066' && r <= '\u2069':
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func (s *screen) write(text string) {
	if text = printable(text); text == "" {
		return
	}
	if s.prompted {
		text, s.prompted = "\n"+text, false
	}
	_, _ = io.WriteString(s.out, text)
	s.midLine = !strings.HasSuffix(text, "\n")
}

func (s *screen) endLine() {
	if s.midLine {
		s.prompted = false
		s.write("\n")
	}
}

func (s *screen) prompt() {
	if !s.prompted {
		s.endLine()
		s.write("> ")
		s.prompted = true
	}
}

// entered notes that the terminal has echoed a line.
func (s *screen) entered() { s.midLine, s.prompted = false, false }

func (s *screen) note(kind, text string) {
	s.endLine()
	s.write("[" + kind + "] " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    ") + "\n")
}

func (s *screen) ask(a *events.ApprovalRequested) {
	choices := []string{"y = allow", "n = deny"}
	for i, option := range a.Options {
		choices = append(choices, fmt.Sprintf("%d = %s", i+1, option.Label))
	}
	s.note("approval", join("\n", a.Summary, a.Tool+" "+string(a.Arguments), strings.Join(choices, ", ")))
}

// show keeps a reply in one piece: what can wait is written after it.
func (s *screen) show(e events.Event) {
	if s.message != "" && canWait(e) {
		s.held = append(s.held, e)
		return
	}
	if s.draw(e); s.message == "" {
		for _, e := range s.held {
			s.draw(e)
		}
		s.held = nil
	}
}

func canWait(e events.Event) bool {
	switch e := e.(type) {
	case *events.MessageAdded:
		return e.Role != events.RoleAssistant
	case *events.CallRequested, *events.CallDone, *events.CardShown, *events.CardDismissed, *events.JobUpdated, *events.ImpulseQueued:
		return true
	}
	return false
}

func (s *screen) draw(e events.Event) {
	switch e := e.(type) {
	case *events.TextDelta:
		s.extend(e.Message, e.Text)
	case *events.TextSnapshot:
		s.replace(e.Message, e.Text)
	case *events.MessageAdded:
		s.added(e)
	case *events.TurnDone:
		s.message = ""
		if e.Error != nil {
			s.note(string(e.Status), e.Error.Message)
		} else if e.Status != events.StatusCompleted {
			s.note("turn", string(e.Status))
		}
	case *events.CallRequested:
		s.note("call", e.Tool+" "+string(e.Arguments))
	case *events.CallDone:
		if e.Status != events.StatusOK {
			s.note("call", join(": ", string(e.Status), fmt.Sprintf("%.300s", events.PlainText(e.Content))))
		}
	case *events.ApprovalResolved:
		s.note("approval", string(e.Decision))
	case *events.CardShown:
		s.card(e)
	case *events.CardDismissed:
		delete(s.cards, events.CardDismiss{Card: e.Card, Everyone: e.Everyone})
	case *events.JobUpdated:
		text := cmp.Or(e.Title, e.Tool, e.Job) + ": " + join(" ", string(e.Status), string(e.Progress))
		if s.jobs[e.Job] != text {
			s.note("job", text)
		}
		if s.jobs[e.Job] = text; e.Status != events.StatusRunning {
			delete(s.jobs, e.Job)
		}
	case *events.ImpulseQueued:
		if e.Delivery == events.NextTurn {
			s.note("waiting", "the assistant has something to say with its next reply")
		}
	case *events.Error:
		s.note("error", e.Message)
	}
}

func (s *screen) added(m *events.MessageAdded) {
	switch m.Role {
	case events.RoleAssistant:
		s.replace(m.Message, m.Text)
		s.endLine()
		s.message = ""
	case events.RoleUser:
		s.note("you", m.Text)
	case events.RoleImpulse: // the reply that follows says it better
	}
}

func (s *screen) extend(message, text string) {
	if message != s.message {
		s.endLine()
		s.message = message
		s.text.Reset()
	}
	s.text.WriteString(text)
	s.write(text)
}

// replace writes what is new in a reply's whole text. What is written cannot
// be taken back, so a reply that has changed is written again.
func (s *screen) replace(message, text string) {
	if rest, ok := strings.CutPrefix(text, s.text.String()); ok && message == s.message {
		text = rest
	} else {
		s.message = ""
	}
	s.extend(message, text)
}

func (s *screen) card(c *events.CardShown) {
	kind, until := "card", ""
	if c.Alarm {
		kind = "alarm"
	}
	if !c.Countdown.IsZero() {
		until = "until " + c.Countdown.Local().Format(time.TimeOnly)
	}
	key, text := events.CardDismiss{Card: c.Card, Everyone: c.Everyone}, join(" · ", c.Title, c.Message, c.Footer, until)
	if s.cards[key] != kind+text {
		s.note(kind, cmp.Or(text, "(nothing that a terminal can show)"))
	}
	s.cards[key] = kind + text
}

// join leaves out empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), separator)
}
