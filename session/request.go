package session

import (
	"context"
	"errors"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/internal/core"
	"github.com/unirealtime/unirealtime/session/model"
)

// request sends a model request at once. It does not wait for the write, since its text does.
func (u *user) request(w *worker) {
	u.hub.metrics.Requests.Inc()
	req, err := u.buildRequest(w.Session)
	if err != nil {
		u.hub.internal.Go(func() { u.modelSaid(w.Session, model.Done{ID: w.ID, Err: err}) })
		return
	}
	a := u.awake
	conn := a.conns[w.Session]
	if conn == nil {
		session := w.Session
		conn = u.hub.cfg.Model.Connect(func(out model.Output) { u.modelSaid(session, out) })
		if a.conns == nil {
			a.conns = map[string]model.Conn{}
		}
		a.conns[session] = conn
	}
	w.stop = func() { conn.Send(model.Cancel{ID: w.ID}) }
	conn.Send(req)
}

func (u *user) buildRequest(session string) (*model.Request, error) {
	h, state := u.hub, u.awake.state
	if older, ok := state.Cold(session); ok {
		facts, err := h.store.Facts(h.ctx, u.key, session, older)
		if err == nil {
			err = state.Warmed(session, facts)
		}
		if err != nil {
			return nil, h.storeError(err)
		}
	}
	req, err := state.Request(session)
	if err != nil {
		return nil, err
	}
	req.MergeWindow, req.Logger = h.cfg.MergeWindow, h.cfg.Logger
	req.Media = func(ctx context.Context, id string) ([]byte, error) {
		if data := u.unstoredMedia(id); data != nil {
			return data, nil
		}
		media, err := h.store.Media(ctx, u.key, session, id)
		return media.Data, err
	}
	return req, nil
}

func (u *user) modelSaid(session string, out model.Output) {
	_ = u.locked(func() error {
		if u.awake == nil {
			return nil
		}
		switch out := out.(type) {
		case model.Delta:
			if n, ok := u.awake.state.Delta(session, out); ok {
				u.afterWrite(effect{notices: []core.Notice{n}})
			}
		case model.Done:
			w := u.workers[core.Work{Kind: core.Request, ID: out.ID, Session: session}]
			if w == nil {
				return nil
			}
			u.release(w)
			if known, ok := errors.AsType[*events.Error](out.Err); ok { // its message may quote the conversation
				u.hub.cfg.Logger.Warn("a model request failed", "model", u.hub.cfg.Model.Info().String(), "code", string(known.Code))
			}
			return u.step(func(st *core.Step) error { st.Replied(session, out); return nil }, nil)
		}
		return nil
	})
}
