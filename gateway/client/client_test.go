package client_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/golang-jwt/jwt/v5"
	"go.uber.org/goleak"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A stage is a client, and a gateway whose part the test plays by hand.
type stage struct {
	*testing.T
	ctx     context.Context
	sockets chan *websocket.Conn
	client  *client.Client
	socket  *websocket.Conn
	hello   *events.Hello
}

func start(t *testing.T, cfg client.Config) *stage {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	t.Cleanup(cancel)
	s := &stage{T: t, ctx: ctx, sockets: make(chan *websocket.Conn, 8)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/mounted/v1/ws" {
			http.NotFound(w, r)
		} else if conn, err := websocket.Accept(w, r, nil); err == nil {
			s.sockets <- conn
		}
	}))
	t.Cleanup(server.Close)
	cfg.URL = server.URL + "/mounted/"
	if cfg.Token == nil {
		cfg.Token = client.StaticToken("opaque")
	}
	dialled := make(chan error)
	go func() {
		var err error
		s.client, err = client.Dial(ctx, cfg)
		dialled <- err
	}()
	s.accept(&events.Ready{Epoch: "e1", Seq: 4, First: 5})
	if err := <-dialled; err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = s.socket.CloseNow()
		s.client.Close()
	})
	return s
}

func (s *stage) accept(answer events.Event) {
	s.Helper()
	select {
	case s.socket = <-s.sockets:
	case <-s.ctx.Done():
		s.Fatal("the client did not dial")
	}
	s.hello = command[*events.Hello](s)
	s.send(answer)
}

func (s *stage) send(all ...events.Event) {
	for _, e := range all {
		data, _ := events.Marshal(e)
		_ = s.socket.Write(s.ctx, websocket.MessageText, data)
	}
}

func (s *stage) close(code events.CloseCode) { _ = s.socket.Close(websocket.StatusCode(code), "why") }

func (s *stage) say(id, text string) {
	if err := s.client.Send(&events.MessageSend{ID: id, Text: text}); err != nil {
		s.Fatal(err)
	}
}

// command is the very next command, which must be a C.
func command[C events.Command](s *stage) C {
	s.Helper()
	_, data, err := s.socket.Read(s.ctx)
	got, _ := events.UnmarshalCommand(data)
	c, ok := got.(C)
	if !ok {
		s.Fatalf("got %s, %v; want %T", data, err, c)
	}
	return c
}

// await skips to the next E.
func await[E events.Event](s *stage) (e E) {
	s.Helper()
	for got, err := range s.client.Events(s.ctx) {
		if e, ok := got.(E); ok {
			return e
		} else if err != nil {
			s.Fatalf("waiting for %T: %v", e, err)
		}
	}
	return e
}

func (s *stage) wantMessages(ids ...string) {
	s.Helper()
	for _, id := range ids {
		if got := command[*events.MessageSend](s); got.ID != id {
			s.Fatalf("got message %q, want %q", got.ID, id)
		}
	}
}

func TestResumesAndResendsOnlyWhatIsUnsettled(t *testing.T) {
	s := start(t, client.Config{Session: "kitchen", SkipHistory: true})
	if s.hello.History == nil || *s.hello.History {
		t.Error("the first hello asked for history")
	}
	ids := []string{"added", "lost", "queued", "repeated", "refused", "postponed"}
	for _, id := range ids {
		s.say(id, "hi")
	}
	s.wantMessages(ids...)
	s.send(&events.MessageAdded{Stamp: events.Stamp{Seq: 5}, Message: "added"},
		&events.MessageQueued{Message: "queued"}, &events.MessageRepeated{Message: "repeated"},
		&events.Error{Code: events.CodeInvalid, ID: "refused"}, &events.Error{Code: events.CodeUnavailable, ID: "postponed"})
	s.close(events.CloseDraining)
	await[*client.Disconnected](s)
	s.say("offline", "hi")
	s.accept(&events.Ready{Epoch: "e1", Seq: 5, First: 6})
	if h := s.hello; h.After != 5 || h.Epoch != "e1" || h.Session != "kitchen" || h.History != nil {
		t.Errorf("resumed with %+v", h)
	}
	s.wantMessages("lost", "postponed", "offline")
}

func TestResendsOnTheSameSocketAfterUnavailable(t *testing.T) {
	s := start(t, client.Config{})
	id, _ := s.client.Say("hi")
	s.wantMessages(id)
	s.send(&events.Error{Code: events.CodeUnavailable, ID: id})
	s.wantMessages(id)
}

func TestAResetMovesTheCursorBackAndPausesGrow(t *testing.T) {
	s := start(t, client.Config{})
	s.close(events.CloseRetry)
	first := await[*client.Disconnected](s)
	s.accept(&events.Ready{Epoch: "e2", Seq: 2, First: 1, Reset: true})
	s.close(events.CloseTooSlow)
	if second := await[*client.Disconnected](s); second.RetryIn <= first.RetryIn {
		t.Errorf("paused %v, then %v", first.RetryIn, second.RetryIn)
	}
	s.accept(&events.Ready{})
	if s.hello.After != 0 || s.hello.Epoch != "e2" {
		t.Errorf("resumed with %+v", s.hello)
	}
}

func TestSkipsUnknownEvents(t *testing.T) {
	s := start(t, client.Config{})
	await[*events.Ready](s)
	_ = s.socket.Write(s.ctx, websocket.MessageText, []byte(`{"type":"weather.changed"}`))
	s.send(&events.Pong{})
	if e, err := s.client.Next(s.ctx); err != nil || e.EventType() != "pong" {
		t.Errorf("got %v, %v", e, err)
	}
}

func (s *stage) wantEnd(code events.CloseCode, reason string) {
	s.Helper()
	var last error
	for _, last = range s.client.Events(s.ctx) {
		s.Log(last)
	}
	if closed, ok := errors.AsType[*client.CloseError](last); !ok || closed.Code != code || closed.Reason != reason {
		s.Fatalf("ended with %v", last)
	}
	if err := s.client.Send(&events.Ping{}); !errors.Is(err, last) {
		s.Errorf("Send = %v", err)
	}
}

func TestEndsWhenReplaced(t *testing.T) {
	s := start(t, client.Config{})
	s.close(events.CloseReplaced)
	s.wantEnd(events.CloseReplaced, "why")
}

func TestEndsWhenAFreshTokenIsRefusedToo(t *testing.T) {
	s := start(t, client.Config{})
	s.close(events.CloseUnauthorized)
	s.accept(&events.Error{Code: events.CodeUnauthorized, Message: "the token has expired"})
	s.close(events.CloseUnauthorized)
	s.wantEnd(events.CloseUnauthorized, "the token has expired")
}

func TestDropsOnlyTheMessageThatIsTooLarge(t *testing.T) {
	s := start(t, client.Config{})
	s.say("small", "hi")
	s.say("large", strings.Repeat("x", 9999))
	s.say("last", "hi")
	s.wantMessages("small", "large", "last")
	s.close(events.CloseTooLarge)
	if e := await[*events.Error](s); e.ID != "large" || e.Code != events.CodeTooLarge {
		t.Errorf("got %+v", e)
	}
	s.accept(&events.Ready{})
	s.wantMessages("small", "last")
}

func TestRefreshesTheTokenBeforeItExpires(t *testing.T) {
	var asked atomic.Int64
	s := start(t, client.Config{Token: func(context.Context) (string, error) {
		life := 2*time.Second + time.Duration(asked.Add(1)-1)*time.Hour
		return jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"exp": time.Now().Add(life).Unix()}).SignedString([]byte("key"))
	}})
	if got := command[*events.AuthRefresh](s); got.Token == "" || got.Token == s.hello.Token {
		t.Errorf("refreshed with %q", got.Token)
	}
}

func TestNoticesADeadLink(t *testing.T) {
	s := start(t, client.Config{Heartbeat: 50 * time.Millisecond}) // nobody reads the socket, so no ping is answered
	if lost := await[*client.Disconnected](s); !strings.Contains(lost.Err.Error(), "stopped answering") {
		t.Error(lost.Err)
	}
	_ = s.socket.CloseNow()
	s.accept(&events.Ready{})
}

func TestCloseWritesWhatIsQueued(t *testing.T) {
	s := start(t, client.Config{})
	_ = s.client.Send(&events.TurnCancel{})
	go s.client.Close()
	command[*events.TurnCancel](s)
	if _, _, err := s.socket.Read(s.ctx); websocket.CloseStatus(err) != websocket.StatusNormalClosure {
		t.Error(err)
	}
	if _, err := s.client.Say("late"); !errors.Is(err, client.ErrClosed) {
		t.Error(err)
	}
}
