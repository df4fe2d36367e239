package cluster

import "net"

const (
	chunk = 8 << 10 // far below NATS's limit on a message
	// A stream has at most window messages on their way, and gets credit for half of that at a time.
	window = 64
)

// A stream pumps between a link and one end of a pipe, whose other end is the connection that its user holds.
type stream struct {
	link    *link
	id      uint32
	pipe    net.Conn
	inbox   chan []byte   // nil for the end
	credits chan struct{} // each worth half a window
	gone    chan struct{}
}

// newStream needs the lock of the links.
func (l *link) newStream(id uint32) (*stream, net.Conn) {
	ours, theirs := net.Pipe()
	s := &stream{link: l, id: id, pipe: ours, inbox: make(chan []byte, window+1), credits: make(chan struct{}, 2), gone: make(chan struct{})}
	l.streams[id] = s
	return s, theirs
}

func (s *stream) start() {
	go s.pumpOut()
	go s.pumpIn()
}

func (s *stream) take(kind byte, payload []byte) bool {
	if kind == closed {
		payload = nil
	}
	select {
	case s.inbox <- payload:
		return true
	default:
		return false
	}
}

func (s *stream) credit() {
	select {
	case s.credits <- struct{}{}:
	default:
	}
}

// abort needs the lock of the links, and its caller removes the stream.
func (s *stream) abort() {
	close(s.gone)
	_ = s.pipe.Close()
}

func (s *stream) end() {
	s.link.all.mu.Lock()
	defer s.link.all.mu.Unlock()
	if s.link.streams[s.id] == s {
		delete(s.link.streams, s.id)
		s.abort()
	}
}

func (s *stream) pumpOut() {
	defer s.end()
	buffer := make([]byte, chunk)
	for room := window; ; room-- {
		n, err := s.pipe.Read(buffer)
		if err != nil {
			_ = s.link.send(s.id, closed, nil)
			return
		}
		if room == 0 {
			select {
			case <-s.credits:
				room = window / 2
			case <-s.gone:
				return
			}
		}
		if s.link.send(s.id, data, buffer[:n]) != nil {
			return
		}
	}
}

func (s *stream) pumpIn() {
	for taken := 1; ; taken++ {
		select {
		case payload := <-s.inbox:
			if payload == nil {
				s.end()
				return
			}
			_, _ = s.pipe.Write(payload) // if the user has closed, pumpOut ends the stream
			if taken%(window/2) == 0 {
				_ = s.link.send(s.id, credit, nil)
			}
		case <-s.gone:
			return
		}
	}
}
