package session

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/internal/core"
	"github.com/unirealtime/unirealtime/session/model"
)

// A line is a session's connection to its model.
type line struct {
	model.Conn
	agent     *core.Agent
	listening bool // it has been told to expect audio
}

// line returns a session's line to an agent's model, in place of any other.
func (u *user) line(session string, agent *core.Agent) *line {
	a := u.awake
	if l := a.lines[session]; l != nil && l.agent == agent {
		return l
	}
	u.hangUp(session)
	l := &line{agent: agent}
	l.Conn = agent.Model.Connect(func(out model.Output) {
		_ = u.locked(func() error {
			if u.awake != a || a.lines[session] != l {
				return nil
			}
			return u.modelSaid(session, out)
		})
	})
	if a.lines == nil {
		a.lines = map[string]*line{}
	}
	a.lines[session] = l
	return l
}

func (u *user) hangUp(session string) {
	if l := u.awake.lines[session]; l != nil {
		l.Close()
		delete(u.awake.lines, session)
	}
}

// tell sends an input on a session's line, if it has one.
func (u *user) tell(session string, in model.Input) {
	if l := u.awake.lines[session]; l != nil {
		l.Send(in)
	}
}

// request sends a model request at once. It does not wait for the write, since its text does.
func (u *user) request(w *worker) {
	a := u.awake
	req, agent, err := u.buildRequest(w.Session)
	if err != nil {
		u.hub.internal.Go(func() {
			_ = u.locked(func() error { return u.replied(w.Session, model.Done{ID: w.ID, Err: err}) })
		})
		return
	}
	draft := a.state.Drafting(w.Session)
	req.Speak = agent.Model.Info().Listens > 0 && u.willSpeak(w, draft)
	req.Logger = a.watch.Request(w.Session, agent.Model.Info(), req, draft)
	w.started, w.stop = true, func() {
		a.watch.Cancelled(w.Session, w.ID)
		u.tell(w.Session, model.Cancel{ID: w.ID})
	}
	u.line(w.Session, agent).Send(req)
}

func (u *user) buildRequest(session string) (*model.Request, *core.Agent, error) {
	if err := cmp.Or(u.afford(turnMeter, tokenMeter), u.warm(session)); err != nil {
		return nil, nil, err
	}
	req, agent, err := u.awake.state.Request(session, time.Now())
	if err == nil {
		u.equip(req, session)
	}
	return req, agent, err
}

// warm reads the history that a session's model sees, if it is not in memory.
func (u *user) warm(session string) error {
	older, cold := u.awake.state.Cold(session)
	if !cold {
		return nil
	}
	facts, err := u.hub.store.Facts(u.hub.ctx, u.key, session, older)
	if err == nil {
		err = u.awake.state.Warmed(session, facts)
	}
	if err != nil {
		return u.hub.storeError(err)
	}
	return nil
}

func (u *user) equip(req *model.Request, session string) {
	req.MergeWindow, req.Logger = u.hub.cfg.MergeWindow, u.hub.cfg.Logger
	req.Media = func(ctx context.Context, id string) ([]byte, error) {
		if data := u.unstoredMedia(id); data != nil {
			return data, nil
		}
		media, err := u.hub.store.Media(ctx, u.key, session, id)
		return media.Data, err
	}
}

func (u *user) modelSaid(session string, out model.Output) error {
	a := u.awake
	v := a.voices[session]
	switch out := out.(type) {
	case model.Delta:
		a.watch.Text(session, out.ID)
		v.text(out)
		if n, ok := a.state.Delta(session, out); ok {
			u.afterWrite(effect{notices: []core.Notice{n}})
		}
		return nil
	case model.Done:
		if out.Err != nil {
			v.finish(out.ID)
		}
		return u.replied(session, out)
	case model.Withdraw:
		return u.apply(func(st *core.Step) { st.WithdrawCalls(session, out.ID, out.Calls) })
	case model.Transcript:
		return u.apply(func(st *core.Step) { st.Reword(session, out.ID, events.RoleUser, out.Text) })
	}
	return v.modelSaid(out)
}

func (u *user) replied(session string, done model.Done) error {
	w := u.workers[core.Work{Kind: core.Request, ID: done.ID, Session: session}]
	if w == nil {
		return nil
	}
	if u.release(w); w.started {
		u.awake.watch.Done(session, done)
	}
	if known, ok := errors.AsType[*events.Error](done.Err); ok && !w.started {
		u.hub.cfg.Logger.Warn("a model request could not be made", "error", known.Message)
	} else if ok { // its message may quote the conversation
		u.hub.cfg.Logger.Warn("a model request failed", "code", string(known.Code))
	}
	return u.apply(func(st *core.Step) { st.Replied(session, done) })
}
