//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
)

var setUp = flag.Duration("set-up", 8*time.Second, "timers: the time from setting the first timer until it rings")

const (
	ringFor = 2 * time.Second
	settle  = 500 * time.Millisecond // starting up is not rest
	restFor = 3 * time.Second
)

// timers measures what many pending timers cost at rest, and how late more of them ring.
func timers(ctx context.Context, b *bench) error {
	upstream := obedient()
	defer upstream.Close()
	full, err := b.population(ctx, upstream.URL+"/v1")
	if err != nil {
		return err
	}
	ringing, next := max(*users/25, 1), 0
	m, err := b.inTurn([]contender{{name: "an empty store"}, full}, func(c contender) (figures, error) {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		measured := figures{}
		if c.data == "" {
			return measured, b.with(ctx, c, upstream.URL+"/v1", func(s *server) (err error) {
				time.Sleep(settle)
				measured["idle goroutines"], err = s.goroutines()
				return err
			})
		}
		first := next
		next = (next + ringing) % *users
		due := make([]time.Time, ringing)
		// A user stays loaded for a while after a turn, so one process sets the timers and the next rings them.
		if err := b.with(ctx, c, upstream.URL+"/v1", func(s *server) error {
			if err := s.rest(measured); err != nil {
				return err
			}
			return setTimers(ctx, s, first, due)
		}); err != nil {
			return nil, err
		}
		return measured, b.with(ctx, c, upstream.URL+"/v1", func(s *server) error {
			return b.profiled(s, "timers", time.Until(due[ringing-1]), func() error { return ring(ctx, s, first, due, measured) })
		})
	})
	if err != nil {
		return err
	}
	return printTable(fmt.Sprintf("%d pending timers of %d users, and %d that ring in %v", *users*sessionsEach, *users, ringing, ringFor), [][]string{
		{"at rest", "more than with none", "of a core, at rest", "alarm late, median", "p99"},
		{
			m[1].show("idle goroutines"), b.atMost("%+.0f", m[1]["idle goroutines"]-m[0]["idle goroutines"], 10),
			b.within(m[1], "rest %", 1), m[1].show("median ms"), b.within(m[1], "p99 ms", 100),
		},
	})
}

func (s *server) rest(measured figures) error {
	time.Sleep(settle)
	spent, err := s.spend(func() error { time.Sleep(restFor); return nil })
	if err == nil {
		measured["rest %"] = 100 * spent.Seconds() / restFor.Seconds()
		measured["idle goroutines"], err = s.goroutines()
	}
	return err
}

// setTimers gives each of some users a timer, and notes when those are due.
func setTimers(ctx context.Context, s *server, first int, due []time.Time) error {
	begin := time.Now().Add(*setUp)
	return each(len(due), 32, func(i int) error {
		d, err := s.attach(ctx, userName(first+i), map[string]any{"session": "alarms"}, ignore)
		if err != nil {
			return err
		}
		at := begin.Add(ringFor * time.Duration(i) / time.Duration(len(due)))
		job, err := d.setTimer(fmt.Sprint(time.Until(at).Milliseconds(), "ms"))
		due[i] = job.Get("due_at").Time()
		return err
	})
}

// ring waits for each user's alarm card, and for the turn that follows it.
func ring(ctx context.Context, s *server, first int, due []time.Time, measured figures) error {
	late := make([]time.Duration, len(due))
	err := each(len(due), len(due), func(i int) error {
		d, err := s.attach(ctx, userName(first+i), map[string]any{"session": "alarms"}, ignore)
		if err != nil {
			return err
		}
		// A user sleeps after a second, unless a deadline is within two.
		if time.Until(due[i]) < 3*time.Second {
			return errors.New("setting the timers took so long that their users would not sleep: raise -set-up")
		}
		err = d.until("turn.done", func(kind string, event gjson.Result) {
			if kind == "card.shown" && event.Get("alarm").Bool() {
				late[i] = time.Since(due[i])
			}
		})
		if err == nil && late[i] <= 0 {
			err = fmt.Errorf("an alarm was early or never came: %v", late[i])
		}
		return err
	})
	measured["median ms"], measured["p99 ms"] = milliseconds(quantile(late, 0.5)), milliseconds(quantile(late, 0.99))
	return err
}
