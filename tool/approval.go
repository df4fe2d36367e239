package tool

import (
	"context"
	"time"

	"github.com/unirealtime/unirealtime/events"
)

// An Approver decides on a call whose arguments are valid. If it fails, the call does not run.
type Approver func(ctx context.Context, call *Call) (Verdict, error)

// A Verdict is an approver's answer. The zero value asks the user.
type Verdict struct {
	// Decision is events.Allow, events.Deny, or empty to ask.
	Decision events.Decision
	// Summary is shown with the question, or given to the model as the reason for a denial.
	Summary string
	// Options are the standing permissions that would cover this call. If the
	// user has already granted one, for this tool, the call runs without asking.
	Options []events.RememberOption
}

// Allow lets a call run.
func Allow() Verdict { return Verdict{Decision: events.Allow} }

// Deny refuses a call, and tells the model why.
func Deny(reason string) Verdict { return Verdict{Decision: events.Deny, Summary: reason} }

// Ask puts a call to the user.
func Ask(summary string, options ...events.RememberOption) Verdict {
	return Verdict{Summary: summary, Options: options}
}

// Policy makes an [Approver] from a function of a typed tool's arguments.
func Policy[A any](fn func(ctx context.Context, call *Call, args A) (Verdict, error)) Approver {
	return func(ctx context.Context, call *Call) (Verdict, error) {
		args, err := decode[A](call.Arguments)
		if err != nil {
			return Verdict{}, err
		}
		return fn(ctx, call, args)
	}
}

// Judge returns the tool's verdict on a call, before any grant is considered.
func (t *Tool) Judge(ctx context.Context, call *Call) (Verdict, error) {
	switch {
	case t.Approve != nil:
		return guard(call, func() (Verdict, error) { return t.Approve(ctx, call) })
	case t.AutoApprove:
		return Allow(), nil
	}
	return Verdict{}, nil
}

// A Grant is a remember option that a user chose.
type Grant struct {
	ID        string    `json:"id"`
	Tool      string    `json:"tool"`
	Option    string    `json:"option"`
	Label     string    `json:"label"`
	GrantedAt time.Time `json:"granted_at"`
}
