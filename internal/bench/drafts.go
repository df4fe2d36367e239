//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/internal/standin"
)

const (
	modelWait  = 400 * time.Millisecond // for each of a turn's two requests
	toolWait   = 400 * time.Millisecond
	draftAhead = 800 * time.Millisecond
	draftTurns = 3
)

// drafts measures the wait for the first word of a turn that needs a tool, with and without a draft.
func drafts(ctx context.Context, b *bench) error {
	mux := http.NewServeMux()
	mux.Handle("/v1/", standin.Handler(func(r *standin.Request) standin.Script {
		if r.Last().Role == "tool" {
			return standin.Script{standin.Sleep(modelWait), standin.Text(r.Last().Text())}
		}
		return standin.Script{standin.Sleep(modelWait), standin.Call("c1", "weather", "{}")}
	}, func(err error) { log.Print("the upstream refused a request: ", err) }))
	mux.HandleFunc("/weather", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(toolWait)
		_, _ = io.WriteString(w, "Sunny") // the device checks it
	})
	upstream := httptest.NewServer(mux)
	defer upstream.Close()
	config := filepath.Join(b.dir, "drafts.yaml")
	tools := "tools: [{name: weather, description: The weather., auto_approve: true, rollback_safe: true, webhook: %q}]"
	if err := os.WriteFile(config, fmt.Appendf(nil, tools, upstream.URL+"/weather"), 0o600); err != nil {
		return err
	}

	flags := []string{"--config", config}
	contenders := []contender{{name: "no draft", flags: flags}, {name: "draft", flags: flags}}
	medians, err := b.inTurn(contenders, func(c contender) (measured figures, err error) {
		err = b.with(ctx, c, upstream.URL+"/v1", func(s *server) error {
			d, err := s.dial(ctx, "user")
			if err != nil {
				return err
			}
			waits := make([]time.Duration, draftTurns)
			for i := range waits {
				if waits[i], err = d.firstWord(c.name == "draft"); err != nil {
					return err
				}
			}
			measured = figures{"first ms": milliseconds(quantile(waits, 0.5))}
			return nil
		})
		return measured, err
	})
	if err != nil {
		return err
	}
	without, with := medians[0]["first ms"], medians[1]["first ms"]
	return printTable(fmt.Sprintf("A %v model, a %v tool and a draft %v ahead", modelWait, toolWait, draftAhead), [][]string{
		{"", "first word", "of the wait without"},
		{"no draft", fmt.Sprintf("%.0f ms", without), "1.00x"},
		{"draft", fmt.Sprintf("%.0f ms", with), b.atMost("%.2fx", with/without, 0.5)},
	})
}

// firstWord takes a turn, and returns the time from its final message to its first text.
func (d *device) firstWord(draft bool) (wait time.Duration, err error) {
	const question = "How is the weather?"
	if draft {
		if err := d.send(map[string]any{"type": "message.draft", "text": question}); err != nil {
			return 0, err
		}
		time.Sleep(draftAhead)
	}
	asked, text := time.Now(), ""
	if err := d.send(map[string]any{"type": "message.send", "text": question}); err != nil {
		return 0, err
	}
	err = d.until("turn.done", func(kind string, event gjson.Result) {
		if kind == "text.delta" {
			if text += event.Get("text").Str; wait == 0 {
				wait = time.Since(asked)
			}
		}
	})
	if err == nil && text != "Sunny" {
		err = fmt.Errorf("the answer was %q, not the tool's result", text)
	}
	return wait, err
}
