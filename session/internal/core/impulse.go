package core

import (
	"slices"
	"time"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/events"
)

// unpromptedWindow is the span over which unprompted turns are counted.
const unpromptedWindow = time.Hour

// SendImpulse queues a checked impulse, which the caller has found not to be a repeat. If its sender named it, a mark remembers the id.
func (st *Step) SendImpulse(i events.Impulse, named bool) error {
	if st.impulses.Len() >= st.Impulses {
		return events.Errorf(events.CodeOverLimit, "%d impulses are already waiting for this user: try later, or give impulses an expiry", st.Impulses)
	}
	if named {
		st.mark(ImpulseMark(i.ID), "")
	}
	st.queueImpulse(&background.Waiting{Impulse: i})
	return nil
}

func (st *Step) queueImpulse(w *background.Waiting) {
	if w.ID == "" {
		w.ID = "imp_" + st.NewID()
	}
	for _, old := range st.impulses.All() {
		if w.Schedule != "" && old.Schedule == w.Schedule {
			st.settle(old, events.ImpulseWithdrawn)
		}
	}
	p := st.profile()
	p.Timezone = st.zoneName()
	st.setProfile(p)
	st.impulses.Add(w, st.now, st.Quiet, st.zone())
	st.notify(w.Event())
}

func (s *State) waiting(id string) (*background.Waiting, error) {
	if w := s.impulses.Get(id); w != nil {
		return w, nil
	}
	return nil, events.Errorf(events.CodeNotFound, "impulse %.64q is not waiting: it may have been delivered already", id)
}

// Deliver has an impulse enter a device's session, now or when its turn ends.
func (st *Step) Deliver(d *Device, id string) error {
	w, err := st.waiting(id)
	if err != nil {
		return err
	}
	w.Session, w.Device, w.Asked = d.Session, d.Device, true
	if w.Delivery == events.NextTurn {
		w.Delivery = events.WhenIdle
	}
	st.impulses.Put(id, w)
	st.heardUser(d)
	return nil
}

// Withdraw takes an impulse out of the queue.
func (st *Step) Withdraw(id string) error {
	w, err := st.waiting(id)
	if err == nil {
		st.settle(w, events.ImpulseWithdrawn)
	}
	return err
}

// heardUser notes an input from the user, which ends a run of unprompted turns.
func (st *Step) heardUser(d *Device) {
	p := st.profile()
	p.Unprompted, p.Since = 0, time.Time{}
	if d.Timezone != "" {
		p.Timezone = d.Timezone
	}
	st.setProfile(p)
}

func (st *Step) settle(w *background.Waiting, outcome events.Outcome) {
	st.impulses.Delete(w.ID)
	st.hooks.Delete(notificationID(w))
	st.notify(&events.ImpulseSettled{Impulse: w.ID, Outcome: outcome})
}

// enter moves an impulse from the queue to a session's log. Both are in one step, so it happens exactly once.
func (st *Step) enter(s *session, w *background.Waiting) {
	st.settle(w, events.ImpulseDelivered)
	st.record(s, w.Message(), secret{})
}

func (st *Step) advanceImpulses() {
	for _, w := range st.impulses.All() {
		if st.due(w.ExpiresAt) {
			st.settle(w, events.ImpulseExpired)
		}
	}
	for _, w := range st.impulses.All() {
		if d := st.listener(w); d != nil && st.impulses.Get(w.ID) != nil {
			st.speak(d, w.Delivery == events.Interrupt)
		}
	}
	for _, w := range st.impulses.All() {
		if st.due(w.NotifyAt) {
			w.NotifyAt = time.Time{}
			st.impulses.Put(w.ID, w)
			st.addHook(notificationID(w), Notify, background.Notification{
				Workspace: st.key.Workspace, User: st.key.User, Impulse: w.Impulse, QueuedAt: w.QueuedAt,
			})
		}
	}
}

// speak starts one turn for all the impulses that are ready for a device's session.
func (st *Step) speak(d *Device, interrupt bool) {
	s := st.session(d.Session)
	if (s.turn != nil || st.Voiced(s.Name)) && !interrupt {
		return
	}
	p := st.profile()
	if !st.now.Before(p.Since.Add(unpromptedWindow)) {
		p.Unprompted, p.Since = 0, st.now
	}
	if p.Unprompted >= st.UnpromptedTurns && !st.passed(p.Since.Add(unpromptedWindow)) {
		return
	}
	if !st.Affords() {
		const day = 24 * time.Hour
		st.passed(st.now.Truncate(day).Add(day))
		return
	}
	p.Unprompted++
	st.setProfile(p)

	ready := slices.DeleteFunc(slices.Clone(st.impulses.All()), func(w *background.Waiting) bool {
		listener := st.listener(w)
		return listener == nil || listener.Session != s.Name
	})
	st.interrupt(s)
	for _, w := range ready {
		if w.Device != "" {
			d = st.listener(w)
		}
		st.enter(s, w)
	}
	st.startTurn(s, d.Caller, true)
}

// listener returns the device through which an impulse may start a turn now, or nil.
func (st *Step) listener(w *background.Waiting) *Device {
	if w.Delivery == events.NextTurn {
		return nil
	}
	if w.Session != "" {
		d := st.deviceIn(w.Session, w.Device)
		if d == nil {
			d = st.deviceIn(w.Session, "")
		}
		if d != nil || !w.Roams {
			return st.unlessQuiet(w, d)
		}
	}
	var best *Device
	for _, d := range st.Devices {
		if (w.Device == "" || w.Device == d.Device) && (best == nil || !st.session(d.Session).Used.Before(st.session(best.Session).Used)) {
			best = d
		}
	}
	if best != nil {
		best = st.deviceIn(best.Session, w.Device)
	}
	return st.unlessQuiet(w, best)
}

func (st *Step) unlessQuiet(w *background.Waiting, d *Device) *Device {
	if d == nil || w.Asked || w.Delivery == events.Interrupt || st.passed(st.Quiet.Until(st.now, st.zone())) {
		return d
	}
	return nil
}
