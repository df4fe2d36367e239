//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
)

const missedFacts = 3

// resume has every user's device come back at once, to a gateway that has just started.
func resume(ctx context.Context, b *bench) error {
	upstream := obedient()
	defer upstream.Close()
	full, err := b.population(ctx, upstream.URL+"/v1")
	if err != nil {
		return err
	}
	m, err := b.inTurn([]contender{full}, func(c contender) (measured figures, err error) {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
		defer cancel()
		err = b.with(ctx, c, upstream.URL+"/v1", func(s *server) error {
			return b.profiled(s, "resume", 5*time.Second, func() error { measured, err = storm(ctx, s); return err })
		})
		return measured, err
	})
	if err != nil {
		return err
	}
	return printTable(fmt.Sprintf("%d devices reconnect together and resume", *users), [][]string{
		{"all in sync", "CPU each", "tried again", "refused for good"},
		{b.within(m[0], "last s", 10), m[0].show("CPU µs"), m[0].show("times"), b.within(m[0], "devices", 0)},
	})
}

func storm(ctx context.Context, s *server) (figures, error) {
	// The users are alike, so one tells the cursor of all.
	var ready gjson.Result
	if _, err := s.attach(ctx, userName(0), map[string]any{"session": "0"}, func(kind string, event gjson.Result) {
		if kind == "ready" {
			ready = event
		}
	}); err != nil {
		return nil, err
	}
	var retries, refused atomic.Int64
	began := time.Now()
	spent, err := s.spend(func() error {
		return each(*users, *users, func(i int) error {
			// It backs off as the clients do.
			for pause := 250 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 15*time.Second) {
				inSync, err := catchUp(ctx, s, userName(i), ready)
				switch refusal, _ := errors.AsType[*events.Error](err); {
				case err == nil && inSync:
					return nil
				case err == nil:
					return errors.New("a device did not get just the facts that it had missed, and its timers")
				case refusal != nil && refusal.Code != events.CodeOverLimit && refusal.Code != events.CodeUnavailable:
					refused.Add(1)
					return nil
				}
				retries.Add(1)
				time.Sleep(pause/2 + rand.N(pause/2))
			}
			return ctx.Err()
		})
	})
	return figures{
		"last s": time.Since(began).Seconds(), "CPU µs": 1e3 * milliseconds(spent) / float64(*users),
		"times": float64(retries.Load()), "devices": float64(refused.Load()),
	}, err
}

func catchUp(ctx context.Context, s *server, user string, ready gjson.Result) (inSync bool, err error) {
	last := ready.Get("seq").Int()
	at, jobs, ordered := last-missedFacts, 0, true
	hello := map[string]any{"session": "0", "epoch": ready.Get("epoch").Str, "after": at}
	_, err = s.attach(ctx, user, hello, func(kind string, event gjson.Result) {
		switch kind {
		case "job.updated":
			jobs++
		case "ready", "card.shown":
		default:
			if seq := event.Get("seq"); seq.Exists() {
				at++
				ordered = ordered && seq.Int() == at
			}
		}
	})
	return ordered && at == last && jobs == sessionsEach, err
}
