package model

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// A socket reads a TCP connection with as few wake-ups as Linux allows. One goroutine reads at a time.
type socket struct {
	net.Conn
	raw     syscall.RawConn
	attempt func(fd uintptr) bool // bound once, so that a read allocates nothing
	hushed  bool

	buf   []byte // the read in progress
	n     int
	errno syscall.Errno
}

func newSocket(conn net.Conn) (*socket, error) {
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	s := &socket{Conn: conn, raw: raw}
	s.attempt = s.tryRead
	return s, nil
}

// hush stops small arrivals from waking the process, until a read has to wait.
// Go's poller wakes for each of them, even while nobody reads.
func (s *socket) hush() {
	if !s.hushed {
		_ = s.raw.Control(func(fd uintptr) { // if it is closed, the next read says so
			s.hushed = setLowWater(fd, 16<<10) == nil
		})
	}
}

func setLowWater(fd uintptr, bytes int) error {
	return syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes)
}

func (s *socket) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.buf = p
	err := s.raw.Read(s.attempt)
	s.buf = nil
	switch {
	case err != nil:
		return 0, err
	case s.errno != 0:
		return 0, os.NewSyscallError("read", s.errno)
	case s.n == 0:
		return 0, io.EOF
	}
	return s.n, nil
}

// tryRead reports false to wait for the poller. The call cannot block, so it is
// made raw: an ordinary one wakes the runtime's monitor thread, which costs more than the read.
func (s *socket) tryRead(fd uintptr) bool {
	n, _, errno := syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&s.buf[0])), uintptr(len(s.buf))) //nolint:gosec // as syscall.Read does
	s.n, s.errno = int(n), errno
	if errno == syscall.EAGAIN && s.hushed {
		s.hushed = false
		return setLowWater(fd, 1) != nil // which also signals what came meanwhile
	}
	return errno != syscall.EAGAIN
}
