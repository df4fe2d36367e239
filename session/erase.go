package session

import (
	"context"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/internal/core"
)

// Erase deletes all of the user but their usage, which is kept under no name, and the fact that
// their devices are revoked. It cancels their work. Devices whose tokens still hold reconnect to nothing.
func (u User) Erase(ctx context.Context) error {
	err := u.do(ctx, func(loop *user, st *core.Step) error {
		loop.closeWhere(events.CloseRetry, func(*Device) bool { return true })
		for session := range loop.awake.lines {
			loop.hangUp(session)
		}
		st.EraseAll()
		return nil
	})
	return u.scrubbed(ctx, u.orRelay(ctx, err, "Erase", nil))
}

// EraseSession deletes a session and cancels its work. Its devices reconnect to an empty one.
func (u User) EraseSession(ctx context.Context, session string) error {
	err := u.eraseSession(ctx, session, func(st *core.Step) bool { return st.Stored(session) })
	return u.scrubbed(ctx, u.orRelay(ctx, err, "EraseSession", nil, session))
}

func (u User) eraseSession(ctx context.Context, session string, may func(*core.Step) bool) error {
	return u.do(ctx, func(loop *user, st *core.Step) error {
		if err := loop.open(loop.awake, session); err != nil {
			return u.hub.storeError(err)
		}
		if !may(st) {
			return errNoSession(session)
		}
		loop.closeWhere(events.CloseRetry, func(d *Device) bool { return d.Session == session })
		loop.hangUp(session)
		st.Erase(session)
		return nil
	})
}

func (u User) scrubbed(ctx context.Context, erased error) error {
	if erased != nil {
		return erased
	}
	// It goes on though the caller leaves, as nobody would ask again.
	if err := u.hub.store.Scrub(context.WithoutCancel(ctx)); err != nil {
		u.hub.cfg.Logger.Error("erased data could not be cleared from the store's files", "error", err)
		return events.Errorf(events.CodeUnavailable, "it is erased, but its bytes stay in the store's files until the next erase: the gateway's log says why")
	}
	return nil
}

// retain erases the sessions that have gone unused for the retention period, unless something still waits in them.
func (h *Hub) retain() {
	const most = 10_000 // in one round
	before := time.Now().Add(-h.cfg.Retention)
	unused, err := h.store.Unused(h.ctx, before, most)
	erased := 0
	for key, sessions := range unused {
		for _, session := range sessions { // those of another node's users are left to it
			if h.User(key.Workspace, key.User).eraseSession(h.ctx, session, func(st *core.Step) bool { return st.Unused(session, before) }) == nil {
				erased++
			}
		}
	}
	if erased > 0 {
		h.cfg.Logger.Info("erased the sessions that are past retention", "sessions", erased)
		err = h.store.Scrub(h.ctx)
	}
	if err != nil && h.ctx.Err() == nil {
		h.cfg.Logger.Error("retention failed, and is tried again later", "error", err)
	}
}
