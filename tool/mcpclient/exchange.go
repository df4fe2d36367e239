package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/tidwall/gjson"
)

const maxMessage = 16 << 20 // bytes

// An exchange is what a transport saw of one request. It travels in the
// request's context, and keeps two things that the SDK does not: every digit of
// the answer, and whether the request can have reached the server.
type exchange struct {
	mu sync.Mutex
	outcome
}

type outcome struct {
	// delivered counts the requests that the server may have acted on. A server that asks for input is sent several.
	delivered int
	result    gjson.Result
	refusal   gjson.Result // a JSON-RPC error
	status    int          // of an HTTP failure
	lost      bool         // the server does not know the session
	failure   error        // of the connection
}

type exchangeKey struct{}

func track(ctx context.Context) (context.Context, *exchange) {
	x := &exchange{}
	return context.WithValue(ctx, exchangeKey{}, x), x
}

// exchangeOf is nil for what the SDK sends by itself.
func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

func (x *exchange) note(change func(*outcome)) {
	if x != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		change(&x.outcome)
	}
}

func (x *exchange) seen() (o outcome) {
	x.note(func(now *outcome) { o = *now })
	return o
}

// begin forgets the answer to the round before.
func (o *outcome) begin() { *o = outcome{delivered: o.delivered} }

// hear takes note of a message, if it is an answer.
func (x *exchange) hear(message []byte) {
	if x == nil || !gjson.ValidBytes(message) {
		return
	}
	if result, refusal := gjson.GetBytes(message, "result"), gjson.GetBytes(message, "error"); result.IsObject() || refusal.Get("code").Exists() {
		x.note(func(o *outcome) { o.result, o.refusal = result, refusal })
	}
}

func (o outcome) code() int64 { return o.refusal.Get("code").Int() }

// cause says why there is no result. Unlike the SDK's errors, it holds no URL, session id or words of the server's.
func (o outcome) cause(ctx context.Context) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case o.status != 0:
		return fmt.Errorf("it answered %d %s", o.status, http.StatusText(o.status))
	case o.refusal.Exists():
		return fmt.Errorf("it answered with the error %d", o.code())
	case o.failure != nil:
		return o.failure
	case o.result.Exists():
		return errors.New("its answer does not follow a version of MCP that the gateway speaks")
	}
	return fmt.Errorf("the connection ended, or what came was not MCP or was over %d MiB", maxMessage>>20)
}
