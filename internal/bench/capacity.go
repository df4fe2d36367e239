//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/unirealtime/unirealtime/internal/standin"
)

const (
	rampInterval = time.Second / 50 // between a session's tokens
	rampWindow   = 500 * time.Millisecond
	rampStep     = 40 // sessions that join in a window
	rampMost     = 2000
)

// capacity adds streaming sessions to a server until its text is late.
func capacity(ctx context.Context, b *bench) error {
	contenders := []contender{{name: "plain relay", peer: true}, {name: "gateway"}}
	m, err := b.inTurn(contenders, func(c contender) (measured figures, err error) {
		r := &ramp{}
		upstream := httptest.NewServer(model(r.answer))
		defer upstream.Close()
		err = b.with(ctx, c, upstream.URL+"/v1", func(s *server) error { measured, err = r.climb(ctx, s); return err })
		return measured, err
	})
	if err != nil {
		return err
	}
	rows := [][]string{{"", "on time", "server's core then", "load's core then", "of the relay's"}}
	for i, c := range contenders {
		rows = append(rows, []string{c.name, m[i].show("sessions"), m[i].show("server %"), m[i].show("load %")})
	}
	rows[2] = append(rows[2], b.atLeast("%.2fx", m[1]["sessions"]/m[0]["sessions"], 2))
	return printTable("Sessions at 50 tokens/s, with text under 100 ms late at p99", rows)
}

// A ramp times each token from when it was due, so that a load which falls behind cannot flatter the server.
type ramp struct {
	mu   sync.Mutex
	late []time.Duration // in this window
}

// answer streams a reply from the time that the message names.
func (*ramp) answer(r *standin.Request) standin.Script {
	asked, err := strconv.ParseInt(r.Last().Text(), 10, 64)
	if err != nil {
		return standin.Script{standin.Status(400, "not the benchmark's message")}
	}
	due := time.Unix(0, asked)
	return slices.Repeat(standin.Script{standin.Do(func() standin.Step {
		time.Sleep(time.Until(due))
		due = due.Add(rampInterval)
		return standin.Text(word)
	})}, replyTokens)
}

// read takes turns until the socket closes.
func (r *ramp) read(d *device) error {
	for {
		due, got := time.Now(), 0
		if err := d.say(strconv.FormatInt(due.UnixNano(), 10), func(kind string, event gjson.Result) {
			if kind != "text.delta" {
				return
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			for range len(event.Get("text").Str) / len(word) {
				r.late = append(r.late, time.Since(due))
				due, got = due.Add(rampInterval), got+1
			}
		}); err != nil {
			return err
		}
		if got != replyTokens {
			return fmt.Errorf("a reply had %d of its %d tokens", got, replyTokens)
		}
	}
}

// onTime judges the window that has ended.
func (r *ramp) onTime() bool {
	r.mu.Lock()
	late := r.late
	r.late = nil
	r.mu.Unlock()
	return len(late) > 0 && quantile(late, 0.99) < 100*time.Millisecond
}

// climb returns the figures of the last window that was on time, before three in a row that were not.
func (r *ramp) climb(ctx context.Context, s *server) (best figures, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	g, ctx := errgroup.WithContext(ctx)
	defer func() { cancel(); _ = g.Wait() }()
	best = figures{"sessions": 0}
	for sessions, bad := 0, 0; sessions < rampMost && bad < 3; sessions += rampStep {
		began := time.Now()
		loadBefore, noLoad := cpuOf(os.Getpid())
		spent, err := s.spend(func() error {
			for i := range rampStep {
				g.Go(func() error {
					d, err := s.dial(ctx, userName(sessions+i))
					if err != nil {
						return err
					}
					return r.read(d)
				})
				time.Sleep(time.Until(began.Add(rampWindow * time.Duration(i+1) / rampStep)))
			}
			return context.Cause(ctx)
		})
		load, noLoadAfter := cpuOf(os.Getpid())
		if err := errors.Join(err, noLoad, noLoadAfter); err != nil {
			return nil, err
		}
		took := time.Since(began).Seconds()
		if bad++; r.onTime() {
			bad, best = 0, figures{
				"sessions": float64(sessions + rampStep/2),
				"server %": 100 * spent.Seconds() / took, "load %": 100 * (load - loadBefore).Seconds() / took,
			}
		}
	}
	return best, nil
}
