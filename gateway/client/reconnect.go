package client

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/unirealtime/unirealtime/events"
)

const (
	firstPause = 250 * time.Millisecond
	lastPause  = 15 * time.Second
	// A socket that lasted this long resets the pause. A gateway that accepts
	// sockets and then drops them is thus spared like one that is down.
	steady = 10 * time.Second
)

// Disconnected is the client's own event: a socket was lost, or a dial failed,
// and the client dials again after RetryIn.
type Disconnected struct {
	Err     error
	RetryIn time.Duration
}

// EventType implements [events.Event].
func (*Disconnected) EventType() string { return "client.disconnected" }

// A CloseError says that the gateway closed the socket, and why.
type CloseError struct {
	Code   events.CloseCode
	Reason string
}

func (e *CloseError) Error() string {
	return fmt.Sprintf("the gateway closed the connection (%d): %s", e.Code, e.Reason)
}

func closeCode(err error) events.CloseCode {
	if closed, ok := errors.AsType[*CloseError](err); ok {
		return closed.Code
	}
	return 0
}

// final reports whether dialling again is of no use. A socket that was refused
// at hello had a fresh token, and the same hello would only be refused again.
func final(err error, accepted bool) bool {
	switch closeCode(err) {
	case events.CloseInvalid, events.CloseReplaced:
		return true
	case events.CloseUnauthorized, events.CloseTooLarge:
		return !accepted
	default:
		return false
	}
}

// run serves one link after another, until the client ends.
func (c *Client) run(l *link) {
	defer close(c.done)
	defer close(c.events)
	var err error
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		if l != nil {
			began := time.Now()
			err = c.serve(l)
			if time.Since(began) >= steady {
				pause = firstPause
			}
		}
		if final(err, l != nil) {
			c.end(err)
		}
		wait := pause/2 + rand.N(pause/2)
		c.deliver(&Disconnected{Err: err, RetryIn: wait})
		select {
		case <-time.After(wait):
			l, err = c.connect(c.ctx)
		case <-c.ctx.Done():
			return
		}
	}
}

// deliver waits for the reader, so a slow one holds up the socket instead of filling memory.
func (c *Client) deliver(e events.Event) {
	if c.ctx.Err() != nil {
		return
	}
	select {
	case c.events <- e:
	case <-c.ctx.Done():
	}
}
