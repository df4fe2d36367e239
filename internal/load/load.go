// Package load drives a bounded, mixed workload at a gateway, and counts what its clients see.
package load

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// ErrNotDemo refuses a gateway whose model may cost money.
var ErrNotDemo = errors.New("the gateway's model is not the demo")

// patience bounds one scene.
const patience = 2 * time.Minute

// Config describes a run.
type Config struct {
	URL   string
	Token func(user string, scopes ...string) (string, error)
	// HTTPClient must follow no redirect, which would take a token elsewhere.
	HTTPClient *http.Client
	Users      int
	// Duration is how long users begin new scenes, and Pause how long each rests between two.
	Duration, Pause time.Duration
	AnyModel        bool
}

// Seen is what the clients saw.
type Seen struct {
	Counts    map[string]int // by such names as "turns completed"
	FirstText []time.Duration
}

// Run ends after cfg.Duration and the scenes that are under way then, when ctx ends, or at the first error.
func Run(ctx context.Context, cfg Config) (Seen, error) {
	var mu sync.Mutex
	all := Seen{Counts: map[string]int{}}
	group, running := errgroup.WithContext(ctx)
	open, cancel := context.WithTimeout(running, cfg.Duration)
	defer cancel()
	run := strings.ToLower(rand.Text()[:6]) // so that nothing is left over from an earlier run
	for i := range cfg.Users {
		group.Go(func() error {
			u := &user{cfg: cfg, name: fmt.Sprintf("%s-%d", run, i+1), Seen: Seen{Counts: map[string]int{}}, pending: map[string]bool{}}
			err := u.play(running, open, i)
			mu.Lock()
			defer mu.Unlock()
			for what, n := range u.Counts {
				all.Counts[what] += n
			}
			all.FirstText = append(all.FirstText, u.FirstText...)
			return err
		})
	}
	if err := group.Wait(); ctx.Err() == nil {
		return all, err
	}
	return all, nil
}

// play goes round the scenes from the nth, for as long as open lasts.
func (u *user) play(ctx, open context.Context, n int) error {
	if err := u.dial(ctx); err != nil {
		return err
	}
	defer func() { u.conn.Close() }()
	for ; open.Err() == nil; n++ {
		s := scenes[n%len(scenes)]
		bounded, cancel := context.WithTimeout(ctx, patience)
		err := s.begin(u, bounded)
		if err == nil {
			err = u.settle(bounded)
		}
		if cancel(); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		select {
		case <-time.After(u.cfg.Pause):
		case <-open.Done():
		}
	}
	return nil
}
