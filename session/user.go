package session

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/store"
	"github.com/unirealtime/unirealtime/session/internal/core"
	"github.com/unirealtime/unirealtime/tool"
)

// A User is the server's way to act on one user, whether or not they are
// connected or have ever been. A method that changes something returns once
// that is stored. Refusals are of type *events.Error.
type User struct {
	hub    *Hub
	key    store.Key
	worker *worker // if set, the call that acts; it can do so only while it runs
	err    error   // what is wrong with the key
}

// User returns the handle for a user.
func (h *Hub) User(workspace, name string) User {
	u := User{hub: h, key: store.Key{Workspace: workspace, User: name}}
	if name == "" || len(name) > events.MaxName {
		u.err = events.Errorf(events.CodeInvalid, "a user's name is 1 to %d bytes", events.MaxName)
	}
	return u
}

var errEnded = events.Errorf(events.CodeConflict, "the call has ended")

// enter runs fn under the user's lock.
func (u User) enter(ctx context.Context, fn func(*user) error) error {
	if err := cmp.Or(u.err, ctx.Err()); err != nil {
		return err
	}
	return u.hub.enter(u.key, func(loop *user) error {
		if u.worker != nil && (loop.workers[u.worker.Work] != u.worker || u.worker.reporting) {
			return errEnded
		}
		return fn(loop)
	})
}

// do steps an input, and waits until it and all before it are stored. What input reads is therefore durable too.
func (u User) do(ctx context.Context, input func(*user, *core.Step) error) error {
	stored := make(chan error, 1)
	if err := u.enter(ctx, func(loop *user) error {
		return loop.step(func(st *core.Step) error { return input(loop, st) }, func(err error) { stored <- err })
	}); err != nil {
		return err
	}
	return <-stored
}

// PushCard shows a card on the user's devices, and returns its id.
func (u User) PushCard(ctx context.Context, card events.Card) (id string, err error) {
	live, err := u.hub.prepare(&card)
	if err != nil {
		return "", err
	}
	err = u.do(ctx, func(_ *user, st *core.Step) (err error) { id, err = st.PushCard(live); return err })
	return id, err
}

// UpdateCard replaces a card that is still live. It does not bring back a dismissed one.
func (u User) UpdateCard(ctx context.Context, card events.Card) error {
	live, err := u.hub.prepare(&card)
	if err != nil {
		return err
	}
	return u.do(ctx, func(_ *user, st *core.Step) error { return st.UpdateCard(live) })
}

// DismissCard removes a card from the user's devices.
func (u User) DismissCard(ctx context.Context, id string) error {
	return u.do(ctx, func(_ *user, st *core.Step) error { return st.DismissCard(id) })
}

// SendImpulse queues an impulse, and returns its id. One whose id was sent before is not queued again.
func (u User) SendImpulse(ctx context.Context, impulse events.Impulse) (id string, err error) {
	if impulse, err = background.Check(impulse); err != nil {
		return "", err
	}
	err = u.do(ctx, func(loop *user, st *core.Step) (err error) {
		if id = impulse.ID; id != "" {
			if _, repeated, err := loop.mark(core.ImpulseMark(id)); repeated || err != nil {
				return err
			}
		}
		id, err = st.SendImpulse(impulse)
		return err
	})
	return id, err
}

// WithdrawImpulse takes back an impulse that has not been delivered.
func (u User) WithdrawImpulse(ctx context.Context, id string) error {
	return u.do(ctx, func(_ *user, st *core.Step) error { return st.Withdraw(id) })
}

// Answer decides on a call that waits for approval, as the operator's backend.
func (u User) Answer(ctx context.Context, answer events.ApprovalAnswer) error {
	return u.do(ctx, func(_ *user, st *core.Step) error { return st.Answer(nil, &answer) })
}

// Grants lists the permissions that the user has asked to be remembered.
func (u User) Grants(ctx context.Context) (grants []tool.Grant, err error) {
	err = u.do(ctx, func(_ *user, st *core.Step) error { grants = st.Grants(); return nil })
	return grants, err
}

// Revoke forgets a grant.
func (u User) Revoke(ctx context.Context, grant string) error {
	return u.do(ctx, func(_ *user, st *core.Step) error { return st.Revoke(grant) })
}

// A Summary describes a stored session.
type Summary struct {
	Session string    `json:"session"`
	Title   string    `json:"title"` // the start of its first message
	Seq     int64     `json:"seq"`
	UsedAt  time.Time `json:"used_at"`
}

// Sessions lists the user's sessions, the last used first.
func (u User) Sessions(ctx context.Context) ([]Summary, error) {
	if u.err != nil {
		return nil, u.err
	}
	heads, err := u.hub.store.Sessions(ctx, u.key)
	if err != nil {
		return nil, u.hub.storeError(err)
	}
	list := make([]Summary, len(heads))
	for i, head := range heads {
		list[i] = Summary{Session: head.Name, Title: head.Title, Seq: head.Seq, UsedAt: head.Used.UTC()}
	}
	return list, nil
}

// EraseSession deletes a session and cancels its work. Its devices reconnect to an empty one.
func (u User) EraseSession(ctx context.Context, session string) error {
	return u.do(ctx, func(loop *user, st *core.Step) error {
		if err := loop.open(loop.awake, session); err != nil {
			return u.hub.storeError(err)
		}
		if !st.Stored(session) {
			return errNoSession(session)
		}
		loop.closeWhere(events.CloseRetry, func(d *Device) bool { return d.Session == session })
		st.Erase(session)
		return nil
	})
}

func errNoSession(name string) error {
	return events.Errorf(events.CodeNotFound, "the user has no session %.64q", name)
}

// Export passes each fact of a session to fn, oldest first, encoded as devices get it.
func (u User) Export(ctx context.Context, session string, fn func(fact []byte) error) error {
	head, err := u.hub.store.Session(ctx, u.key, session)
	if err != nil {
		return u.hub.storeError(err)
	}
	if head.Seq == 0 {
		return errNoSession(session)
	}
	const chunk = 100
	for after := int64(0); after < head.Seq; after += chunk {
		facts, err := u.hub.store.Facts(ctx, u.key, session, store.Range{After: after, Before: min(after+chunk, head.Seq) + 1})
		if err != nil {
			return u.hub.storeError(err)
		}
		for _, f := range facts {
			if err := fn(f.Event); err != nil {
				return err
			}
		}
	}
	return nil
}

// Media returns the type and bytes of a source of type "stored".
func (u User) Media(ctx context.Context, session, id string) (mediaType string, data []byte, err error) {
	media, err := u.hub.store.Media(ctx, u.key, session, id)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil, events.Errorf(events.CodeNotFound, "session %.64q has no media %.64q", session, id)
	} else if err != nil {
		return "", nil, u.hub.storeError(err)
	}
	return media.Type, media.Data, nil
}
