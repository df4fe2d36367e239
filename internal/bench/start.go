//go:build linux

package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// start measures the time from starting the process until it is ready, after it was killed among turns.
func start(ctx context.Context, b *bench) error {
	const talking = 50
	upstream := obedient()
	defer upstream.Close()
	full, err := b.population(ctx, upstream.URL+"/v1")
	if err != nil {
		return err
	}
	empty := contender{name: "only those of the turns", data: b.dir + "/start"}
	full.name = fmt.Sprint(*users*sessionsEach, " more")
	contenders := []contender{empty, full}
	m, err := b.inTurn(contenders, func(c contender) (measured figures, err error) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		var talkers sync.WaitGroup
		if err := b.with(ctx, c, upstream.URL+"/v1", func(s *server) error {
			return each(talking, talking, func(i int) error {
				d, err := s.dial(ctx, fmt.Sprint("talker", i))
				if err == nil {
					err = each(10, 1, func(int) error { return d.say("Hello.", ignore) })
				}
				if err == nil {
					talkers.Go(func() {
						for d.say("Hello.", ignore) == nil { // until the kill
						}
					})
				}
				return err
			})
		}); err != nil {
			return nil, err
		}
		talkers.Wait()
		err = b.with(ctx, c, upstream.URL+"/v1", func(s *server) error {
			for _, err := s.inspect("/readyz"); err != nil; _, err = s.inspect("/readyz") {
				if ctx.Err() != nil {
					return err
				}
				time.Sleep(time.Millisecond)
			}
			ready := time.Since(s.started)
			_, err := s.dial(ctx, "talker0")
			measured = figures{"ready ms": milliseconds(ready), "attached ms": milliseconds(time.Since(s.started))}
			return err
		})
		return measured, err
	})
	if err != nil {
		return err
	}
	return printTable("Starting after kill -9", [][]string{
		{"stored sessions", "ready", "a device in sync"},
		{empty.name, m[0].show("ready ms"), m[0].show("attached ms")},
		{full.name, b.within(m[1], "ready ms", 300), m[1].show("attached ms")},
	})
}
