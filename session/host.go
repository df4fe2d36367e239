package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/cards"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/internal/core"
	"github.com/unirealtime/unirealtime/tool"
)

// A host is the tool.Host of one call: its user's handle, with the calling session as the default audience.
type host struct {
	ctx    context.Context
	user   User
	caller events.Caller
}

func (h *host) id() string { return h.user.worker.ID }

func (h *host) addressed(card *events.Card) *events.Card {
	if card == nil || card.AllDevices || card.Session+card.Device != "" || h.caller.Session == HostedSession {
		return card
	}
	own := *card
	own.Session = h.caller.Session
	return &own
}

func (h *host) PushCard(card events.Card) (string, error) {
	return h.user.as(isHeld).PushCard(h.ctx, *h.addressed(&card))
}

func (h *host) UpdateCard(card events.Card) error {
	return h.user.as(isHeld).UpdateCard(h.ctx, *h.addressed(&card))
}

func (h *host) DismissCard(id string) error { return h.user.as(isHeld).DismissCard(h.ctx, id) }

func (h *host) SendImpulse(impulse events.Impulse) (string, error) {
	if impulse.Session+impulse.Device == "" && h.caller.Session != HostedSession {
		impulse.Session = h.caller.Session
	}
	return h.user.as(isHeld).SendImpulse(h.ctx, impulse)
}

func (h *host) Detach() error {
	return h.user.do(h.ctx, func(_ *user, st *core.Step) error { return st.Detach(h.id()) })
}

func (h *host) Report(progress any, card *events.Card) error {
	return h.user.ReportProgress(h.ctx, h.id(), progress, h.addressed(card))
}

func (h *host) Checkpoint(state any) error {
	encoded, err := bounded("checkpoint", state, maxCheckpoint)
	if err != nil {
		return err
	}
	return h.user.do(h.ctx, func(_ *user, st *core.Step) error { return st.Checkpoint(h.id(), encoded) })
}

func (h *host) Keep(key string, v any) error {
	encoded, err := bounded("value", v, maxCheckpoint)
	if err = cmp.Or(err, events.CheckName("key", key)); err != nil {
		return err
	}
	return h.user.do(h.ctx, func(_ *user, st *core.Step) error { st.Note(h.caller.Session, key, encoded); return nil })
}

func (h *host) Recall(key string, v any) error {
	var kept string
	err := h.user.enter(h.ctx, func(loop *user) (err error) {
		kept, _, err = loop.mark(core.NoteMark(h.caller.Session, key))
		return err
	})
	if err != nil || kept == "" {
		return err
	}
	return json.Unmarshal([]byte(kept), v)
}

func (h *host) Callback() (url, token string) {
	return h.user.hub.cfg.Callback(h.caller.Workspace, h.caller.User, h.id())
}

func (h *host) Jobs() ([]events.JobUpdated, error) { return h.user.as(runs).Jobs(h.ctx) }

func (h *host) CancelJob(id string) error { return h.user.CancelJob(h.ctx, id) }

// ChangeTimer runs change and renders the cards outside the user's lock, and tries again if the timer changed meanwhile.
func (h *host) ChangeTimer(id string, change func(*events.Timer) error) error {
	for {
		var was *events.Timer
		err := h.user.do(h.ctx, func(_ *user, st *core.Step) (err error) { was, err = st.PendingTimer(id); return err })
		if err != nil {
			return err
		}
		spec := *was
		spec.Card, spec.Alarm, spec.Impulse = copyOf(was.Card), copyOf(was.Alarm), copyOf(was.Impulse)
		if err := change(&spec); err != nil {
			return err
		}
		timer, err := h.timer(spec)
		if err != nil {
			return err
		}
		err = h.user.do(h.ctx, func(_ *user, st *core.Step) error { return st.ChangeTimer(id, was, timer) })
		if !errors.Is(err, events.CodeConflict) {
			return err
		}
	}
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

func (h *host) timer(spec events.Timer) (t *core.Timer, err error) {
	if spec.Due.IsZero() || spec.Due.Year() > 9999 {
		return nil, errors.New("the timer has no due time, or one too far off")
	}
	if spec.Impulse != nil {
		checked, err := background.Check(*spec.Impulse)
		if err != nil {
			return nil, err
		}
		spec.Impulse = &checked
	}
	spec.Card = h.addressed(spec.Card) // now, so that it stays put if another session changes the timer
	t = &core.Timer{Spec: &spec}
	if t.Card, err = h.user.hub.prepare(spec.Card); err != nil {
		return nil, err
	}
	t.Alarm, err = h.user.hub.prepare(spec.Alarm)
	return t, err
}

// outcome makes a result ready for a step, which renders nothing and must not fail.
func (h *host) outcome(result tool.Result) core.Outcome {
	if result.IsError {
		return core.Outcome{Status: events.StatusError, Content: result.Content}
	}
	outcome := core.Outcome{Status: events.StatusOK, Content: result.Content, Await: result.Await}
	for _, b := range result.Content {
		if b.Type != events.BlockComponent || h.caller.Session == HostedSession { // a host shows it itself
			continue
		}
		card, err := h.user.hub.prepare(h.addressed(&events.Card{Template: b.Template, HTMLValues: b.JSON, Fallback: b.Text}))
		if err != nil { // the tool has done its work, so its words are shown instead
			_, registered := h.user.hub.cfg.Templates.Get(b.Template)
			h.user.hub.cfg.Logger.Error("a tool's component cannot be rendered; push it as a card to see why", "template", b.Template, "registered", registered)
			card, err = h.user.hub.prepare(h.addressed(&events.Card{Message: events.Cut(b.Text, cards.MaxText)}))
		}
		if err == nil {
			outcome.Cards = append(outcome.Cards, card)
		}
	}
	if result.Timer != nil {
		var err error
		if outcome.Timer, err = h.timer(*result.Timer); err != nil {
			return h.outcome(tool.Errorf("the timer was not set: %v", err))
		}
	}
	return outcome
}
