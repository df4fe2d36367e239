package store_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/internal/store"
	"github.com/unirealtime/unirealtime/internal/store/storetest"
)

func eachStore(b *testing.B, bench func(*testing.B, *store.Store)) {
	b.Run("sqlite", func(b *testing.B) { bench(b, open(b, store.Config{Dir: b.TempDir()})) })
	b.Run("postgres", func(b *testing.B) { bench(b, open(b, store.Config{URL: storetest.Postgres(b)})) })
}

// An operation is one step from each of the users at once.
func BenchmarkCommit(b *testing.B) {
	for _, users := range []int{1, 64} {
		b.Run(fmt.Sprint(users), func(b *testing.B) {
			eachStore(b, func(b *testing.B, s *store.Store) {
				took := make([]time.Duration, users*b.N)
				var wg sync.WaitGroup
				b.ResetTimer()
				for i := range users {
					wg.Go(func() {
						for n := range b.N {
							step, start := grow(user(i), int64(n), 200), time.Now()
							if err := s.Commit(step); err != nil {
								b.Error(err)
							}
							took[i*b.N+n] = time.Since(start)
						}
					})
				}
				wg.Wait()
				slices.Sort(took)
				b.ReportMetric(float64(took[len(took)/2].Microseconds()), "median-µs")
				b.ReportMetric(float64(len(took))/b.Elapsed().Seconds(), "steps/s")
			})
		})
	}
}

func BenchmarkRead(b *testing.B) {
	eachStore(b, func(b *testing.B, s *store.Store) {
		const length = 50_000
		key := user(1)
		step := grow(key, 0, 200)
		for seq := range int64(length - 1) {
			step.Facts = append(step.Facts, store.Fact{Session: "s", Seq: seq + 2, Event: step.Facts[0].Event})
		}
		for i := range 5 {
			step.Records = append(step.Records, store.Record{ID: fmt.Sprint(i), Data: step.Facts[0].Event})
		}
		must(b, s.Commit(step))
		run := func(name string, read func() (any, error)) {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					_, err := read()
					must(b, err)
				}
			})
		}
		ctx := b.Context()
		run("user", func() (any, error) { return s.Load(ctx, key) })
		run("missing", func() (any, error) { return s.Load(ctx, user(2)) })
		run("head", func() (any, error) { return s.Session(ctx, key, "s") })
		run("last50", func() (any, error) { return s.Facts(ctx, key, "s", store.Range{Before: length + 1, Count: 50}) })
		run("last10KB", func() (any, error) { return s.Facts(ctx, key, "s", store.Range{Before: length + 1, Bytes: 10_000}) })
	})
}
