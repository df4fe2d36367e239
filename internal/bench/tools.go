//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/internal/standin"
)

const (
	manyTools     = 500
	toolUsers     = 15 // each takes one turn
	roundsInTurn  = 10
	plainTurns    = 60
	toolArguments = `{"order":41,"reason":"It came broken."}`
	toolEntry     = `
  - name: tool%d
    description: Refund an order, in whole or in part, to the card that paid for it.
    auto_approve: true
    webhook: %s/tool
    parameters:
      type: object
      required: [order]
      properties:
        order: {type: integer, minimum: 1, description: The number on the receipt.}
        reason: {type: string, maxLength: 200, description: What the customer said.}
        speed: {type: string, enum: [usual, express], description: How soon it is paid.}`
)

// tools measures a tool round and a plain turn, with one tool in the config file and with many.
func tools(ctx context.Context, b *bench) error {
	t := &toolRun{arrived: make(chan time.Time, 1), rounds: make(chan time.Duration, toolUsers*roundsInTurn), schemas: make(chan string, 1)}
	upstream := httptest.NewServer(t.handler())
	defer upstream.Close()
	var contenders []contender
	for _, n := range []int{1, manyTools} {
		text, file := []byte("tools:"), filepath.Join(b.dir, fmt.Sprint("tools", n, ".yaml"))
		for i := range n {
			text = fmt.Appendf(text, toolEntry, i, upstream.URL)
		}
		if err := os.WriteFile(file, text, 0o600); err != nil {
			return err
		}
		contenders = append(contenders, contender{name: fmt.Sprint(n, " in the file"), flags: []string{"--config", file}})
	}
	m, err := b.inTurn(contenders, func(c contender) (measured figures, err error) {
		err = b.with(ctx, c, upstream.URL+"/v1", func(s *server) error {
			return b.profiled(s, "tools-"+c.name, 2*time.Second, func() error { measured, err = t.measure(ctx, s); return err })
		})
		return measured, err
	})
	if err != nil {
		return err
	}
	more := (m[1]["turn CPU µs"] - m[0]["turn CPU µs"]) / (m[1]["encoding µs"] - m[0]["encoding µs"])
	return printTable("Webhook tools", [][]string{
		{"", "tool round", "CPU for a plain turn", "encoding the tools once", "added CPU, of one encoding"},
		{contenders[0].name, b.within(m[0], "round ms", 3), m[0].show("turn CPU µs"), m[0].show("encoding µs")},
		{contenders[1].name, m[1].show("round ms"), m[1].show("turn CPU µs"), m[1].show("encoding µs"), b.atMost("%.2fx", more, 0.5)},
	})
}

// A toolRun is the model and the tools' backend. It serves one request at a time.
type toolRun struct {
	arrived chan time.Time // of the request in hand, before it is parsed
	rounds  chan time.Duration
	schemas chan string
}

func (t *toolRun) handler() http.Handler {
	called := make(chan time.Time, 1)
	answer := model(func(r *standin.Request) standin.Script {
		arrived, made := <-t.arrived, 0
		if r.Last().Text() == "schemas" {
			t.schemas <- gjson.GetBytes(r.Body, "tools").Raw
		}
		if r.Last().Role == "tool" {
			t.rounds <- arrived.Sub(<-called)
			made = strings.Count(string(r.Body), `"tool_call_id"`)
		} else if r.Last().Text() != "work" {
			made = roundsInTurn
		}
		if made == roundsInTurn {
			return standin.Script{standin.Text("Done.")}
		}
		called <- time.Now()
		return standin.Script{standin.Call(fmt.Sprint("call", made), "tool0", toolArguments)}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/tool" {
			_, _ = io.WriteString(w, "Refunded.") // call.done says whether it came
			return
		}
		if r.Method == http.MethodPost {
			t.arrived <- time.Now()
		}
		answer.ServeHTTP(w, r)
	})
}

func (t *toolRun) measure(ctx context.Context, s *server) (figures, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var d *device
	rounds := make([]time.Duration, 0, cap(t.rounds))
	for i := range toolUsers {
		var err error
		if d, err = s.dial(ctx, userName(i)); err != nil {
			return nil, err
		}
		if err := d.say("work", func(kind string, event gjson.Result) {
			if kind == "call.done" && event.Get("status").Str == "ok" {
				rounds = append(rounds, <-t.rounds)
			}
		}); err != nil {
			return nil, err
		}
	}
	if len(rounds) != cap(rounds) {
		return nil, fmt.Errorf("only %d of %d calls ended well", len(rounds), cap(rounds))
	}
	spent, err := s.spend(func() error {
		return each(plainTurns, 1, func(int) error { return d.say("hello", ignore) })
	})
	if err == nil {
		err = d.say("schemas", ignore)
	}
	if err != nil {
		return nil, err
	}
	// The cheapest way to encode them anew is to pass them through as raw JSON.
	schemas, encoding := json.RawMessage(<-t.schemas), make([]time.Duration, 11)
	for i := range encoding {
		began := time.Now()
		if _, err := json.Marshal(schemas); err != nil {
			return nil, err
		}
		encoding[i] = time.Since(began)
	}
	return figures{
		"round ms":    milliseconds(quantile(rounds, 0.5)),
		"turn CPU µs": 1e3 * milliseconds(spent) / plainTurns,
		"encoding µs": 1e3 * milliseconds(quantile(encoding, 0.5)),
	}, nil
}
