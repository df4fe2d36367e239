package session

import (
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/store"
	"github.com/unirealtime/unirealtime/session/internal/core"
	"github.com/unirealtime/unirealtime/session/model"
)

// How long a user stays awake after their last step: longer if that saves reading a model's history again.
const (
	linger     = time.Second
	lingerWarm = 30 * time.Second
)

// A user is the loop around one user's rules. It has no goroutine of its own:
// whoever brings an input takes the lock and runs the step. Under the lock the
// store may be read, but nothing waits for a write, a socket, a model or a tool.
type user struct {
	hub   *Hub
	key   store.Key
	space *workspace

	mu      sync.Mutex // guards what follows
	gone    bool       // from the hub; look the user up again
	devices []*Device
	workers map[core.Work]*worker
	awake   *awake // nil while asleep
	writing *batch // is being stored
	next    *batch // gathers the steps that come meanwhile
}

// awake is what a sleeping user does without.
type awake struct {
	state   *core.State
	version int64 // that the next batch builds on
	conns   map[string]model.Conn
	timer   *time.Timer
	// These are from the last step.
	at       time.Time
	next     time.Time
	due      time.Time
	restless bool
}

var errInternal = events.Errorf(events.CodeInternal, "the gateway hit a bug, which its log describes: try again")

// locked runs fn under the lock, and then writes out what it queued for devices. A panic costs this user their state in memory, and no more.
func (u *user) locked(fn func() error) (err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			u.hub.cfg.Logger.Error("a step panicked", "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			err = errInternal
			u.drop(err)
		}
		for _, d := range u.devices {
			d.flush()
		}
		if !u.gone && u.awake == nil && u.writing == nil && len(u.devices)+len(u.workers) == 0 {
			u.gone = true
			u.hub.mu.Lock()
			delete(u.hub.users, u.key)
			u.hub.mu.Unlock()
		}
	}()
	return fn()
}

// step decides on one input, queues what it changed for the store, and starts and
// cancels work to match. Stored, if not nil, is called under the lock once the
// step is on disk or has failed to get there, but not if step returns an error.
func (u *user) step(input func(*core.Step) error, stored func(error)) error {
	if err := u.wake(); err != nil {
		return err
	}
	a := u.awake
	a.at = time.Now()
	st := a.state.Begin(a.at)
	if input != nil {
		if err := input(st); err != nil {
			return err
		}
	}
	result, err := st.Finish()
	if err != nil {
		panic(err) // a record could not be encoded
	}
	a.next, a.due, a.restless = result.Next, result.Changes.Due, result.Restless
	if result.Stores() {
		u.write(&result.Changes)
	}
	if u.key.User == "" {
		live := a.state.LiveCards()
		u.afterWrite(effect{then: onStored(func() { u.space.show(live) })})
	}
	u.afterWrite(effect{notices: result.Notices})
	u.reconcile()
	if stored != nil {
		u.afterWrite(effect{then: stored})
	}
	u.arm()
	return nil
}

// wake loads the user, if they are asleep.
func (u *user) wake() error {
	if u.hub.ctx.Err() != nil {
		return errStopping
	}
	if u.awake != nil {
		return nil
	}
	if u.writing != nil { // the state was dropped, and it is not yet known whether this write will land
		return errInternal
	}
	a, err := u.load()
	if err != nil {
		return u.hub.storeError(err)
	}
	a.timer = time.AfterFunc(linger, func() { _ = u.locked(func() error { return u.tick(a) }) })
	u.awake = a
	u.hub.metrics.AwakeUsers.Inc()
	return u.step(func(st *core.Step) error { st.Recover(u.running); return nil }, nil)
}

func (u *user) load() (*awake, error) {
	h := u.hub
	if err := u.space.load(); err != nil {
		return nil, err
	}
	stored, err := h.store.Load(h.ctx, u.key)
	if err != nil {
		return nil, err
	}
	state, err := core.Load(h.policy, u.key, stored.Records)
	if err != nil {
		return nil, err
	}
	a := &awake{state: state, version: stored.Version}
	for _, head := range stored.Open {
		facts, err := h.store.Facts(h.ctx, u.key, head.Name, store.Range{After: head.Open - 1, Before: head.Seq + 1})
		if err == nil {
			err = state.Add(head, facts)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, d := range u.devices {
		if err := u.open(a, d.Session); err != nil {
			return nil, err
		}
		state.Devices = append(state.Devices, &d.Device)
	}
	return a, nil
}

// open adds a session to the state, if it is not there. Any session that is not there is at rest.
func (u *user) open(a *awake, name string) (err error) {
	if a.state.Has(name) {
		return nil
	}
	head := store.Session{Name: name}
	if a.version > 0 {
		if head, err = u.hub.store.Session(u.hub.ctx, u.key, name); err != nil {
			return err
		}
	}
	return a.state.Add(head, nil)
}

// arm sets the user's one timer, for the next deadline or for the time to sleep.
func (u *user) arm() {
	a := u.awake
	wait := time.Until(a.restAt())
	if wait <= 0 {
		wait = linger
	}
	if !a.next.IsZero() {
		wait = min(wait, time.Until(a.next)+time.Millisecond) // the rules count whole milliseconds
	}
	a.timer.Reset(wait)
}

func (a *awake) restAt() time.Time {
	if a.state.Warm() {
		return a.at.Add(lingerWarm)
	}
	return a.at.Add(linger)
}

func (u *user) tick(a *awake) error {
	now := time.Now()
	switch {
	case u.awake != a:
	case !a.next.IsZero() && !now.Before(a.next):
		return u.step(nil, nil)
	case len(u.workers) > 0 || u.writing != nil || a.restless || now.Before(a.restAt()) || !a.due.IsZero() && a.due.Sub(now) < stayAhead:
		u.arm()
	default:
		u.sleep()
	}
	return nil
}

func (u *user) sleep() {
	if u.awake == nil {
		return
	}
	for _, conn := range u.awake.conns {
		conn.Close()
	}
	u.awake.timer.Stop()
	u.awake = nil
	if len(u.workers) == 0 {
		u.workers = nil
	}
	u.hub.metrics.AwakeUsers.Dec()
}

// prune lets go of the sessions that have neither a turn nor a device.
func (u *user) prune() {
	if u.awake == nil || u.writing != nil {
		return
	}
	u.awake.state.Prune()
	for name, conn := range u.awake.conns {
		if !u.awake.state.Has(name) {
			conn.Close()
			delete(u.awake.conns, name)
		}
	}
}

// drop gives up the state in memory, which is ahead of the store. Devices are
// closed, so that they resume from what was stored. Handlers that have started
// go on, and report to the reloaded state, unless the hub is stopping.
func (u *user) drop(cause error) {
	stopping := u.hub.ctx.Err() != nil
	for _, w := range u.workers {
		if stopping || w.Kind == core.Request || !w.started {
			u.cancel(w)
		}
	}
	u.sleep()
	for _, b := range []*batch{u.writing, u.next} {
		b.fail(cause)
	}
	u.next = nil
	code := events.CloseRetry
	if stopping {
		code = events.CloseDraining
	}
	for _, d := range u.devices {
		d.close(code, cause)
	}
	u.devices = nil
}
