// Package tooltest runs a tool in a test as the gateway would, with no gateway:
// it checks the arguments, asks the approval function, runs the handler, and records what that did.
package tooltest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
)

// A User is the person for whom tools run. Their cards and timers last from one
// call to the next. The zero value is ready, and allows every call that asks.
// Set the fields between calls; the methods are safe for concurrent use.
type User struct {
	// Caller is what the handler learns. An empty workspace, user, session, device or time zone is filled in.
	Caller   events.Caller
	Provider string
	// Refuses denies each call that asks for approval.
	Refuses bool
	// Resumed is given to the handler as its last checkpoint.
	Resumed json.RawMessage

	state state
}

// An Outcome is all that one call did.
type Outcome struct {
	// Result is what the model gets, also when the call was refused.
	tool.Result
	// Status is ok, error, denied or unknown.
	Status events.Status
	// Err is the cause of a status of error or unknown, unless the handler returned a failed result.
	Err error
	// ID is the call's, and so its timer's.
	ID string
	// Arguments is what passed the check, with defaults filled in.
	Arguments json.RawMessage
	Verdict   tool.Verdict
	// Asked says that the call needed someone's approval, and Ran that the handler ran.
	Asked, Ran bool
	// Detached says that the call became a job.
	Detached bool
	// Cards are those pushed, updated or reported, in order.
	Cards       []events.Card
	Impulses    []events.Impulse
	Progress    []json.RawMessage
	Checkpoints []json.RawMessage
}

// Text returns the result's text and JSON, joined.
func (o *Outcome) Text() (text string) {
	for _, b := range o.Content {
		if text += b.Text; b.Type == events.BlockJSON {
			text += string(b.JSON)
		}
	}
	return text
}

// Run is [User.Run] for a new user.
func Run(ctx context.Context, t *tool.Tool, arguments any) *Outcome {
	return new(User).Run(ctx, t, arguments)
}

// Run calls a tool, and returns when its handler does, even if that detached.
// Arguments are JSON in a string or bytes, or a value to be encoded.
// The tool's time-out ends the handler's context.
func (u *User) Run(ctx context.Context, t *tool.Tool, arguments any) *Outcome {
	o := &Outcome{ID: u.state.newID("call")}
	call, err := u.prepare(t, o.ID, arguments)
	if err != nil {
		return o.fail(err)
	}
	o.Arguments = call.Arguments
	if o.Verdict, err = t.Judge(ctx, call); err != nil {
		return o.fail(fmt.Errorf("the approval check failed: %w", err))
	}
	allowed := o.Verdict.Decision == events.Allow
	o.Asked = o.Verdict.Decision == "" || allowed && t.Scope == tool.Propose
	if o.Asked && u.Refuses || !o.Asked && !allowed {
		o.Status, o.Result = events.StatusDenied, tool.Errorf("The call is not allowed. %s", o.Verdict.Summary)
		return o
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	h := &host{state: &u.state, outcome: o, call: call, tool: t, cancel: cancel}
	call.Host, o.Ran = h, true
	h.start()
	result, err := t.Run(ctx, call)
	h.end(result, err)
	return o
}

func (u *User) prepare(t *tool.Tool, id string, arguments any) (call *tool.Call, err error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	if !t.Permits(u.Caller.Scopes) {
		return nil, fmt.Errorf("tool %q is hidden from a token with the scopes %q", t.Name, u.Caller.Scopes)
	}
	var data []byte
	switch arguments := arguments.(type) {
	case string:
		data = []byte(arguments)
	case []byte:
		data = arguments
	default:
		if data, err = events.JSON(arguments); err != nil {
			return nil, err
		}
	}
	c := u.Caller
	c.Workspace, c.User, c.Session = cmp.Or(c.Workspace, "default"), cmp.Or(c.User, "user"), cmp.Or(c.Session, "main")
	c.Device, c.Timezone = cmp.Or(c.Device, "device"), cmp.Or(c.Timezone, time.UTC.String())
	call = &tool.Call{ID: id, Tool: t.Name, Caller: c, Provider: cmp.Or(u.Provider, "test"), Resumed: u.Resumed, Logger: slog.Default()}
	call.Arguments, err = t.Check(data)
	return call, err
}

func (o *Outcome) fail(err error) *Outcome {
	o.Status, o.Result, o.Err = events.StatusError, tool.Errorf("%v", err), err
	return o
}
