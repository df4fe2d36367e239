package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"sync"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/store"
)

// A Cluster is the other nodes, as a hub needs them. Each user is held by one node, which alone steps them.
type Cluster interface {
	// Self is this node's name, or empty while it cannot be sure of its lease. A name is never used again after that.
	Self() string
	Others() []string
	// Ask has another node's [Hub.Answer] take a request.
	Ask(ctx context.Context, node string, request []byte) ([]byte, error)
	// Announce has the other nodes' [Hub.Refresh] called, at most once.
	Announce(workspace string)
}

// Elsewhere is the error of [Hub.Attach] for a user whom another node holds.
type Elsewhere struct{ Node string }

func (e Elsewhere) Error() string { return "the user is held by node " + e.Node }

var (
	errNoLease = events.Errorf(events.CodeUnavailable, "this node has lost touch with the database: try again shortly")
	errNoReply = events.Errorf(events.CodeUnavailable, "the node that holds this user did not answer, so this may not have been done: try again shortly")
)

// held says whether the user is surely this node's.
func (u *user) held() bool {
	return u.hub.cfg.Cluster == nil || u.node != "" && u.node == u.hub.cfg.Cluster.Self()
}

// place takes the user for this node, unless another holds them.
func (u *user) place() error {
	h := u.hub
	if u.node != "" {
		u.node = ""
		u.drop(errNoLease)
	}
	self := h.cfg.Cluster.Self()
	if self == "" || u.writing != nil {
		return errNoLease
	}
	owner, err := h.store.Place(h.ctx, u.key, self)
	if err != nil {
		return h.storeError(err)
	}
	if owner != self {
		for _, w := range u.workers { // the new owner has ended their calls
			u.cancel(w)
		}
		return Elsewhere{owner}
	}
	u.node = self
	return nil
}

// Lapsed lets go of every user, as the node's lease has run out. Tools that are running
// go on, and their results count if the node gets their users back before another takes them.
func (h *Hub) Lapsed() {
	h.each(func(u *user) {
		u.node = ""
		if u.drop(errNoLease); len(u.workers) > 0 {
			u.retry()
		}
	})
}

// A question is a call of one of [User]'s methods, or asks for the node's "live" sessions or its count of "peers".
type question struct {
	Key       store.Key
	Method    string
	Arguments []json.RawMessage
}

type answer struct {
	Result json.RawMessage
	Error  *events.Error
}

// orRelay passes on a method's error, unless that says that the user is elsewhere.
// Then it has their node run the method with the same arguments, and decodes the result.
func (u User) orRelay(ctx context.Context, err error, method string, result any, arguments ...any) error {
	elsewhere, ok := errors.AsType[Elsewhere](err)
	if !ok {
		return err
	}
	if u.relayed || u.worker != nil {
		return errNoReply
	}
	q := question{Key: u.key, Method: method, Arguments: make([]json.RawMessage, len(arguments))}
	for i, argument := range arguments {
		if q.Arguments[i], err = events.JSON(argument); err != nil {
			return events.Errorf(events.CodeInvalid, "the request is not JSON: %v", err)
		}
	}
	u.hub.metrics.Relayed.Call.Inc()
	return u.hub.ask(ctx, elsewhere.Node, q, result)
}

func (h *Hub) ask(ctx context.Context, node string, q question, result any) error {
	request, _ := events.JSON(q)
	var a answer
	reply, err := h.cfg.Cluster.Ask(ctx, node, request)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err != nil || json.Unmarshal(reply, &a) != nil:
		return errNoReply
	case a.Error != nil:
		return a.Error
	case result != nil:
		return json.Unmarshal(a.Result, result)
	}
	return nil
}

// Answer takes another node's request, and returns the reply.
func (h *Hub) Answer(ctx context.Context, request []byte) []byte {
	var a answer
	result, err := h.answer(ctx, request)
	if err == nil {
		a.Result, err = events.JSON(result)
	}
	if err != nil {
		a.Error = Refusal(err, "")
	}
	reply, _ := events.JSON(a)
	return reply
}

func (h *Hub) answer(ctx context.Context, request []byte) (any, error) {
	var q question
	if err := json.Unmarshal(request, &q); err != nil {
		return nil, err
	}
	switch q.Method {
	case "live":
		return h.liveHere(q.Key.Workspace), nil
	case "peers":
		return h.peersHere(), nil
	}
	method := reflect.ValueOf(User{hub: h, key: q.Key, relayed: true}).MethodByName(q.Method)
	if !method.IsValid() || method.Type().NumIn() != 1+len(q.Arguments) {
		return nil, events.Errorf(events.CodeUnavailable, "the node that holds this user runs another version: try again once all are upgraded")
	}
	in := []reflect.Value{reflect.ValueOf(ctx)}
	for i, encoded := range q.Arguments {
		argument, decoder := reflect.New(method.Type().In(i+1)), json.NewDecoder(bytes.NewReader(encoded))
		decoder.UseNumber()
		if err := decoder.Decode(argument.Interface()); err != nil {
			return nil, err
		}
		in = append(in, argument.Elem())
	}
	out := method.Call(in)
	err, _ := out[len(out)-1].Interface().(error)
	return out[0].Interface(), err
}

// gather puts a question to every other node, and returns the answers that came.
func gather[T any](ctx context.Context, h *Hub, q question) ([]T, error) {
	if h.cfg.Cluster == nil {
		return nil, nil
	}
	nodes := h.cfg.Cluster.Others()
	answers, errs := make([]T, len(nodes)), make([]error, len(nodes))
	var group sync.WaitGroup
	for i, node := range nodes {
		group.Go(func() { errs[i] = h.ask(ctx, node, q, &answers[i]) })
	}
	group.Wait()
	return answers, errors.Join(errs...)
}
