//go:build linux

package faults_test

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"
)

// A state is how a link treats what is sent over it.
type state int

const (
	whole  state = iota
	broken       // connections are closed, and so are new ones
	silent       // nothing passes, and nobody is told
	oneWay       // requests pass, and answers do not
)

// A link is a proxy on the loopback. It keeps its port while what is behind it restarts.
type link struct {
	addr string

	mu      sync.Mutex
	changed *sync.Cond
	target  string // empty while nothing is behind it
	state   state
	life    context.Context // of the connections so far
	end     context.CancelFunc
}

func newLink(t *testing.T, target string) *link {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	l := &link{addr: listener.Addr().String(), target: target}
	l.changed = sync.NewCond(&l.mu)
	l.life, l.end = context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() { l.carry(conn) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		l.set(broken)
		running.Wait()
	})
	return l
}

func (l *link) point(target string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.target = target
}

// set changes the state. What was held back arrives late if the link becomes whole, and is lost if it breaks.
func (l *link) set(s state) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state = s; s == broken {
		l.end()
		l.life, l.end = context.WithCancel(context.Background())
	}
	l.changed.Broadcast()
}

func (l *link) carry(near net.Conn) {
	defer near.Close()
	l.mu.Lock()
	target, refused, life := l.target, l.state == broken, l.life
	l.mu.Unlock()
	if refused || target == "" {
		return
	}
	network := "tcp"
	if strings.HasPrefix(target, "/") {
		network = "unix"
	}
	far, err := net.Dial(network, target)
	if err != nil {
		return
	}
	defer context.AfterFunc(life, func() { _, _ = near.Close(), far.Close() })()
	var both sync.WaitGroup
	both.Go(func() { l.pump(life, near, far, false) })
	l.pump(life, far, near, true)
	both.Wait()
}

func (l *link) pump(life context.Context, from, to net.Conn, answers bool) {
	defer to.Close()
	buffer := make([]byte, 4<<10) // small, so that a cut can fall within a transaction
	for {
		n, err := from.Read(buffer)
		l.mu.Lock()
		for life.Err() == nil && (l.state == silent || l.state == oneWay && answers) {
			l.changed.Wait()
		}
		l.mu.Unlock()
		if err != nil || life.Err() != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
