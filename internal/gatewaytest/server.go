// Package gatewaytest runs a real gateway on loopback for tests, with a real
// store and the Chat Completions stand-in as its model, and dials it as a device does.
package gatewaytest

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/gateway"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/session/model/openai"
	"github.com/unirealtime/unirealtime/tool"
)

// Patience is how long a test waits for what should happen.
const Patience = 20 * time.Second

// A Server is a gateway that serves until the test ends. It keeps its URL across restarts.
type Server struct {
	URL    string
	Config gateway.Config // read again by Start
	Chat   *standin.Chat  // nil if the config brought a model

	t       testing.TB
	gateway atomic.Pointer[gateway.Gateway]
	log     lockedBuffer
}

// New starts a gateway. Unless cfg has a model, answer scripts the stand-in; nil answers "Okay.".
func New(t testing.TB, cfg gateway.Config, answer func(*standin.Request) standin.Script, tools ...*tool.Tool) *Server {
	t.Helper()
	s := &Server{t: t}
	if cfg.Model == nil {
		if answer == nil {
			answer = standin.Turns(standin.Script{standin.Text("Okay.")})
		}
		s.Chat = standin.NewChat(t, answer)
		cfg.Model = Must(openai.New(openai.Config{Name: "test", BaseURL: s.Chat.URL}))(t)
	}
	if cfg.Tools == nil {
		cfg.Tools = Must(tool.NewRegistry(tools...))(t)
	}
	if cfg.Data == "" {
		cfg.Data = t.TempDir()
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.Gateway().ServeHTTP(w, r) }))
	cfg.PublicURL, cfg.Logger = web.URL, slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s.URL, s.Config = web.URL, cfg
	t.Cleanup(web.Close)
	s.Start()
	t.Cleanup(func() {
		if s.Stop(); t.Failed() {
			t.Logf("the gateway's log:\n%s", s.Log())
		}
	})
	return s
}

// Must fails the test if a call returned an error.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Gateway is the one that is running now.
func (s *Server) Gateway() *gateway.Gateway { return s.gateway.Load() }

// Start starts a gateway on the same store, after Stop.
func (s *Server) Start() {
	s.t.Helper()
	s.gateway.Store(Must(gateway.New(context.Background(), s.Config))(s.t))
}

// Stop stops the gateway with no time for turns to finish, which leaves the store as a crash does.
func (s *Server) Stop() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if err := s.Gateway().Shutdown(ctx); err != nil {
		s.t.Error(err)
	}
}

// Restart is Stop and then Start.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.Start()
}

// Token signs claims.
func (s *Server) Token(c gateway.Claims) string {
	s.t.Helper()
	return Must(s.Gateway().Token(c))(s.t)
}

// A Response is an API's answer.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Request calls the API with a token, if it is not empty. A body is sent as it is if it is a string, and else as JSON.
func (s *Server) Request(token, method, path string, body any) Response {
	s.t.Helper()
	text, ok := body.(string)
	if !ok && body != nil {
		text = string(Must(json.Marshal(body))(s.t))
	}
	req := Must(http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(text)))(s.t)
	req.Close = true
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	return Response{resp.StatusCode, resp.Header, string(Must(io.ReadAll(resp.Body))(s.t))}
}

// Admin calls the API as the default workspace's admin, and fails the test unless the status is want.
func (s *Server) Admin(want int, method, path string, body any) string {
	s.t.Helper()
	resp := s.Request(s.Token(gateway.Claims{User: "backend", Scopes: []string{"admin"}}), method, path, body)
	if resp.Status != want {
		s.t.Fatalf("%s %s: %d %s, want %d", method, path, resp.Status, resp.Body, want)
	}
	return resp.Body
}

// Ops gets a path of the ops handler.
func (s *Server) Ops(path string) Response {
	w := httptest.NewRecorder()
	s.Gateway().Ops().ServeHTTP(w, httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, path, nil))
	return Response{w.Code, w.Header(), w.Body.String()}
}

// Metric returns the value of a series, named with its labels as /metrics spells them, or 0 if there is none.
func (s *Server) Metric(series string) float64 {
	_, rest, _ := strings.Cut(s.Ops("/metrics").Body, "\n"+series+" ")
	value, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseFloat(value, 64)
	return n
}

// Log is all that the gateway has logged.
func (s *Server) Log() string {
	s.log.Lock()
	defer s.log.Unlock()
	return s.log.buffer.String()
}

type lockedBuffer struct {
	sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.buffer.Write(p)
}

// Eventually waits for a state that no event announces.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Receive waits for a value from a channel.
func Receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(Patience):
		t.Fatal("gave up waiting on a channel")
	}
	return value
}
