package session

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/cards"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/internal/core"
	"github.com/unirealtime/unirealtime/tool"
)

const (
	maxProgress   = 16 << 10
	maxCheckpoint = 256 << 10
)

// Jobs lists the user's running jobs, timers and proposals, oldest first.
func (u User) Jobs(ctx context.Context) (jobs []events.JobUpdated, err error) {
	err = u.do(ctx, func(_ *user, st *core.Step) error { jobs = st.RunningJobs(); return nil })
	err = u.orRelay(ctx, err, "Jobs", &jobs)
	return jobs, err
}

// Schedule sets a recurring job, which goes on until it is cancelled.
func (u User) Schedule(ctx context.Context, s background.Schedule) error {
	s, err := s.Check(time.Now())
	if err != nil {
		return err
	}
	if s.Tool != "" {
		t, err := u.hub.policy.Tools.Get(s.Tool)
		if err == nil {
			s.Arguments, err = t.Check(s.Arguments)
		}
		if err != nil {
			return events.Errorf(events.CodeInvalid, "schedule %q: %v", s.ID, err)
		}
	}
	err = u.do(ctx, func(_ *user, st *core.Step) error { return st.Schedule(s) })
	return u.orRelay(ctx, err, "Schedule", nil, s)
}

// CancelJob stops a job, timer or proposal.
func (u User) CancelJob(ctx context.Context, id string) error {
	err := u.do(ctx, func(_ *user, st *core.Step) error { return st.CancelJob(id) })
	return u.orRelay(ctx, err, "CancelJob", nil, id)
}

// ReportProgress sets the progress of a running call or job, and its card if that is not
// nil. Fast reports are merged, so it returns without waiting for the store.
func (u User) ReportProgress(ctx context.Context, id string, progress any, card *events.Card) error {
	encoded, err := bounded("progress", progress, maxProgress)
	if err != nil {
		return err
	}
	live, err := u.hub.prepare(card)
	if err != nil {
		return err
	}
	err = u.enter(ctx, func(loop *user) error {
		if err := loop.wake(); err != nil {
			return err
		}
		switch found, step := loop.awake.state.Progress(id, encoded, live); {
		case !found:
			return loop.notRunning(id)
		case step:
			return loop.step(nil, nil)
		}
		return nil
	})
	return u.orRelay(ctx, err, "ReportProgress", nil, id, encoded, card)
}

// FinishJob ends a running call or job with its result. Finishing it again changes nothing.
func (u User) FinishJob(ctx context.Context, id string, result tool.Result) error {
	outcome := (&host{user: u}).outcome(result.Bounded())
	err := u.do(ctx, func(loop *user, st *core.Step) error {
		if st.Ended(id, outcome) {
			return nil
		}
		return loop.notRunning(id)
	})
	return u.orRelay(ctx, err, "FinishJob", nil, id, result)
}

// notRunning says why a report has no job to go to. A repeat of one that already ended the job is no error.
func (u *user) notRunning(id string) error {
	status, found, err := u.mark(core.JobMark(id))
	switch {
	case err != nil:
		return err
	case !found:
		return events.Errorf(events.CodeNotFound, "the user has no running job %.64q", id)
	case status == string(events.StatusCancelled) || status == string(events.StatusUnknown):
		return events.Errorf(events.CodeConflict, "job %.64q has ended as %s: stop working on it", id, status)
	}
	return nil
}

func bounded(what string, v any, limit int) (json.RawMessage, error) {
	encoded, err := events.JSON(v)
	if err = cmp.Or(err, events.CheckJSON(encoded)); err != nil {
		return nil, events.Errorf(events.CodeInvalid, "the %s cannot be stored: %v", what, err)
	}
	if len(encoded) > limit {
		return nil, events.Errorf(events.CodeTooLarge, "the %s is %d bytes; the limit is %d", what, len(encoded), limit)
	}
	return encoded, nil
}

func (h *Hub) prepare(card *events.Card) (*cards.Live, error) {
	if card == nil {
		return nil, nil
	}
	return h.cfg.Templates.Prepare(*card)
}
