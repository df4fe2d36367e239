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

// schedule wakes sleeping users: once those whose work died with the last process, and then whoever is due.
func (h *Hub) schedule() {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for recovered, failing := false, false; h.ctx.Err() == nil; {
		keys, err := h.store.Due(h.ctx, time.Now().Add(wakeAhead))
		if err == nil && !recovered {
			var busy []store.Key
			busy, err = h.store.Busy(h.ctx)
			keys, recovered = append(keys, busy...), err == nil
		}
		if err != nil && !failing && h.ctx.Err() == nil {
			h.cfg.Logger.Error("deadlines cannot be read, so timers are late until the store is back", "error", err)
		}
		failing = err != nil
		h.wake(keys)
		select {
		case <-ticker.C:
		case <-h.ctx.Done():
		}
	}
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
