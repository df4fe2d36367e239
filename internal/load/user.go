package load

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
)

// A user has one device, and does one thing at a time.
type user struct {
	Seen
	cfg   Config
	name  string
	conn  *client.Client
	demo  bool // the model, which asks only for what was meant
	epoch string
	after int64
	said  string    // the last message's id
	asked time.Time // when that was sent; zero once its first text has come
	// pending holds the ids of the messages, turns, jobs, impulses and cards that have not come to their end.
	pending map[string]bool
}

func (u *user) dial(ctx context.Context) error {
	conn, err := client.Dial(ctx, client.Config{
		URL: u.cfg.URL, HTTPClient: u.cfg.HTTPClient, After: u.after, Epoch: u.epoch,
		Token: func(context.Context) (string, error) { return u.cfg.Token(u.name) },
	})
	if err != nil {
		return err
	}
	u.conn = conn
	if err = until[*events.Synced](ctx, u); err != nil {
		conn.Close()
	}
	return err
}

func (u *user) say(text string) error {
	id, err := u.conn.Say(text)
	u.pending[id], u.said, u.asked = true, id, time.Now()
	return err
}

// post calls one of the user's routes as an admin.
func (u *user) post(ctx context.Context, route string, body any) error {
	token, err := u.cfg.Token("load", "admin")
	if err != nil {
		return err
	}
	data, err := events.JSON(body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, u.cfg.URL+"/v1/users/"+u.name+route, bytes.NewReader(data))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Close = true
	resp, err := u.cfg.HTTPClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("the gateway answered %s", resp.Status)
	}
	return nil
}

// until reads up to the next E, or until a turn has ended and nothing is pending.
func until[E events.Event](ctx context.Context, u *user) error {
	for e, err := range u.conn.Events(ctx) {
		if err == nil {
			err = u.see(e)
		}
		_, found := e.(E)
		if _, done := e.(*events.TurnDone); err != nil || found || done && len(u.pending) == 0 {
			return err
		}
	}
	return nil
}

// settle reads until nothing is pending. One step can end a thing and begin the next, so a ping marks the step's end.
func (u *user) settle(ctx context.Context) error {
	for pinged := false; ; {
		if len(u.pending) == 0 && !pinged {
			if err := u.conn.Send(&events.Ping{}); err != nil {
				return err
			}
			pinged = true
		}
		e, err := u.conn.Next(ctx)
		if err == nil {
			err = u.see(e)
		}
		if _, pong := e.(*events.Pong); err != nil || pong && len(u.pending) == 0 {
			return err
		} else if pong {
			pinged = false
		}
	}
}

// see counts an event, and answers it as a person would.
func (u *user) see(e events.Event) error {
	if fact, ok := e.(events.Fact); ok {
		u.after = fact.Position().Seq
	}
	switch e := e.(type) {
	case *events.Ready:
		if u.epoch, u.demo = e.Epoch, e.Model == "demo"; !u.demo && !u.cfg.AnyModel {
			return ErrNotDemo
		}
		u.Counts["connections"]++
	case *client.Disconnected:
		return fmt.Errorf("the connection was lost: %v", e.Err) //nolint:errorlint // its close code is not a refusal to connect
	case *events.Error:
		if delete(u.pending, e.ID); e.Code != events.CodeNotFound { // that is an impulse which came without being asked for
			u.Counts["refusals "+string(e.Code)]++
		}
	case *events.MessageAdded:
		delete(u.pending, e.Message)
	case *events.TextDelta:
		if !u.asked.IsZero() && !u.pending[u.said] {
			u.FirstText, u.asked = append(u.FirstText, time.Since(u.asked)), time.Time{}
		}
	case *events.TurnStarted:
		u.pending["answer"] = true
	case *events.TurnDone:
		delete(u.pending, "answer")
		u.Counts["turns "+string(e.Status)]++
		u.Counts["tokens input"] += int(e.Usage.InputTokens)
		u.Counts["tokens output"] += int(e.Usage.OutputTokens)
	case *events.CallRequested:
		u.asked = time.Time{}
	case *events.CallDone:
		u.Counts["calls "+string(e.Status)]++
	case *events.ApprovalRequested:
		decision := events.Deny
		if u.demo && u.Counts["approvals allow"] <= 2*u.Counts["approvals deny"] {
			decision = events.Allow
		}
		return u.conn.Send(&events.ApprovalAnswer{Call: e.Call, Decision: decision})
	case *events.ApprovalResolved:
		u.Counts["approvals "+string(e.Decision)]++
	case *events.JobUpdated:
		if u.pending[e.Job] = true; e.Status != events.StatusRunning {
			delete(u.pending, e.Job)
			u.Counts["jobs "+string(e.Status)]++
		}
	case *events.ImpulseQueued:
		u.pending[e.Impulse] = true
		// In quiet hours it would wait otherwise.
		return u.conn.Send(&events.ImpulseDeliver{Impulse: e.Impulse})
	case *events.ImpulseSettled:
		delete(u.pending, e.Impulse)
		u.Counts["impulses "+string(e.Outcome)]++
	case *events.CardShown:
		u.Counts["cards shown"]++
		if !u.pending[e.Card] { // a job's card goes when the job does
			u.pending["card "+e.Card] = true
			return u.conn.Send(&events.CardDismiss{Card: e.Card})
		}
	case *events.CardDismissed:
		delete(u.pending, "card "+e.Card)
		u.Counts["cards dismissed"]++
	}
	return nil
}
