package core

import "github.com/unirealtime/unirealtime/events"

// Erase deletes a session that has been added and has no device, with its work and all that waits for it.
func (st *Step) Erase(name string) {
	s := st.session(name)
	st.dropDraft(s)
	if s.turn != nil {
		for _, c := range s.turn.open() {
			st.resolve(c.id, events.Withdrawn)
			st.mark(JobMark(c.id), string(events.StatusCancelled))
		}
	}
	for _, m := range st.queuedIn(name) {
		st.queued.Delete(m.key())
	}
	for _, j := range st.jobs.All() {
		if j.Session == name {
			st.removeJob(j, events.StatusCancelled)
		}
	}
	for _, w := range st.impulses.All() {
		if w.Session == name {
			st.settle(w, events.ImpulseWithdrawn)
		}
	}
	for _, card := range st.cards.All() {
		if card.Session == name {
			st.removeCard(card.Card, events.ByServer)
		}
	}
	p := st.profile()
	p.Erasures++
	st.setProfile(p)
	*s = session{cold: 1}
	s.Name, s.Epoch = name, st.newEpoch()
	st.Changes.Erase = append(st.Changes.Erase, name)
}

// Stored says whether a session that has been added holds any fact.
func (s *State) Stored(name string) bool { return s.session(name).Seq > 0 }
