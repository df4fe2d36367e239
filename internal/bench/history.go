//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/internal/standin"
)

const (
	historySamples = 7
	// The shorter session fills this budget too, so that both send the model as much.
	historyBudget = "8000"
)

var paragraph = strings.Repeat(word, 80)

// history measures attaching to a session, and starting a turn in it, by its length. Its user is not loaded.
func history(ctx context.Context, b *bench) error {
	upstream := httptest.NewServer(model(standin.Turns(standin.Script{standin.Text(paragraph)})))
	defer upstream.Close()
	var contenders []contender
	for _, messages := range []int{100, *users} {
		c := contender{name: fmt.Sprint(messages, " messages"), data: filepath.Join(b.dir, fmt.Sprint("history", len(contenders))), flags: []string{"--token-budget", historyBudget}}
		log.Print("storing ", c.name)
		hasty := c
		hasty.flags = append([]string{"--merge-window", "0"}, c.flags...) // or a reply's end could wait for a window
		if err := b.with(ctx, hasty, upstream.URL+"/v1", func(s *server) error { return talk(ctx, s, messages/2) }); err != nil {
			return err
		}
		if err := clone(ctx, c.data, 0, 1+b.rounds*historySamples); err != nil {
			return err
		}
		contenders = append(contenders, c)
	}
	used := map[string]int{} // each sample takes a user of its own
	m, err := b.inTurn(contenders, func(c contender) (measured figures, err error) {
		err = b.with(ctx, c, upstream.URL+"/v1", func(s *server) error {
			var attach, first []time.Duration
			for range historySamples {
				used[c.name]++
				began, facts := time.Now(), 0
				d, err := s.attach(ctx, userName(used[c.name]), map[string]any{}, func(string, gjson.Result) { facts++ })
				if attach = append(attach, time.Since(began)); err != nil || facts < 190 {
					return errors.Join(fmt.Errorf("attaching brought %d events, not about 200 facts", facts), err)
				}
				wait, err := d.firstText(paragraph)
				if first = append(first, wait); err != nil {
					return err
				}
			}
			measured = figures{"attach ms": milliseconds(quantile(attach, 0.5)), "first ms": milliseconds(quantile(first, 0.5))}
			return nil
		})
		return measured, err
	})
	if err != nil {
		return err
	}
	longer := func(name string) string { return b.atMost("%.2fx", m[1][name]/m[0][name], 2) }
	return printTable("A session, by its length", [][]string{
		{"", "attach", "first token"},
		{contenders[0].name, m[0].show("attach ms"), m[0].show("first ms")},
		{contenders[1].name, m[1].show("attach ms"), m[1].show("first ms")},
		{"of the shorter's", longer("attach ms"), longer("first ms")},
	})
}

// talk takes turns as the first user, on a new socket before each would reach its rate limit.
func talk(ctx context.Context, s *server, turns int) error {
	const onOneSocket = 150
	for ; turns > 0; turns -= onOneSocket {
		d, err := s.dial(ctx, userName(0))
		if err != nil {
			return err
		}
		if err := each(min(turns, onOneSocket), 1, func(int) error { return d.say(paragraph, ignore) }); err != nil {
			return err
		}
		d.close()
	}
	return nil
}
