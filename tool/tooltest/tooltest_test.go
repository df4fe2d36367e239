package tooltest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/tooltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	type args struct {
		Text string `json:"text"`
	}
	note := tool.New(tool.Descriptor{Name: "note"}, func(_ context.Context, call *tool.Call, a args) (string, error) {
		_, err := call.PushCard(events.Card{Title: a.Text})
		return "noted for " + call.User, err
	})
	user := &tooltest.User{Caller: events.Caller{User: "u1"}}
	out := user.Run(context.Background(), note, `{"text": "milk"}`)
	fmt.Println(out.Status, out.Asked, out.Text(), out.Cards[0].Title)
	// Output: ok true "noted for u1" milk
}

func acting(d tool.Descriptor, act func(context.Context, *tool.Call) error) *tool.Tool {
	d.Name = "t"
	return tool.Dynamic(d, func(ctx context.Context, c *tool.Call) (tool.Result, error) { return tool.Text("done"), act(ctx, c) })
}

func TestOnlyAValidPermittedAndApprovedCallRuns(t *testing.T) {
	for name, c := range map[string]struct {
		d             tool.Descriptor
		verdict       *tool.Verdict
		args          any
		fails         error
		refuses       bool
		status        events.Status
		asked, itRuns bool
	}{
		"allowed":       {status: events.StatusOK, asked: true, itRuns: true},
		"refused":       {refuses: true, status: events.StatusDenied, asked: true},
		"automatic":     {d: tool.Descriptor{AutoApprove: true}, refuses: true, status: events.StatusOK, itRuns: true},
		"policy denies": {verdict: new(tool.Deny("no")), status: events.StatusDenied},
		"proposal":      {d: tool.Descriptor{Scope: tool.Propose}, verdict: new(tool.Allow()), refuses: true, status: events.StatusDenied, asked: true},
		"hidden":        {d: tool.Descriptor{RequiredScope: "x"}, status: events.StatusError},
		"ill-defined":   {d: tool.Descriptor{Scope: "x"}, status: events.StatusError},
		"bad arguments": {args: []int{1}, status: events.StatusError},
		"fails":         {fails: errors.New("x"), status: events.StatusError, asked: true, itRuns: true},
		"unknown":       {fails: tool.ErrOutcomeUnknown, status: events.StatusUnknown, asked: true, itRuns: true},
	} {
		ran := false
		tl := acting(c.d, func(context.Context, *tool.Call) error { ran = true; return c.fails })
		if c.verdict != nil {
			tl.Approve = func(context.Context, *tool.Call) (tool.Verdict, error) { return *c.verdict, nil }
		}
		o := (&tooltest.User{Refuses: c.refuses}).Run(t.Context(), tl, c.args)
		if o.Status != c.status || o.Asked != c.asked || ran != c.itRuns || o.Ran != ran {
			t.Errorf("%s: ran %v, %+v", name, ran, o)
		}
	}
}

func TestWhatAHandlerDoesIsRecorded(t *testing.T) {
	var user tooltest.User
	var kept *tool.Call
	o := user.Run(t.Context(), acting(tool.Descriptor{}, func(_ context.Context, c *tool.Call) error {
		kept = c
		a, _ := c.PushCard(events.Card{Title: "a"})
		b, _ := c.PushCard(events.Card{Title: "b"})
		_, err := c.SendImpulse(events.Impulse{Instruction: "speak"})
		return errors.Join(err, c.UpdateCard(events.Card{ID: a, Title: "A"}), c.DismissCard(b), c.Report(0.5, nil), c.Checkpoint([]int{1}))
	}), nil)
	got := fmt.Sprintf("%s %v %d %s %s", o.Status, o.Detached, len(o.Cards), o.Progress, o.Checkpoints)
	if got != "ok true 3 [0.5] [[1]]" || o.Impulses[0].Session != "main" {
		t.Errorf("%s: %+v", got, o)
	}
	if cards := user.Cards(); len(cards) != 1 || cards[0].Title != "A" {
		t.Errorf("live cards: %+v", cards)
	}
	if _, err := kept.PushCard(events.Card{Title: "late"}); err == nil {
		t.Error("the host works after its call ended")
	}
}

func TestTimersLastBetweenCalls(t *testing.T) {
	var user tooltest.User
	due := time.Now().Add(time.Hour)
	id := user.Run(t.Context(), tool.Dynamic(tool.Descriptor{Name: "set"}, func(context.Context, *tool.Call) (tool.Result, error) {
		return tool.Result{Timer: &events.Timer{Title: "tea", Due: due}}, nil
	}), nil).ID
	user.Run(t.Context(), acting(tool.Descriptor{}, func(_ context.Context, c *tool.Call) error {
		jobs, _ := c.Jobs()
		return c.ChangeTimer(jobs[0].Job, func(t *events.Timer) error { t.Due = t.Due.Add(time.Minute); return nil })
	}), nil)
	if got := user.Timers()[id].Due.Sub(due); got != time.Minute {
		t.Errorf("moved by %v", got)
	}
	cancel := acting(tool.Descriptor{}, func(_ context.Context, c *tool.Call) error { return c.CancelJob(id) })
	if first, second := user.Run(t.Context(), cancel, nil), user.Run(t.Context(), cancel, nil); first.IsError || !strings.Contains(second.Text(), "no job") {
		t.Errorf("%s, then %s", first.Text(), second.Text())
	}
}

func TestACallAndAJobEachHaveTheirTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for background, want := range map[bool]time.Duration{false: time.Second, true: time.Hour} {
			d := tool.Descriptor{Background: background, Timeout: when.Duration(time.Second), JobTimeout: when.Duration(time.Hour)}
			began := time.Now()
			o := tooltest.Run(t.Context(), acting(d, func(ctx context.Context, _ *tool.Call) error { <-ctx.Done(); return nil }), nil)
			if o.Status != events.StatusUnknown || time.Since(began) != want {
				t.Errorf("%s after %v", o.Status, time.Since(began))
			}
		}
	})
}
