//go:build linux

package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/unirealtime/unirealtime/internal/standin"
)

var think = flag.Duration("think", 0, "tokens: how long the upstream waits before its first token")

const (
	word        = " word"
	replyTokens = 250
)

// A tokenLoad is many users, each reading one streamed reply after another.
type tokenLoad struct {
	sessions, rate, turns int
	target                float64 // CPU, as a share of the relay's
}

// tokens measures the main job: carrying streamed text from a model to devices.
func tokens(ctx context.Context, b *bench) error {
	contenders := []contender{
		{name: "plain relay", peer: true},
		{name: "gateway"},
		{name: "gateway, no merging", flags: []string{"--merge-window", "0"}},
	}
	for _, load := range []tokenLoad{{200, 50, 2, 0.5}, {100, 150, 6, 0.35}} {
		medians, err := b.inTurn(contenders, func(c contender) (figures, error) { return load.measure(ctx, b, c) })
		if err != nil {
			return err
		}
		rows := [][]string{{"", "CPU/token", "of the relay's", "first token", "after the relay's", "text late, p99"}}
		for i, m := range medians {
			share, after := m["CPU µs"]/medians[0]["CPU µs"], m["first ms"]-medians[0]["first ms"]
			row := []string{
				contenders[i].name, fmt.Sprintf("%.1f µs", m["CPU µs"]), fmt.Sprintf("%.2fx", share),
				fmt.Sprintf("%.1f ms", m["first ms"]), fmt.Sprintf("%+.1f ms", after), fmt.Sprintf("%.0f ms", m["late ms"]),
			}
			if contenders[i].name == "gateway" {
				row[2], row[4], row[5] = b.atMost("%.2fx", share, load.target), b.atMost("%+.1f ms", after, 2), b.atMost("%.0f ms", m["late ms"], 60)
			}
			rows = append(rows, row)
		}
		if err := printTable(fmt.Sprintf("%d sessions at %d tokens/s", load.sessions, load.rate), rows); err != nil {
			return err
		}
	}
	return nil
}

// A reader is one user. The upstream runs in this process, so it can tell them when each token left.
type reader struct {
	*device
	name        string
	left        chan time.Time
	first, late []time.Duration
}

func (l tokenLoad) measure(ctx context.Context, b *bench, c contender) (measured figures, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	readers := map[string]*reader{}
	for i := range l.sessions {
		name := "user" + strconv.Itoa(i)
		readers[name] = &reader{name: name, left: make(chan time.Time, replyTokens)}
	}
	interval := time.Second / time.Duration(l.rate)
	upstream := httptest.NewServer(standin.Handler(func(r *standin.Request) standin.Script {
		var name string
		var n int
		if _, err := fmt.Sscanf(r.Last().Text(), "%s wants %d", &name, &n); err != nil || readers[name] == nil {
			return standin.Script{standin.Status(400, "not the benchmark's message")}
		}
		due := time.Now().Add(*think)
		return slices.Repeat(standin.Script{standin.Do(func() standin.Step {
			time.Sleep(time.Until(due))
			due = due.Add(interval)
			readers[name].left <- time.Now()
			return standin.Text(word)
		})}, n)
	}, func(err error) { log.Print("the upstream refused a request: ", err) }))
	defer upstream.Close()

	err = b.with(ctx, c, upstream.URL+"/v1", func(s *server) (err error) {
		for _, r := range readers {
			if r.device, err = s.dial(ctx, r.name); err != nil {
				return err
			}
		}
		if err := converse(readers, 1, 25, interval); err != nil { // to warm up
			return err
		}
		before, err := s.cpu()
		if err != nil {
			return err
		}
		var g errgroup.Group
		g.Go(func() error { return converse(readers, l.turns, replyTokens, interval) })
		g.Go(func() error {
			name := fmt.Sprint("tokens-", l.rate, strings.Join(c.flags, "-"))
			return b.profile(s, name, time.Duration(l.turns*replyTokens)*interval)
		})
		if err := g.Wait(); err != nil {
			return err
		}
		after, err := s.cpu()
		var first, late []time.Duration
		for _, r := range readers {
			first, late = append(first, r.first...), append(late, r.late...)
		}
		measured = figures{
			"CPU µs":   (after - before).Seconds() * 1e6 / float64(len(late)),
			"first ms": milliseconds(quantile(first, 0.5)),
			"late ms":  milliseconds(quantile(late, 0.99)),
		}
		return err
	})
	return measured, err
}

// converse has each reader take its turns. They begin at random times, so that neither turns nor tokens come in step.
func converse(readers map[string]*reader, turns, tokens int, interval time.Duration) error {
	var g errgroup.Group
	spread := time.Duration(tokens) * interval
	for _, r := range readers {
		r.first, r.late = nil, nil
		g.Go(func() error {
			time.Sleep(rand.N(spread))
			for range turns {
				if err := r.turn(tokens); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return g.Wait()
}

func (r *reader) turn(tokens int) error {
	asked := time.Now()
	if err := r.send(map[string]any{
		"type": "message.send", "id": strconv.FormatInt(asked.UnixNano(), 36), "text": fmt.Sprintf("%s wants %d", r.name, tokens),
	}); err != nil {
		return err
	}
	var text strings.Builder
	err := r.until("turn.done", func(kind string, event gjson.Result) {
		if kind != "text.delta" {
			return
		}
		now, delta := time.Now(), event.Get("text").Str
		if text.Len() == 0 {
			r.first = append(r.first, now.Sub(asked))
		}
		text.WriteString(delta)
		for range min(len(delta)/len(word), len(r.left)) {
			r.late = append(r.late, now.Sub(<-r.left))
		}
	})
	if err == nil && text.String() != strings.Repeat(word, tokens) {
		return fmt.Errorf("%s got %d bytes of text that are not the %d tokens sent", r.name, text.Len(), tokens)
	}
	return err
}
