package store_test

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/internal/store"
	"github.com/unirealtime/unirealtime/internal/store/storetest"
)

var whole = store.Range{Before: math.MaxInt64}

func user(name any) store.Key { return store.Key{Workspace: "w", User: fmt.Sprint(name)} }

// grow returns a step that appends one fact of the given size to a user's log.
func grow(key store.Key, version int64, size int) *store.Step {
	return &store.Step{
		Key: key, Version: version,
		Sessions: []store.Session{{Name: "s", Seq: version + 1, Tail: 1}},
		Facts:    []store.Fact{{Session: "s", Seq: version + 1, Event: []byte(strings.Repeat("secret words ", size)[:size])}},
	}
}

func holds(t testing.TB, s *store.Store, key store.Key, steps int64) {
	t.Helper()
	u, err := s.Load(t.Context(), key)
	must(t, err)
	facts, err := s.Facts(t.Context(), key, "s", whole)
	must(t, err)
	equal(t, []int64{u.Version, int64(len(facts))}, []int64{steps, steps})
}

func failsWith(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
		t.Fatalf("got %v, want an error that says %q and tells no secret", err, want)
	}
}

func TestWaitingStepsShareACommitAndFailAlone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		const steps, stale, broken = 20, 7, 13
		var groups []int
		held, release := make(chan struct{}), make(chan struct{})
		cfg.Observe = func(n int, _ time.Duration, err error) {
			if err != nil {
				t.Errorf("the store failed: %v", err)
			}
			if groups = append(groups, n); len(groups) == 1 {
				close(held)
				<-release
			}
		}
		s := open(t, cfg)

		var wg sync.WaitGroup
		errs := make([]error, steps+1)
		wg.Go(func() { errs[steps] = s.Commit(grow(user(steps), 0, 20)) })
		<-held
		for i := range steps {
			step := grow(user(i), 0, 20)
			switch i {
			case stale:
				step.Version = 3
			case broken:
				step.Facts = append(step.Facts, store.Fact{Session: "s", Seq: -1, Event: []byte("secret")})
			}
			wg.Go(func() { errs[i] = s.Commit(step) })
			for s.Queued() <= i {
				runtime.Gosched()
			}
		}
		close(release)
		wg.Wait()

		equal(t, groups, []int{1, steps})
		for i, err := range errs {
			switch i {
			case stale:
				equal(t, err, store.ErrStale)
				holds(t, s, user(i), 0)
			case broken:
				failsWith(t, err, "refused")
				holds(t, s, user(i), 0)
			default:
				must(t, err)
				holds(t, s, user(i), 1)
			}
		}
		must(t, s.Check(t.Context()))
	})
}

func TestCloseKeepsExactlyWhatWasAcknowledged(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := open(t, cfg)
		acked := make([]int64, 16)
		var running, done sync.WaitGroup
		running.Add(len(acked))
		for i := range acked {
			done.Go(func() {
				for s.Commit(grow(user(i), acked[i], 20)) == nil {
					if acked[i]++; acked[i] == 5 {
						running.Done()
					}
				}
			})
		}
		running.Wait()
		must(t, s.Close())
		done.Wait()
		failsWith(t, s.Check(t.Context()), "closed")

		again := open(t, cfg)
		equal(t, again.ID(), s.ID())
		for i, steps := range acked {
			holds(t, again, user(i), steps)
		}
	})
}

func TestByteLimitHoldsAcrossALongLog(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s, step := open(t, cfg), &store.Step{}
		for seq := range int64(600) {
			step.Facts = append(step.Facts, store.Fact{Seq: seq + 1, Event: []byte("ab")})
		}
		must(t, s.Commit(step))
		for _, c := range []struct{ count, bytes, want int }{
			{0, 1, 1}, {0, 511, 255}, {0, 512, 256}, {0, 514, 257}, {0, 9999, 600}, {256, 9999, 256}, {300, 9999, 300},
		} {
			facts, err := s.Facts(t.Context(), store.Key{}, "", store.Range{Before: 601, Count: c.count, Bytes: c.bytes})
			must(t, err)
			equal(t, []int{len(facts), int(facts[0].Seq)}, []int{c.want, 601 - c.want})
		}
	})
}

func TestDueIsEarliestFirst(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := open(t, cfg)
		for i, second := range []int64{3, 1, 4, 2} {
			must(t, s.Commit(&store.Step{Key: user(i), Due: time.Unix(second, 0)}))
		}
		due, err := s.Due(t.Context(), time.Unix(3, 0))
		must(t, err)
		equal(t, due, []store.Key{user(1), user(3), user(0)})
	})
}

func TestBothDatabasesTakeTheSameLongestName(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s := open(t, cfg)
		mark := func(size int) *store.Step {
			return &store.Step{Marks: []store.Mark{{MarkID: store.MarkID{ID: noise(size)}}}}
		}
		failsWith(t, s.Commit(mark(2049)), "the limit is 2048")
		must(t, s.Commit(mark(2048)))
	})
}
