package gateway_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/session"
)

func TestABadCommandGetsAnErrorAndLeavesTheSocketOpen(t *testing.T) {
	s := New(t, gateway.Config{}, nil)
	a := s.Dial("ann")
	for command, want := range map[string]string{
		`{`:                   "not valid JSON",
		`[]`:                  "expected a JSON object",
		`{"type":"dance"}`:    `unknown type "dance"`,
		`{"type":"hello"}`:    "not expected",
		"{\"type\":\"\xff\"}": "UTF-8",
		`{"type":"message.send","id":"7","text":5}`:                                       `"text" must be a string`,
		`{"type":"message.send","id":"7","text":" \n"}`:                                   "empty",
		`{"type":"message.send","id":"7","text":"a","context":[]}`:                        "must be a JSON object",
		`{"type":"message.send","id":"7","content":[{"type":"tool_result"}]}`:             "cannot hold",
		`{"type":"message.send","id":"7","content":[{"type":"image"}]}`:                   "a source is",
		`{"type":"approval.answer","id":"7","call":"c","decision":"allow"}`:               "not waiting",
		`{"type":"message.send","id":"7","context":` + strings.Repeat("[", 5000):          "nested",
		`{"type":"message.send","text":"a","id":"` + strings.Repeat("x", 257) + `"}`:      "the limit is 256",
		`{"type":"message.send","content":[{"type":"image","source":{"type":"stored"}}]}`: "a source is",
	} {
		a.Send(command)
		refusal := Await[*events.Error](a)
		contains(t, refusal.Message, want)
		equal(t, refusal.ID == "7", strings.Contains(command, `"7"`))
	}
	a.Turn("Still here")
	equal(t, a.Story(), "user: Still here | assistant: Okay. | completed")
}

func TestLongListsAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	a := New(t, gateway.Config{}, nil).Dial("ann")
	many := "[" + strings.Repeat("{},", 10_000) + "{}]"
	for _, fields := range []string{
		`"content":` + many, `"content":[],"Content":` + many, `"tools":` + many, `"events":` + many,
		`"content":[{"type":"text","text":"a","citations":` + many + `}]`, `"content":[{"source":{"content":` + many + `}}]`,
	} {
		a.Send(`{"type":"message.send",` + fields + `}`)
		contains(t, Await[*events.Error](a).Message, "lists over 10000")
	}
	a.Send(`{"type":"message.send","content":[{"type":"json","json":{"content":` + many + `}}]}`)
	equal(t, Await[*events.TurnDone](a).Status, events.StatusCompleted)
}

func TestAMessageOneByteOverTheLimitClosesWith1009(t *testing.T) {
	const limit = 1 << 20
	s := New(t, gateway.Config{Limits: session.Limits{MessageBytes: limit}}, nil)
	a := s.Dial("ann")
	text := strings.Repeat("x", limit-len(`{"type":"message.send","text":""}`))
	a.Turn(text)
	equal(t, s.Chat.Request(0).Last().Text() == text, true)
	a.Say(text + "x")
	equal(t, a.Closed(), events.CloseTooLarge)
}

func TestAFloodIsRefusedAndThenClosed(t *testing.T) {
	s := New(t, gateway.Config{Limits: session.Limits{CommandRate: 2}}, nil)
	a := s.Dial("ann")
	for range 100 {
		a.Send(&events.Ping{})
	}
	equal(t, a.Closed(), events.CloseOverLimit)
	equal(t, All[*events.Error](a)[0].Code, events.CodeOverLimit)
	s.Dial("bob").Turn("Hi")
}

func TestOnlyTheSlowDeviceIsClosed(t *testing.T) {
	s := New(t, gateway.Config{Limits: session.Limits{QueueBytes: 2 << 20}}, nil)
	slow, quick := s.Dial("ann"), s.Dial("ann")
	for i := range 800 { // 50 MiB
		title := fmt.Sprint(i)
		Must(s.Gateway().User("", "ann").PushCard(t.Context(), events.Card{ID: "big", Title: title, Message: strings.Repeat("x", 65_000)}))(t)
		equal(t, Await[*events.CardShown](quick).Title, title)
		if quick.Seen, quick.Raw = nil, nil; slow != nil && s.Metric("unirealtime_slow_clients_total") > 0 {
			equal(t, slow.Closed(), events.CloseTooSlow)
			slow = nil
		}
	}
	equal(t, s.Metric("unirealtime_slow_clients_total"), 1)
}

// idleProxy forwards one connection, and cuts it when the gateway has been silent for idle.
func idleProxy(t *testing.T, target string, idle time.Duration) string {
	listener := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close() })
	go func() {
		device, err := listener.Accept()
		if err != nil {
			return
		}
		defer device.Close()
		upstream, err := new(net.Dialer).DialContext(context.Background(), "tcp", strings.TrimPrefix(target, "http://"))
		if err != nil {
			return
		}
		defer upstream.Close()
		go func() { _, _ = io.Copy(upstream, device) }()
		for err == nil {
			_ = upstream.SetReadDeadline(time.Now().Add(idle))
			_, err = io.CopyN(device, upstream, 1)
		}
	}()
	return "http://" + listener.Addr().String()
}

func TestHeartbeatsKeepAQuietSocketOpenAndFindADeadOne(t *testing.T) {
	t.Parallel()
	s := New(t, gateway.Config{Limits: session.Limits{Heartbeat: when.Duration(400 * time.Millisecond)}},
		standin.Turns(script{standin.Sleep(3 * time.Second), standin.Text("At last.")}))
	s.Dial("bob") // never reads again, so it answers no ping
	s.URL = idleProxy(t, s.URL, 2*time.Second)
	equal(t, s.Dial("ann").Turn("Take your time").Status, events.StatusCompleted)
	equal(t, s.Metric("unirealtime_connections"), 1)
}

func TestASecondSocketOfANamedDeviceReplacesTheFirst(t *testing.T) {
	s := New(t, gateway.Config{Limits: session.Limits{Connections: 4}}, nil)
	tablet := events.Hello{Device: events.Device{ID: "tablet"}}
	first := s.Dial("ann", tablet)
	bound := events.Hello{Token: s.Token(gateway.Claims{User: "ann", Device: "tablet"})}
	tabs := []*Socket{s.Dial("ann", bound), s.Dial("ann", bound), s.Dial("ann", events.Hello{Session: "other", Device: tablet.Device})}
	s.Dial("ann", tablet)
	equal(t, first.Closed(), events.CloseReplaced)
	for _, tab := range tabs {
		tab.Sync()
		equal(t, tab.Ready.Device, "tablet")
	}
	tooMany := s.Open()
	tooMany.Send(&bound)
	equal(t, tooMany.Closed(), events.CloseOverLimit)
}

func TestASmallDeviceGetsOnlyWhatItAskedFor(t *testing.T) {
	long := strings.Repeat(`é"`, 1000)
	s := New(t, gateway.Config{}, standin.Turns(script{standin.Text(long)}))
	a := s.Dial("ann", events.Hello{Events: []string{"message.added", "turn.*"}, Device: events.Device{MaxMessageBytes: 300}})
	a.Turn("Hi")
	equal(t, len(All[*events.TextDelta](a)), 0)
	for _, raw := range a.Raw {
		equal(t, len(raw) <= 300, true)
	}
	reply := All[*events.MessageAdded](a)[1]
	equal(t, len(reply.Text) > 50 && strings.HasPrefix(long, reply.Text), true)
	contains(t, a.Facts()[2], `"truncated":true`)
}

func TestTheGatewayServesUnderTLSAndAPrefix(t *testing.T) {
	s := New(t, gateway.Config{}, standin.Turns(script{standin.Text(strings.Repeat("long ", 50_000))}))
	secure := httptest.NewTLSServer(http.StripPrefix("/assistant", s.Gateway()))
	defer secure.Close()
	a := s.Open()
	a.Drop()
	var err error
	a.Conn, _, err = websocket.Dial(t.Context(), secure.URL+"/assistant/v1/ws", &websocket.DialOptions{HTTPClient: secure.Client()}) //nolint:bodyclose // the library owns it
	equal(t, err, nil)
	a.Conn.SetReadLimit(-1)
	a.Send(&events.Hello{Token: s.Token(gateway.Claims{User: "ann"})})
	equal(t, a.Turn("Hi").Status, events.StatusCompleted)
	go s.Stop()
	equal(t, a.Closed(), events.CloseDraining)
}

func TestAFloodOfRequestsIsRefusedForThatUserAlone(t *testing.T) {
	s := New(t, gateway.Config{}, nil)
	status := func(token string) int {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), "GET", "/v1/me/sessions", nil)
		r.Header.Set("Authorization", "Bearer "+token)
		s.Gateway().ServeHTTP(w, r)
		return w.Code
	}
	ann := s.Token(gateway.Claims{User: "ann"})
	for n := 0; status(ann) != http.StatusTooManyRequests; n++ {
		equal(t, n < 20_000, true)
	}
	equal(t, status(s.Token(gateway.Claims{User: "bob"})), http.StatusOK)
}
