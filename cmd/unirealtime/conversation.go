package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
)

// offlineLimit is how long a script waits for a gateway that has gone. A person decides for themselves.
const offlineLimit = 30 * time.Second

// A conversation is the terminal client's state, owned by run.
//
// A person may type at any time. A script's lines are taken one at a time: when
// the reply to the last is over, or when that reply waits for an approval.
type conversation struct {
	conn        *client.Client
	screen      *screen
	interactive bool
	single      string // the only message to send, if there is one
	voice       voiceCall

	synced     bool          // at least once
	offline    time.Duration // since the last socket
	turn       string        // that is running
	cancelling bool
	request    request
	approvals  []*events.ApprovalRequested // the first has been asked
}

// A request is the last message sent, until its turn is over.
type request struct {
	message string
	added   bool
	turn    string
	calls   []string
}

func (c *conversation) run(ctx context.Context, lines <-chan line, interrupts <-chan os.Signal) (err error) {
	defer c.screen.endLine()
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	incoming := make(chan events.Event)
	workers.Go(func() {
		for e, err := range c.conn.Events(ctx) {
			if err != nil {
				fail(err)
				return
			}
			select {
			case incoming <- e:
			case <-ctx.Done():
			}
		}
	})
	if err = c.takeVoice(); err == nil && c.single != "" {
		err = c.send(c.single)
	}
	for err == nil {
		waiting := c.request.message != "" || c.voice.unheard || c.voice.awaitsSound()
		if (c.single != "" || c.voice.Speak != "") && !waiting {
			return nil
		}
		input := lines
		if !c.synced || !c.interactive && waiting && len(c.approvals) == 0 {
			input = nil
		}
		if c.interactive && c.synced && (!c.busy() || len(c.approvals) > 0) {
			c.screen.prompt()
		}
		select {
		case e := <-incoming:
			if _, synced := e.(*events.Synced); synced && !c.synced && c.voice.unheard {
				workers.Go(func() {
					if err := c.sayRecording(ctx); err != nil {
						fail(err)
					}
				})
			}
			if err = c.hear(e); err == nil {
				err = c.receive(e)
			}
		case l, ok := <-input:
			err = c.typed(l, ok)
		case <-interrupts:
			err = c.interrupt()
		case <-c.soundOverdue():
			err = errors.New("the reply's sound did not come")
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (c *conversation) busy() bool {
	return c.turn != "" || c.request.message != "" || c.screen.message != ""
}

func (c *conversation) interrupt() error {
	switch {
	case c.busy() && !c.cancelling:
		c.cancelling = true
		if !c.interactive && c.request.turn == "" { // the running turn is someone else's
			return errors.New("interrupted")
		}
		return c.conn.Send(&events.TurnCancel{Turn: c.turn})
	case c.interactive:
		return io.EOF
	}
	return errors.New("interrupted")
}

func (c *conversation) typed(l line, more bool) error {
	if l.err != nil {
		return l.err
	}
	if c.interactive && more {
		c.screen.entered()
	}
	if len(c.approvals) > 0 {
		answer := readAnswer(c.approvals[0], l.text)
		if answer == nil && !c.interactive {
			if more {
				return fmt.Errorf("%.40q does not answer the approval: give y, n or an option's number", l.text)
			}
			c.screen.note("approval", "there is no input left to answer with, so the answer is no")
			answer = readAnswer(c.approvals[0], "n")
		}
		if answer != nil {
			c.settle(answer.Call)
			return c.conn.Send(answer)
		}
	}
	switch {
	case !more, l.text == "/quit":
		return io.EOF
	case l.text == "/dismiss":
		for card := range c.screen.cards {
			if err := c.conn.Send(&card); err != nil {
				return err
			}
		}
	case l.text != "":
		return c.send(l.text)
	}
	return nil
}

func (c *conversation) send(text string) error {
	c.request, c.cancelling = request{message: rand.Text()}, false
	return c.conn.Send(&events.MessageSend{ID: c.request.message, Text: text, Queue: !c.interactive})
}

// readAnswer returns nil if text is no answer.
func readAnswer(a *events.ApprovalRequested, text string) *events.ApprovalAnswer {
	answer := &events.ApprovalAnswer{Call: a.Call, Decision: events.Allow}
	switch strings.ToLower(text) {
	case "y", "yes":
	case "n", "no":
		answer.Decision = events.Deny
	default:
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > len(a.Options) {
			return nil
		}
		answer.Remember = a.Options[n-1].ID
	}
	return answer
}

// settle forgets an approval, and asks the next one if its turn has come.
func (c *conversation) settle(call string) {
	i := slices.IndexFunc(c.approvals, func(a *events.ApprovalRequested) bool { return a.Call == call })
	if i < 0 {
		return
	}
	if c.approvals = slices.Delete(c.approvals, i, i+1); i == 0 && len(c.approvals) > 0 {
		c.screen.ask(c.approvals[0])
	}
}

func (c *conversation) receive(e events.Event) error {
	switch e := e.(type) {
	case *events.Ready:
		if c.interactive && !c.synced {
			c.screen.note("connected", fmt.Sprintf("%s in session %s, with model %s.\n"+
				"Ctrl-C stops a reply, /dismiss clears the cards, and Ctrl-D leaves.", e.User, e.Session, e.Model))
		}
		if c.offline > 0 {
			c.screen.note("online", "connected again")
		}
		c.offline, c.approvals = 0, nil
	case *events.Synced:
		c.synced = true
	case *client.Disconnected:
		if c.offline == 0 {
			c.screen.note("offline", "the connection was lost; trying again")
		}
		if c.offline += e.RetryIn; !c.interactive && c.offline > offlineLimit {
			return fmt.Errorf("the gateway has not come back: %w", e.Err)
		}
	case *events.ApprovalRequested:
		c.approve(e)
	case *events.ApprovalResolved:
		c.screen.show(e)
		c.settle(e.Call)
	default:
		// A script is not shown what was there before it came.
		if added, ok := e.(*events.MessageAdded); (c.interactive || c.synced) && (!ok || added.Message != c.request.message) {
			c.screen.show(e)
		}
		return c.follow(e)
	}
	return nil
}

func (c *conversation) approve(a *events.ApprovalRequested) {
	// A script's "y" was written for what its own message asks, and for nothing else.
	if a.Backend || !c.interactive && (a.Proposal || !slices.Contains(c.request.calls, a.Call)) {
		c.screen.note("approval", a.Tool+" waits for an answer from elsewhere")
		return
	}
	if c.approvals = append(c.approvals, a); len(c.approvals) == 1 {
		c.screen.ask(a)
	}
}

// follow tracks the running turn, and the request up to its end. A script stops at a request that fails.
func (c *conversation) follow(e events.Event) error {
	var failure error
	r := &c.request
	switch e := e.(type) {
	case *events.MessageAdded:
		r.added = r.added || e.Message == r.message
	case *events.TurnStarted:
		if c.turn = e.Turn; r.added && r.turn == "" {
			r.turn = e.Turn
		}
	case *events.CallRequested:
		if r.turn != "" {
			r.calls = append(r.calls, e.Call)
		}
	case *events.TurnDone:
		if c.turn, c.cancelling = "", false; e.Turn == r.turn {
			if *r = (request{}); e.Status != events.StatusCompleted {
				failure = fmt.Errorf("the turn ended as %s", e.Status)
			}
		}
	case *events.Error:
		if e.ID != "" && e.ID == r.message && e.Code != events.CodeUnavailable {
			*r, failure = request{}, errors.New("the message was refused")
		}
	}
	if c.interactive {
		return nil
	}
	return failure
}
