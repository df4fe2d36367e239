//go:build linux

package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os/exec"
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
	target                float64             // CPU, as a share of the relay's
	begin                 func(*reader) error // if set, what each user does first
	scrape                time.Duration       // if set, how often metrics are read
}

// tokens measures the main job: carrying streamed text from a model to devices.
func tokens(ctx context.Context, b *bench) error {
	node, err := b.vercel(ctx)
	if err != nil {
		return err
	}
	all := []contender{
		{name: "plain relay", peer: true},
		{name: "gateway"},
		{name: "Vercel AI SDK", peer: true, command: node},
		{name: "gateway, no merging", flags: []string{"--merge-window", "0"}},
	}
	contenders := all[:3]
	for _, load := range []tokenLoad{{sessions: 200, rate: 50, turns: 1, target: 0.45}, {sessions: 100, rate: 150, turns: 2, target: 0.3}} {
		m, err := b.inTurn(contenders, func(c contender) (figures, error) {
			load := load
			if c.command != nil { // One core does not carry the whole load on Node, and its compiler needs work to warm up.
				load.sessions /= 3
				load.begin = func(r *reader) error {
					return each(load.turns, 1, func(int) error { return r.turn(replyTokens, 0) })
				}
			}
			return load.measure(ctx, b, c)
		})
		if err != nil {
			return err
		}
		rows := [][]string{{"", "CPU/token", "of the relay's", "of Vercel's", "first token", "after the relay's", "text late, p99"}}
		for i, c := range contenders {
			ofRelay, ofVercel, after := m[i]["CPU µs"]/m[0]["CPU µs"], m[i]["CPU µs"]/m[2]["CPU µs"], m[i]["first ms"]-m[0]["first ms"]
			row := []string{
				c.name, m[i].show("CPU µs"), fmt.Sprintf("%.2fx", ofRelay), fmt.Sprintf("%.2fx", ofVercel),
				m[i].show("first ms"), fmt.Sprintf("%+.1f ms", after), m[i].show("late ms"),
			}
			if c.name == "gateway" {
				row[2], row[3] = b.atMost("%.2fx", ofRelay, load.target), b.atMost("%.2fx", ofVercel, 0.2)
				row[5], row[6] = b.atMost("%+.1f ms", after, 2), b.within(m[i], "late ms", 60)
			}
			rows = append(rows, row)
		}
		if err := printTable(fmt.Sprintf("%d sessions at %d tokens/s", load.sessions, load.rate), rows); err != nil {
			return err
		}
		contenders = all
	}
	return nil
}

// vercel installs the peer on Node, and returns its command.
func (b *bench) vercel(ctx context.Context) ([]string, error) {
	node, err := exec.LookPath("node")
	if err != nil {
		return nil, fmt.Errorf("the Vercel AI SDK needs Node 22 or later: %w", err)
	}
	install := exec.CommandContext(ctx, "npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund")
	install.Dir = "vercel"
	if out, err := install.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("installing the Vercel AI SDK: %w\n%s", err, out)
	}
	return []string{node, "vercel/relay.js"}, nil
}

// A reader is one user. The upstream runs in this process, so it can tell them when each token left.
type reader struct {
	*device
	name        string
	left        chan time.Time
	first, late []time.Duration
	other       func(kind string, event gjson.Result) // sees all but text
}

func (l tokenLoad) measure(ctx context.Context, b *bench, c contender) (measured figures, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	readers := map[string]*reader{}
	for i := range l.sessions {
		name := userName(i)
		readers[name] = &reader{name: name, left: make(chan time.Time, replyTokens), other: ignore}
	}
	interval := time.Second / time.Duration(l.rate)
	upstream := httptest.NewServer(model(func(r *standin.Request) standin.Script {
		if call, ok := obey(r); ok {
			return call
		}
		var name string
		var n int
		var interval time.Duration
		if _, err := fmt.Sscanf(r.Last().Text(), "%s wants %d every %d", &name, &n, &interval); err != nil || readers[name] == nil {
			return standin.Script{standin.Status(400, "not the benchmark's message")}
		}
		due := time.Now().Add(*think)
		return slices.Repeat(standin.Script{standin.Do(func() standin.Step {
			time.Sleep(time.Until(due))
			due = due.Add(interval)
			readers[name].left <- time.Now()
			return standin.Text(word)
		})}, n)
	}))
	defer upstream.Close()

	err = b.with(ctx, c, upstream.URL+"/v1", func(s *server) (err error) {
		for _, r := range readers {
			if r.device, err = s.dial(ctx, r.name); err == nil && l.begin != nil {
				err = l.begin(r)
			}
			if err != nil {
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
		talking, done := context.WithCancel(ctx)
		g.Go(func() error { defer done(); return converse(readers, l.turns, replyTokens, interval) })
		g.Go(func() error { return s.scrape(talking, l.scrape) })
		g.Go(func() error {
			name := fmt.Sprint("tokens-", l.rate, "-", c.name)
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
	spread := min(time.Duration(tokens)*interval, 2*time.Second)
	for _, r := range readers {
		r.first, r.late = nil, nil
		g.Go(func() error {
			time.Sleep(rand.N(spread))
			for range turns {
				if err := r.turn(tokens, interval); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return g.Wait()
}

func (r *reader) turn(tokens int, interval time.Duration) error {
	asked := time.Now()
	if err := r.send(map[string]any{
		"type": "message.send", "id": strconv.FormatInt(asked.UnixNano(), 36), "text": fmt.Sprintf("%s wants %d every %d", r.name, tokens, interval),
	}); err != nil {
		return err
	}
	var text strings.Builder
	err := r.until("turn.done", func(kind string, event gjson.Result) {
		if kind != "text.delta" {
			r.other(kind, event)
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
