package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	beatEvery = time.Second
	// silence is how long a link may carry nothing, not even a beat, before its peer is taken to be gone.
	silence = 3500 * time.Millisecond
)

// A message is a link's id (8 bytes), its number on that link (8), a stream's id (4), a kind (1) and data.
const header = 21

// The kinds of message.
const (
	opened byte = iota
	data
	credit
	closed
	beat
	reset // the link is gone
)

// A link carries all the streams that one node has dialled to another. Its
// messages are numbered in each direction, and any gap ends it with all its streams.
type link struct {
	all  *links
	id   uint64
	peer string

	sending sync.Mutex // keeps messages in the order of their numbers
	sent    uint64

	// The lock of all guards what follows.
	received uint64
	heard    time.Time
	streams  map[uint32]*stream
	dialled  uint32
}

// links are one node's. They are also the net.Listener for the streams that others dial.
type links struct {
	nats     *nats.Conn
	prefix   string
	self     string
	accepted chan net.Conn
	done     chan struct{}
	stopOnce sync.Once

	mu     sync.Mutex
	byID   map[uint64]*link
	byPeer map[string]*link // those that this node dialled
}

func newLinks(conn *nats.Conn, prefix, self string) *links {
	return &links{
		nats: conn, prefix: prefix, self: self, accepted: make(chan net.Conn), done: make(chan struct{}),
		byID: map[uint64]*link{}, byPeer: map[string]*link{},
	}
}

func (all *links) listen() error {
	_, err := all.nats.Subscribe(all.prefix+all.self, func(m *nats.Msg) {
		if len(m.Data) >= header {
			all.receive(m)
		}
	})
	return err
}

func (all *links) add(id uint64, peer string) *link {
	all.byID[id] = &link{all: all, id: id, peer: peer, heard: time.Now(), streams: map[uint32]*stream{}}
	return all.byID[id]
}

func (all *links) dial(peer string) (net.Conn, error) {
	all.mu.Lock()
	l := all.byPeer[peer]
	if l == nil {
		l = all.add(rand.Uint64(), peer)
		all.byPeer[peer] = l
	}
	l.dialled++
	s, conn := l.newStream(l.dialled)
	all.mu.Unlock()

	if err := l.send(s.id, opened, nil); err != nil {
		return nil, errors.New("NATS cannot be reached")
	}
	s.start()
	return conn, nil
}

// send ends the link if a message cannot leave. The reply subject tells the peer who sends.
func (l *link) send(stream uint32, kind byte, payload []byte) error {
	l.sending.Lock()
	l.sent++
	message := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, header+len(payload)), l.id), l.sent)
	message = append(append(binary.BigEndian.AppendUint32(message, stream), kind), payload...)
	err := l.all.nats.PublishRequest(l.all.prefix+l.peer, l.all.prefix+l.all.self, message)
	l.sending.Unlock()
	if err != nil {
		l.end()
	}
	return err
}

func (all *links) receive(m *nats.Msg) {
	id, number := binary.BigEndian.Uint64(m.Data), binary.BigEndian.Uint64(m.Data[8:])
	stream, kind, peer := binary.BigEndian.Uint32(m.Data[16:]), m.Data[20], strings.TrimPrefix(m.Reply, all.prefix)

	all.mu.Lock()
	l := all.byID[id]
	if l == nil && number == 1 && kind == opened {
		l = all.add(id, peer)
	}
	sound := l != nil && kind != reset && number == l.received+1
	if sound {
		l.received, l.heard = number, time.Now()
		sound = l.take(stream, kind, m.Data[header:])
	}
	all.mu.Unlock()

	if !sound && l != nil {
		l.end()
	}
	if !sound && kind != reset {
		_ = (&link{all: all, id: id, peer: peer}).send(0, reset, nil)
	}
}

// take never blocks. It returns false if the peer has sent more than it had credit for.
func (l *link) take(id uint32, kind byte, payload []byte) bool {
	s := l.streams[id]
	switch {
	case kind == opened:
		s, conn := l.newStream(id)
		s.start()
		go func() {
			select {
			case l.all.accepted <- conn:
			case <-l.all.done:
				_ = conn.Close()
			}
		}()
	case s == nil:
	case kind == credit:
		s.credit()
	default:
		return s.take(kind, payload)
	}
	return true
}

func (l *link) end() {
	all := l.all
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byID[l.id] == l {
		delete(all.byID, l.id)
	}
	if all.byPeer[l.peer] == l {
		delete(all.byPeer, l.peer)
	}
	for _, s := range l.streams {
		s.abort()
	}
	clear(l.streams)
}

// giveUp ends the link to a peer that has never answered on it. One that has may be saying goodbye, and is left to fall silent.
func (all *links) giveUp(peer string) {
	all.mu.Lock()
	l := all.byPeer[peer]
	unanswered := l != nil && l.received == 0
	all.mu.Unlock()
	if unanswered {
		l.end()
	}
}

func (all *links) each(fn func(l *link, heard time.Time)) {
	all.mu.Lock()
	heard := map[*link]time.Time{}
	for _, l := range all.byID {
		heard[l] = l.heard
	}
	all.mu.Unlock()
	for l, at := range heard {
		fn(l, at)
	}
}

// watch beats on every link, which also shows the peer a lost last message, and ends those that are silent.
func (all *links) watch(ctx context.Context) {
	ticker := time.NewTicker(beatEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		all.each(func(l *link, heard time.Time) {
			if time.Since(heard) > silence {
				l.end()
			} else {
				_ = l.send(0, beat, nil)
			}
		})
	}
}

func (all *links) closeAll() {
	all.each(func(l *link, _ time.Time) {
		_ = l.send(0, reset, nil)
		l.end()
	})
}

// Accept, Close and Addr implement net.Listener.
func (all *links) Accept() (net.Conn, error) {
	select {
	case conn := <-all.accepted:
		return conn, nil
	case <-all.done:
		return nil, net.ErrClosed
	}
}

func (all *links) Close() error {
	all.stopOnce.Do(func() { close(all.done) })
	return nil
}

func (all *links) Addr() net.Addr { return &net.UnixAddr{Net: "nats", Name: all.self} }
