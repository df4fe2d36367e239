package tooltest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/tool"
)

// state is what outlives a call. Its lock also guards the outcome of each call that is running.
type state struct {
	mu    sync.Mutex
	ids   int
	cards []events.Card
	jobs  []*job
	notes sync.Map // JSON by [2]string of session and key
}

type job struct {
	events.JobUpdated
	timer  *events.Timer
	cancel context.CancelFunc
}

func (s *state) newID(kind string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids++
	return fmt.Sprintf("%s_%d", kind, s.ids)
}

func (s *state) card(id string) int {
	return slices.IndexFunc(s.cards, func(c events.Card) bool { return c.ID == id })
}

func (s *state) job(id string) int {
	return slices.IndexFunc(s.jobs, func(j *job) bool { return j.Job == id })
}

// Cards lists the cards that were pushed and not dismissed. None times out.
func (u *User) Cards() []events.Card {
	u.state.mu.Lock()
	defer u.state.mu.Unlock()
	return slices.Clone(u.state.cards)
}

// Timers returns the pending timers, by id. None comes due.
func (u *User) Timers() map[string]events.Timer {
	u.state.mu.Lock()
	defer u.state.mu.Unlock()
	timers := map[string]events.Timer{}
	for _, j := range u.state.jobs {
		if j.timer != nil {
			timers[j.Job] = copyTimer(j.timer)
		}
	}
	return timers
}

func copyTimer(t *events.Timer) events.Timer {
	return events.Timer{Title: t.Title, Due: t.Due, Card: copyOf(t.Card), Alarm: copyOf(t.Alarm), Impulse: copyOf(t.Impulse)}
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

// A host is the tool.Host of one call.
type host struct {
	*state
	outcome  *Outcome
	call     *tool.Call
	tool     *tool.Tool
	cancel   context.CancelFunc
	deadline *time.Timer
	timedOut bool
	ended    bool
}

func (h *host) do(change func() error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended {
		return errors.New("the call has ended")
	}
	return change()
}

func (h *host) start() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.limit(h.tool.Timeout); h.tool.Background || h.tool.Scope == tool.Propose || h.call.Resumed != nil {
		_ = h.detach()
	}
}

func (h *host) limit(d when.Duration) {
	if h.deadline != nil {
		h.deadline.Stop()
	}
	if d > 0 {
		h.deadline = time.AfterFunc(time.Duration(d), func() {
			_ = h.do(func() error { h.timedOut, h.ended = true, true; return nil })
			h.cancel()
		})
	}
}

func (h *host) end(result tool.Result, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.limit(0)
	o := h.outcome
	h.ended, o.Result, o.Err, o.Status = true, result, err, events.StatusOK
	h.jobs = slices.DeleteFunc(h.jobs, func(j *job) bool { return j.Job == o.ID })
	switch {
	case h.timedOut:
		o.Status, o.Result, o.Err = events.StatusUnknown, tool.Errorf("The tool timed out."), context.DeadlineExceeded
	case errors.Is(err, tool.ErrOutcomeUnknown):
		o.Status = events.StatusUnknown
	case result.IsError:
		o.Status = events.StatusError
	case result.Timer != nil && result.Timer.Due.IsZero():
		o.fail(errors.New("the timer was not set: it has no due time"))
	case result.Timer != nil:
		h.addJob().setTimer(copyTimer(result.Timer))
	case result.Await:
		o.Detached = true
		h.addJob()
	}
}

func (h *host) addJob() *job {
	j := &job{cancel: h.cancel, JobUpdated: events.JobUpdated{
		Job: h.call.ID, Session: h.call.Session, Tool: h.tool.Name, Title: cmp.Or(h.tool.Title, h.tool.Name), Status: events.StatusRunning,
	}}
	h.jobs = append(h.jobs, j)
	return j
}

func (j *job) setTimer(t events.Timer) { j.timer, j.Title, j.DueAt = &t, t.Title, t.Due }

func (h *host) detach() error {
	if !h.outcome.Detached {
		h.outcome.Detached = true
		h.addJob()
		h.limit(h.tool.JobTimeout)
	}
	return nil
}

func (h *host) record(card events.Card) events.Card {
	if !card.AllDevices && card.Session+card.Device == "" {
		card.Session = h.call.Session
	}
	h.outcome.Cards = append(h.outcome.Cards, card)
	return card
}

func (h *host) PushCard(card events.Card) (string, error) {
	card.ID = cmp.Or(card.ID, h.newID("card"))
	return card.ID, h.do(func() error {
		if i := h.card(card.ID); i >= 0 {
			h.cards[i] = h.record(card)
		} else {
			h.cards = append(h.cards, h.record(card))
		}
		return nil
	})
}

func (h *host) withCard(id string, change func(i int)) error {
	return h.do(func() error {
		i := h.card(id)
		if i < 0 {
			return events.Errorf(events.CodeNotFound, "there is no card %.64q", id)
		}
		change(i)
		return nil
	})
}

func (h *host) UpdateCard(card events.Card) error {
	return h.withCard(card.ID, func(i int) { h.cards[i] = h.record(card) })
}

func (h *host) DismissCard(id string) error {
	return h.withCard(id, func(i int) { h.cards = slices.Delete(h.cards, i, i+1) })
}

func (h *host) SendImpulse(impulse events.Impulse) (string, error) {
	impulse, err := background.Check(impulse)
	if err != nil {
		return "", err
	}
	if impulse.ID = cmp.Or(impulse.ID, h.newID("impulse")); impulse.Session+impulse.Device == "" {
		impulse.Session = h.call.Session
	}
	return impulse.ID, h.do(func() error {
		if !slices.ContainsFunc(h.outcome.Impulses, func(i events.Impulse) bool { return i.ID == impulse.ID }) {
			h.outcome.Impulses = append(h.outcome.Impulses, impulse)
		}
		return nil
	})
}

func (h *host) Detach() error { return h.do(h.detach) }

func (h *host) Report(progress any, card *events.Card) error {
	data, err := events.JSON(progress)
	if err != nil {
		return err
	}
	return h.do(func() error {
		h.outcome.Progress = append(h.outcome.Progress, data)
		if i := h.job(h.call.ID); i >= 0 {
			h.jobs[i].Progress = data
		}
		if card != nil {
			h.record(*card)
		}
		return nil
	})
}

func (h *host) Checkpoint(state any) error {
	data, err := events.JSON(state)
	if err != nil {
		return err
	}
	return h.do(func() error {
		h.outcome.Checkpoints = append(h.outcome.Checkpoints, data)
		return h.detach()
	})
}

// Callback returns an address that nothing answers.
func (h *host) Callback() (url, token string) {
	return "http://gateway.invalid/" + h.call.ID, "token-for-" + h.call.ID
}

func (h *host) Jobs() (jobs []events.JobUpdated, err error) {
	err = h.do(func() error {
		for _, j := range h.jobs {
			jobs = append(jobs, j.JobUpdated)
		}
		return nil
	})
	return jobs, err
}

func (h *host) CancelJob(id string) error {
	return h.do(func() error {
		i := h.job(id)
		if i < 0 {
			return events.Errorf(events.CodeNotFound, "there is no job %.64q", id)
		}
		h.jobs[i].cancel()
		h.jobs = slices.Delete(h.jobs, i, i+1)
		return nil
	})
}

// ChangeTimer runs change outside the lock, since it may use the host.
func (h *host) ChangeTimer(id string, change func(*events.Timer) error) error {
	var timer events.Timer
	with := func(use func(*job)) error {
		return h.do(func() error {
			i := h.job(id)
			if i < 0 || h.jobs[i].timer == nil {
				return events.Errorf(events.CodeNotFound, "there is no pending timer %.64q", id)
			}
			use(h.jobs[i])
			return nil
		})
	}
	if err := with(func(j *job) { timer = copyTimer(j.timer) }); err != nil {
		return err
	}
	if err := change(&timer); err != nil {
		return err
	}
	return with(func(j *job) { j.setTimer(timer) })
}

func (h *host) Keep(key string, v any) error {
	return h.do(func() error {
		data, err := json.Marshal(v)
		if err == nil {
			h.notes.Store([2]string{h.call.Session, key}, data)
		}
		return err
	})
}

func (h *host) Recall(key string, v any) error {
	if data, ok := h.notes.Load([2]string{h.call.Session, key}); ok {
		return json.Unmarshal(data.([]byte), v)
	}
	return nil
}
