//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"
)

var secret = rand.Text() + rand.Text()

// A device is a bare socket. It does less than the Go client, to spare the load's core.
type device struct{ socket *websocket.Conn }

// dial attaches a device of a user. The end of ctx closes it.
func (s *server) dial(ctx context.Context, user string) (*device, error) {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"sub": user, "exp": time.Now().Add(time.Hour).Unix(),
	}).SignedString([]byte(secret))
	if err != nil {
		return nil, err
	}
	socket, _, err := websocket.Dial(ctx, "ws://"+s.addr+"/v1/ws", nil) //nolint:bodyclose // Dial closes it
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.CloseNow() })
	d := &device{socket}
	if err := d.send(map[string]any{"type": "hello", "token": token}); err != nil {
		return nil, err
	}
	return d, d.until("synced", func(string, gjson.Result) {})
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
			return fmt.Errorf("the server sent %s", data)
		}
		if see(kind, event); kind == last {
			return nil
		}
	}
}
