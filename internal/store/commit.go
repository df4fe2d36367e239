package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// writeTimeout bounds one group commit. A step waits for at most two: the
	// one under way, and its own.
	writeTimeout = 10 * time.Second
	// probeSize is larger than most steps, so that a disk with only a few bytes
	// left does not pass for healed.
	probeSize = 64 << 10
)

// A pending step waits in the queue.
type pending struct {
	ops  []op
	done chan error // holds one result
}

// A refusal is a failure that one statement's data caused, in a sound database.
type refusal struct {
	op    int // the statement's index
	cause error
}

func (r *refusal) Error() string { return "store: the step was refused: " + r.cause.Error() }

// Commit stores the step, and returns once it is synced. Steps that wait at the
// same time share a transaction, but one's refusal does not fail the others.
//
// After an error other than [ErrStale] the step may have been stored or not:
// load the user again, and do not reuse the step's byte slices.
func (s *Store) Commit(step *Step) error {
	ops, err := step.ops(&s.position)
	if err != nil {
		return err
	}
	return s.submit(context.Background(), ops)
}

// Check returns nil if the store is healthy. After a failed commit it tries a
// write of its own, so it sees a recovery although no steps arrive.
func (s *Store) Check(ctx context.Context) error {
	if s.failed.Load() {
		probe := make([]byte, probeSize)
		_, _ = rand.Read(probe) // never fails; random bytes cannot be compressed away
		if err := s.submit(ctx, []op{{putProbe, []any{probe}}}); err != nil {
			return err
		}
	}
	if err := s.writer.ping(ctx); err != nil {
		return fmt.Errorf("store: %w", err)
	}
	_, _, err := s.Mark(ctx, Key{}, MarkID{})
	return err
}

// submit queues ops and waits for their result. There is no writing goroutine:
// whichever caller gets the turn writes all that is queued.
func (s *Store) submit(ctx context.Context, ops []op) error {
	p := &pending{ops, make(chan error, 1)}
	s.mu.Lock()
	s.queue = append(s.queue, p)
	s.mu.Unlock()

	timeout := time.NewTimer(2 * writeTimeout)
	defer timeout.Stop()
	var err error
	select {
	case err := <-p.done:
		return err
	case s.turn <- struct{}{}:
		if len(p.done) == 0 {
			s.flush()
		}
		<-s.turn
		return <-p.done
	case <-timeout.C:
		s.failed.Store(true)
		err = fmt.Errorf("store: a write did not finish in %v: check the disk or the database server", 2*writeTimeout)
	case <-ctx.Done():
		err = fmt.Errorf("store: waiting to write: %w", ctx.Err())
	case <-s.closed:
		if len(p.done) > 0 {
			return <-p.done
		}
		err = errClosed
	}
	s.mu.Lock()
	s.queue = slices.DeleteFunc(s.queue, func(q *pending) bool { return q == p })
	s.mu.Unlock()
	return err
}

// flush writes the queue and answers everyone in it. The caller has the turn.
func (s *Store) flush() {
	s.mu.Lock()
	group := s.queue
	s.queue = nil
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	start := time.Now()
	results := make([]error, len(group))
	err := s.writeGroup(ctx, group, results)
	if s.observe != nil {
		s.observe(len(group), time.Since(start), err)
	}
	for i, p := range group {
		p.done <- results[i]
	}
}

// writeGroup gives each step its result, and returns the store's own failure.
// A refused step splits the group in two, so no step is tried over and over.
func (s *Store) writeGroup(ctx context.Context, group []*pending, results []error) error {
	if len(group) == 0 {
		return nil
	}
	var ops []op
	for _, p := range group {
		ops = append(ops, p.ops...)
	}
	if s.local {
		s.position++
	}
	err := s.writer.write(ctx, ops)

	if refused, ok := errors.AsType[*refusal](err); ok {
		i := 0
		for n := refused.op; n >= len(group[i].ops); i++ {
			n -= len(group[i].ops)
		}
		results[i] = refused
		if ops[refused.op].query == putUser {
			results[i] = ErrStale
		}
		return errors.Join(s.writeGroup(ctx, group[:i], results[:i]), s.writeGroup(ctx, group[i+1:], results[i+1:]))
	}

	s.failed.Store(err != nil)
	if err != nil {
		err = fmt.Errorf("store: %w", err)
	}
	for i := range results {
		results[i] = err
	}
	return err
}
