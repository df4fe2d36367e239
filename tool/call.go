package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/unirealtime/unirealtime/events"
)

// A Call is one use of a tool: who asks, with what, and the way back to their devices.
type Call struct {
	// ID is unique for the user, and stays the same if the call is repeated
	// or becomes a job. Use it as an idempotency key.
	ID   string
	Tool string
	// Arguments is a valid JSON object, with the schema's defaults filled in.
	Arguments json.RawMessage
	events.Caller
	// Provider is the calling model's provider, such as "openai", or "mcp" for an MCP host.
	Provider string
	// Resumed is the job's last checkpoint, if it is running again after a restart.
	Resumed json.RawMessage
	// Logger carries the call's ids.
	Logger *slog.Logger
	// Host is nil in an approval function, which may not act.
	Host
}

// A Host is what a call can do to its user's state. Each method but Report
// returns once the change is stored, and fails once the call has ended.
type Host interface {
	// PushCard shows a card, in the calling session unless it says otherwise, and returns its id.
	PushCard(events.Card) (string, error)
	// UpdateCard replaces a card that is still live. It does not bring back a dismissed one.
	UpdateCard(events.Card) error
	DismissCard(id string) error
	// SendImpulse queues an impulse, for the calling session unless it says otherwise, and returns its id.
	SendImpulse(events.Impulse) (string, error)

	// Detach answers the call now, and lets the handler go on as a job. Its result will come as an impulse.
	Detach() error
	// Report sets the job's progress, and its card if not nil. It is cheap: fast
	// reports are merged. The card updates in place, and leaves with the job.
	Report(progress any, card *events.Card) error
	// Checkpoint detaches the call and stores state. After a restart the handler runs again, with state in Resumed.
	Checkpoint(state any) error

	// Keep stores v as JSON with the calling session, under a key that all tools share.
	// Recall reads it back, and leaves v alone if nothing is kept.
	Keep(key string, v any) error
	Recall(key string, v any) error

	// Callback returns the URL at which something outside reports on this call, and a token for that alone. See [Result.Await].
	Callback() (url, token string)

	// Jobs lists the user's running jobs and timers, oldest first.
	Jobs() ([]events.JobUpdated, error)
	CancelJob(id string) error
	// ChangeTimer has change edit a pending timer. It may be called more than once.
	ChangeTimer(id string, change func(*events.Timer) error) error
}

// ErrOutcomeUnknown, wrapped in a handler's error, says that the work may or
// may not have been done, as when a connection breaks after the request left.
// The call ends as "unknown" rather than "error".
var ErrOutcomeUnknown = errors.New("the outcome is unknown")

// Run runs the handler on arguments that came from [Tool.Check]. An error or a
// panic is also worded in the result, and a huge result is cut.
func (t *Tool) Run(ctx context.Context, call *Call) (Result, error) {
	result, err := guard(call, func() (Result, error) { return t.handler(ctx, call) })
	if err != nil {
		result = Errorf("%v", err)
	}
	return result.Bounded(), err
}

// guard turns a panic into an error. The panic's value may hold anything, so only its type and place are logged.
func guard[T any](call *Call, fn func() (T, error)) (value T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			cmp.Or(call.Logger, slog.Default()).Error("a tool panicked", "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			err = errors.New("the tool panicked, which is a bug in the tool; it may have done part of its work")
		}
	}()
	return fn()
}
