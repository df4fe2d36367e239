//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/tidwall/gjson"
)

// progress measures one session's streaming beside its own job, which is silent or reports very fast.
func progress(ctx context.Context, b *bench) error {
	const silent, fast = "a silent job", "10,000 reports a second"
	m, err := b.inTurn([]contender{{name: silent}, {name: fast}}, func(c contender) (_ figures, err error) {
		data, err := os.MkdirTemp(b.dir, "data-")
		if err != nil {
			return nil, err
		}
		c.peer, c.command = true, append(b.program("embedded"), "--data", data)
		asked, made := map[string]int{fast: 10_000}[c.name], 0.0
		measured, err := tokenLoad{sessions: 1, rate: 1000, turns: 9, begin: func(r *reader) error {
			began := time.Now()
			r.other = func(kind string, event gjson.Result) {
				if kind == "job.updated" {
					made = event.Get("progress.done").Num / time.Since(began).Seconds()
				}
			}
			return r.say(fmt.Sprintf(`call report {"per_second": %d}`, asked), ignore)
		}}.measure(ctx, b, c)
		if err != nil {
			return nil, err
		}
		if made < 0.9*float64(asked) {
			return nil, fmt.Errorf("the job did not keep up: it reported %.0f times a second", made)
		}
		return measured, nil
	})
	if err != nil {
		return err
	}
	more := func(name string, target float64) string { return b.atMost("%+.1f ms", m[1][name]-m[0][name], target) }
	return printTable("A session that streams beside its job", [][]string{
		{"", "first token", "text late, p99", "CPU/token"},
		{silent, m[0].show("first ms"), m[0].show("late ms"), m[0].show("CPU µs")},
		{fast, m[1].show("first ms"), m[1].show("late ms"), m[1].show("CPU µs")},
		{"more", more("first ms", 1), more("late ms", 5)},
	})
}
