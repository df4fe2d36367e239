//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/unirealtime/unirealtime/events"
)

var secret = rand.Text() + rand.Text()

// A device is a bare socket. It does less than the Go client, to spare the load's core.
type device struct{ socket *websocket.Conn }

func userName(i int) string { return fmt.Sprintf("user%06d", i) }

func sign(user, scope string) string {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"sub": user, "scope": scope, "exp": time.Now().Add(time.Hour).Unix(),
	}).SignedString([]byte(secret))
	if err != nil {
		panic(err) // HMAC takes any key
	}
	return token
}

// dial attaches a device of a user. The end of ctx closes it.
func (s *server) dial(ctx context.Context, user string) (*device, error) {
	return s.attach(ctx, user, map[string]any{}, ignore)
}

// attach is dial with more fields for the hello. It shows the greeting to see.
func (s *server) attach(ctx context.Context, user string, hello map[string]any, see func(string, gjson.Result)) (*device, error) {
	d, err := s.open(ctx, "/v1/ws", nil)
	if err != nil {
		return nil, err
	}
	hello["type"], hello["token"] = "hello", sign(user, "")
	if err = d.send(hello); err == nil {
		err = d.until("synced", see)
	}
	if err != nil {
		d.close()
	}
	return d, err
}

func (s *server) open(ctx context.Context, path string, client *http.Client) (*device, error) {
	socket, _, err := websocket.Dial(ctx, "ws://"+s.addr+path, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // Dial closes it
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(1 << 20)
	d := &device{socket}
	context.AfterFunc(ctx, d.close)
	return d, nil
}

func (d *device) close() { _ = d.socket.CloseNow() }

func ignore(string, gjson.Result) {}

// say takes a turn, and shows its events to see.
func (d *device) say(text string, see func(string, gjson.Result)) error {
	if err := d.send(map[string]any{"type": "message.send", "text": text}); err != nil {
		return err
	}
	return d.until("turn.done", see)
}

// firstText takes a turn, and returns the wait for its first text.
func (d *device) firstText(text string) (wait time.Duration, _ error) {
	asked := time.Now()
	err := d.say(text, func(kind string, _ gjson.Result) {
		if kind == "text.delta" && wait == 0 {
			wait = time.Since(asked)
		}
	})
	if err == nil && wait == 0 {
		err = errors.New("the turn had no text")
	}
	return wait, err
}

// each runs fn for 0 to n-1, some at a time.
func each(n, atOnce int, fn func(i int) error) error {
	g, failed := errgroup.WithContext(context.Background())
	g.SetLimit(atOnce)
	for i := 0; i < n && failed.Err() == nil; i++ {
		g.Go(func() error { return fn(i) })
	}
	return g.Wait()
}

func (d *device) send(command map[string]any) error {
	return wsjson.Write(context.Background(), d.socket, command)
}

// until shows each event to see, up to one of the last type. An error event is an error.
func (d *device) until(last string, see func(kind string, event gjson.Result)) error {
	for {
		_, data, err := d.socket.Read(context.Background())
		if err != nil {
			return err
		}
		event := gjson.ParseBytes(data)
		kind := event.Get("type").Str
		if kind == "error" || kind == "turn.done" && event.Get("error").Exists() {
			return events.Errorf(events.Code(event.Get("code").Str), "the server sent %s", data)
		}
		if see(kind, event); kind == last {
			return nil
		}
	}
}
