package soak

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/unirealtime/unirealtime/gateway"
	"github.com/unirealtime/unirealtime/internal/load"
)

const secret = "a secret for the soak, and for nothing else"

// A crowd sends users to a gateway. None comes twice.
type crowd struct {
	url   string
	users atomic.Int64
}

func token(user string, scopes ...string) (string, error) {
	return gateway.Sign([]byte(secret), gateway.Claims{User: user, Scopes: scopes, TTL: time.Hour})
}

// tidy users are those of `unirealtime load`, who see each thing through. Ten of them cover its ten scenes.
func (c *crowd) tidy(ctx context.Context) error {
	const users = 10
	c.users.Add(users)
	_, err := load.Run(ctx, load.Config{
		URL: c.url, HTTPClient: http.DefaultClient, Token: token, Users: users, Duration: min(*length, 4*time.Second), Pause: 3 * time.Second,
	})
	return err
}

// An exit is a way to leave in the middle of something. The socket is then dropped, with no close frame.
type exit struct {
	send, until string // a command, and the type of the event to wait for
	method      string // of an admin's request, if there is one
	route, body string
}

func say(text string) string { return fmt.Sprintf(`{"type":"message.send","text":%q}`, text) }

var exits = []exit{
	{send: say("Tell me about yourself"), until: "text.delta"},
	{send: say("Order a pizza"), until: "approval.requested", method: http.MethodDelete, route: "/sessions/default"},
	{send: say("Set a timer for 1 second"), until: "impulse.queued"},
	{send: say(`call run_backup {"duration": "1h"}`), until: "job.updated", method: http.MethodDelete},
	{send: `{"type":"message.draft","text":"Show me a card"}`},
	{send: say(`call run_backup {"duration": "1s"}`), until: "job.updated"},
	{send: say("call lamp"), until: "call.assigned"},
	{send: say("Order a pizza"), until: "approval.requested", method: http.MethodPost, route: "/sessions/default/cancel"},
	{method: http.MethodPost, route: "/cards", body: `{"html":"<p>{{ n }}</p>","html_values":{"n":1},"timeout":"2s"}`},
	{method: http.MethodPost, route: "/impulses", body: `{"instruction":"Say hello.","delivery":"next_turn"}`},
	{send: say("Set a timer for 2 hours"), until: "turn.done"},
}

// careless users take one exit each.
func (c *crowd) careless(ctx context.Context) error {
	for _, e := range exits {
		if err := c.leave(ctx, fmt.Sprint("careless-", c.users.Add(1)), e); err != nil {
			return fmt.Errorf("%+v: %w", e, err)
		}
		time.Sleep(300 * time.Millisecond) // the soak is light
	}
	return nil
}

func (c *crowd) leave(ctx context.Context, user string, e exit) error {
	own, err := token(user, "admin")
	if err != nil {
		return err
	}
	conn, _, err := websocket.Dial(ctx, c.url+"/v1/ws", nil) //nolint:bodyclose // the library owns it
	if err != nil {
		return err
	}
	defer conn.CloseNow() //nolint:errcheck // the gateway may have closed it first
	hello := fmt.Sprintf(`{"type":"hello","token":%q,"tools":[{"name":"lamp","description":"Light it.","auto_approve":true}]}`, own)
	if err = exchange(ctx, conn, hello, "synced"); err == nil && e.send != "" {
		err = exchange(ctx, conn, e.send, e.until)
	}
	if err == nil && e.method != "" {
		_, err = request(ctx, e.method, c.url+"/v1/users/"+user+e.route, own, e.body)
	}
	return err
}

// exchange sends a command, and reads up to an event of the type until, if that is given.
func exchange(ctx context.Context, conn *websocket.Conn, command, until string) error {
	if err := conn.Write(ctx, websocket.MessageText, []byte(command)); err != nil || until == "" {
		return err
	}
	for {
		_, event, err := conn.Read(ctx)
		if err != nil {
			return fmt.Errorf("waiting for %s: %w", until, err)
		}
		if bytes.Contains(event, []byte(`"type":"`+until+`"`)) {
			return nil
		}
	}
}
