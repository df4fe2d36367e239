package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/unirealtime/unirealtime/events"
)

// A Tool is one that this device runs for its session.
type Tool struct {
	events.DeviceTool
	// Run gets arguments that are valid and approved, and returns a value to encode as JSON, or []events.Block.
	// Calls may overlap. It must return once ctx ends: the call was withdrawn, or its socket is lost.
	Run func(ctx context.Context, arguments json.RawMessage) (any, error)
}

// calls are those that one link has been assigned. The next link cannot answer them.
type calls struct {
	running sync.WaitGroup
	cancels sync.Map // by call id
}

func (c *Client) assign(ctx context.Context, l *link, call *events.CallAssigned) {
	wanted, cancel := context.WithCancel(ctx)
	l.calls.cancels.Store(call.Call, cancel)
	l.calls.running.Go(func() {
		defer l.calls.withdraw(call.Call)
		result := &events.CallResult{Call: call.Call}
		if err := c.runTool(wanted, call, result); err != nil {
			result.Error = cmp.Or(err.Error(), "the tool failed")
		}
		if wanted.Err() == nil {
			_ = l.send(ctx, result) // read reports a broken link
		}
	})
}

func (c *calls) withdraw(id string) {
	if cancel, ok := c.cancels.LoadAndDelete(id); ok {
		cancel.(context.CancelFunc)()
	}
}

func (c *Client) runTool(ctx context.Context, call *events.CallAssigned, result *events.CallResult) error {
	at := slices.IndexFunc(c.cfg.Tools, func(t Tool) bool { return t.Name == call.Tool })
	if at < 0 {
		return fmt.Errorf("this device has no tool %q", call.Tool)
	}
	value, err := c.cfg.Tools[at].Run(ctx, call.Arguments)
	if err != nil {
		return err
	}
	if blocks, ok := value.([]events.Block); ok {
		result.Content = blocks
		return nil
	}
	result.Result, err = events.JSON(value)
	return err
}
