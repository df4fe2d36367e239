package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/cards"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/internal/core"
)

func (u *user) hook(w *worker) task {
	hook := u.awake.state.Hook(w.ID)
	return func(ctx context.Context) func(*core.Step) {
		ctx, cancel := context.WithTimeout(ctx, hookTimeout)
		defer cancel()
		err := u.hub.callHook(ctx, hook)
		if err != nil {
			u.hub.cfg.Logger.Warn("a hook failed, and is retried for about a day", "hook", hook.Kind, "id", hook.ID, "error", err)
		}
		return func(st *core.Step) { st.Delivered(w.ID, err == nil) }
	}
}

func (h *Hub) callHook(ctx context.Context, hook core.Hook) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic of type %T\n%s", cause, debug.Stack())
		}
	}()
	switch {
	case !h.policy.Hooks[hook.Kind]: // it was stored under another configuration
		return nil
	case hook.Kind == core.Notify:
		return decoded(hook, func(n background.Notification) error { n.ID = hook.ID; return h.cfg.Notifier.Notify(ctx, n) })
	case hook.Kind == core.Dismissed:
		return decoded(hook, func(d cards.Dismissal) error { d.ID = hook.ID; return h.cfg.OnCardDismissed(ctx, d) })
	}
	return decoded(hook, func(a core.CardAction) error { a.ID = hook.ID; return h.act(ctx, a) })
}

func decoded[T any](hook core.Hook, take func(T) error) error {
	var payload T
	if err := json.Unmarshal(hook.Payload, &payload); err != nil {
		return err
	}
	return take(payload)
}

// act calls the action hook and carries out its reply. What the reply makes takes
// its id from the action's, so that an action that is sent twice has its effect once.
func (h *Hub) act(ctx context.Context, a core.CardAction) error {
	reply, err := h.cfg.OnCardAction(ctx, a.Action)
	if err != nil {
		return err
	}
	user := h.User(a.Workspace, a.User)
	if reply.Card != nil {
		card := *reply.Card
		if card.ID = cmp.Or(card.ID, a.ID); !card.AllDevices && card.Session+card.Device == "" {
			card.Session, card.Device = a.CardSession, a.CardDevice
		}
		if card.ID == a.Card && !a.Everyone {
			err = user.UpdateCard(ctx, card)
		} else {
			_, err = user.PushCard(ctx, card)
		}
	}
	if reply.Impulse != nil && err == nil {
		impulse := *reply.Impulse
		if impulse.ID = cmp.Or(impulse.ID, a.ID); impulse.Session+impulse.Device == "" {
			impulse.Session = a.Session
		}
		_, err = user.SendImpulse(ctx, impulse)
	}
	if refusal, ok := errors.AsType[*events.Error](err); ok && refusal.Code != events.CodeUnavailable {
		// Asking again would get the same reply. The message is left out, as it may quote the card.
		h.cfg.Logger.Error("the action hook's reply was refused; push the same card or impulse to see why", "id", a.ID, "code", string(refusal.Code))
		return nil
	}
	return err
}
