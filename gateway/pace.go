package gateway

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/unirealtime/unirealtime/events"
)

const (
	paceWindow = 10 * time.Second
	maxInPace  = 2000
)

var paceSeed = maphash.MakeSeed()

// pace counts each user's hellos and API requests in the present window, since neither passes a socket's limit on commands.
type pace struct {
	mu     sync.Mutex
	counts map[uint64]uint16 // by a hash of the user; nil between windows, so that it costs nothing at rest
}

func (p *pace) admit(id *identity) error {
	user := maphash.Comparable(paceSeed, [2]string{id.Workspace, id.User})
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.counts == nil {
		p.counts = map[uint64]uint16{}
		time.AfterFunc(paceWindow, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.counts = nil
		})
	}
	if p.counts[user] >= maxInPace {
		return events.Errorf(events.CodeOverLimit, "over %d requests and connections in %v: wait, and try again", maxInPace, paceWindow)
	}
	p.counts[user]++
	return nil
}
