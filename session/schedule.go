package session

import (
	"sync"
	"time"

	"github.com/unirealtime/unirealtime/internal/store"
)

const (
	// The store is asked once a pollEvery for the users with a deadline within
	// wakeAhead. They are loaded early, and their own timers then fire on time.
	pollEvery = time.Second
	wakeAhead = 2 * pollEvery
	// stayAhead is how near a deadline keeps a user awake. It is over wakeAhead, so that no deadline falls between two polls.
	stayAhead = 3 * pollEvery
	wakers    = 8
)

// every runs fn now and then again after each pause, until the hub stops.
func (h *Hub) every(pause time.Duration, fn func()) {
	h.internal.Go(func() {
		ticker := time.NewTicker(pause)
		defer ticker.Stop()
		for h.ctx.Err() == nil {
			fn()
			select {
			case <-ticker.C:
			case <-h.ctx.Done():
			}
		}
	})
}

// schedule wakes sleeping users: whoever is due, and those whose work died with a process.
func (h *Hub) schedule() {
	recovered, failing := false, false
	h.every(pollEvery, func() {
		keys, err := h.neglected(recovered)
		if err != nil && !failing && h.ctx.Err() == nil {
			h.cfg.Logger.Error("deadlines cannot be read, so timers are late until the store is back", "error", err)
		}
		recovered, failing = recovered || err == nil, err != nil
		h.wake(keys)
	})
}

// neglected lists the users to wake. A gateway that is alone needs to look for dead work only once.
func (h *Hub) neglected(recovered bool) ([]store.Key, error) {
	until := time.Now().Add(wakeAhead)
	if h.cfg.Cluster != nil {
		if h.draining.Load() { // it would only hand them over again
			return nil, nil
		}
		return h.store.Neglected(h.ctx, h.cfg.Cluster.Self(), until)
	}
	due, err := h.store.Due(h.ctx, until)
	if err != nil || recovered {
		return due, err
	}
	busy, err := h.store.Busy(h.ctx)
	return append(due, busy...), err
}

func (h *Hub) wake(keys []store.Key) {
	var group sync.WaitGroup
	for first := range min(wakers, len(keys)) {
		group.Go(func() {
			for i := first; i < len(keys); i += wakers {
				_ = h.enter(keys[i], (*user).wake) // a user who cannot be loaded stays due
			}
		})
	}
	group.Wait()
}
