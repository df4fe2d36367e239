package events

import (
	"encoding/json"

	"github.com/unirealtime/unirealtime/events/when"
)

// A DeviceTool is a tool that a device declares in its [Hello], and runs itself. The fields are those of a tool's descriptor.
type DeviceTool struct {
	Name            string          `json:"name"`
	Title           string          `json:"title,omitempty"`
	Description     string          `json:"description,omitempty"`
	Parameters      json.RawMessage `json:"parameters,omitempty"`
	Scope           string          `json:"scope,omitempty" jsonschema:"enum=read,enum=write,enum=propose"`
	AutoApprove     bool            `json:"auto_approve,omitempty"`
	ConcurrencySafe bool            `json:"concurrency_safe,omitempty"`
	RollbackSafe    bool            `json:"rollback_safe,omitempty"`
	Timeout         when.Duration   `json:"timeout,omitempty"`
}

// CallAssigned has a device run one of its tools, with arguments that are valid and approved. It answers with [CallResult].
type CallAssigned struct {
	Call      string          `json:"call"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

// CallWithdrawn tells a device that a call was cancelled or has timed out, and that its result is no longer wanted.
type CallWithdrawn struct {
	Call string `json:"call"`
}

// CallResult answers [CallAssigned] with any JSON as Result, with blocks as Content, or with an Error.
type CallResult struct {
	Call    string          `json:"call"`
	Result  json.RawMessage `json:"result,omitempty"`
	Content []Block         `json:"content,omitempty"`
	Error   string          `json:"error,omitempty"`
}

func (*CallAssigned) EventType() string  { return "call.assigned" }
func (*CallWithdrawn) EventType() string { return "call.withdrawn" }
func (*CallResult) CommandType() string  { return "call.result" }
