package gateway_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/unirealtime/unirealtime/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("\n got %v\nwant %v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in %.2000s", part, text)
		}
	}
}

// A probe is a tool whose calls wait to be released.
type probe struct {
	*tool.Tool
	started   chan *tool.Call
	release   chan tool.Result
	cancelled chan struct{}
	runs      atomic.Int32
}

func newProbe(d tool.Descriptor) *probe {
	p := &probe{started: make(chan *tool.Call, 16), release: make(chan tool.Result, 16), cancelled: make(chan struct{}, 16)}
	p.Tool = tool.Dynamic(d, func(ctx context.Context, call *tool.Call) (tool.Result, error) {
		p.runs.Add(1)
		p.started <- call
		select {
		case result := <-p.release:
			return result, nil
		case <-ctx.Done():
			p.cancelled <- struct{}{}
			return tool.Result{}, ctx.Err()
		}
	})
	return p
}

func constant(name string, result tool.Result) *tool.Tool {
	return tool.Dynamic(tool.Descriptor{Name: name, AutoApprove: true}, func(context.Context, *tool.Call) (tool.Result, error) { return result, nil })
}
