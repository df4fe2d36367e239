package events

import "fmt"

// A Code is the stable name of a kind of error. It is an error itself, so that
// errors.Is(err, events.CodeNotFound) works.
type Code string

// The codes of refused commands and API requests.
const (
	CodeInvalid      Code = "invalid"
	CodeUnauthorized Code = "unauthorized"
	CodeForbidden    Code = "forbidden"
	CodeNotFound     Code = "not_found"
	CodeConflict     Code = "conflict"
	CodeTooLarge     Code = "too_large"
	CodeOverLimit    Code = "over_limit"
	CodeUnavailable  Code = "unavailable" // the store refused a write, or the gateway is stopping: try again
	CodeInternal     Code = "internal"
)

// The codes of failed and incomplete turns.
const (
	CodeModelUnreachable Code = "model_unreachable"
	CodeModelRefused     Code = "model_refused" // the provider rejected the key, the model or the request
	CodeModelFailed      Code = "model_failed"
	CodeModelTimeout     Code = "model_timeout"
	CodeOutputLimit      Code = "output_limit"
	CodeContentFilter    Code = "content_filter"
	CodeRoundLimit       Code = "round_limit"
)

func (c Code) Error() string { return string(c) }

// An Error is a refusal, both as an event and as a Go error. Message names the cause and the cure.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	ID      string `json:"id,omitempty"` // of the refused command
}

// Errorf returns an *[Error].
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string   { return e.Message }
func (e *Error) Unwrap() error   { return e.Code }
func (*Error) EventType() string { return "error" }

// A CloseCode is a WebSocket close status that the gateway sends.
type CloseCode int

// The close codes. A client comes back after all but CloseInvalid and
// CloseReplaced; after CloseUnauthorized it needs a new token.
const (
	CloseDraining     CloseCode = 1001
	CloseTooLarge     CloseCode = 1009
	CloseRetry        CloseCode = 1013
	CloseInvalid      CloseCode = 4400
	CloseUnauthorized CloseCode = 4401
	CloseTooSlow      CloseCode = 4408
	CloseReplaced     CloseCode = 4409
	CloseOverLimit    CloseCode = 4429
)
