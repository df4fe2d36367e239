package model

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/unirealtime/unirealtime/events"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const window = 40 * time.Millisecond

type streamFunc func(context.Context, *Request, *Sink) (Reply, error)

func (streamFunc) Info() Info { return Info{Provider: "test"} }

func (f streamFunc) Stream(ctx context.Context, req *Request, sink *Sink) (Reply, error) {
	return f(ctx, req, sink)
}

type timedDelta struct {
	text string
	at   time.Duration
}

// ask runs one request to its end.
func ask(f streamFunc, limits Timeouts, req Request) (deltas []timedDelta, _ Done) {
	if req.Logger == nil {
		req.Logger = slog.New(slog.DiscardHandler)
	}
	start, done := time.Now(), make(chan Done)
	FromStreamer(f, limits).Connect(func(o Output) {
		switch o := o.(type) {
		case Delta:
			deltas = append(deltas, timedDelta{o.Text, time.Since(start)})
		case Done:
			done <- o
		}
	}).Send(&req)
	end := <-done
	return deltas, end
}

func TestTextIsMergedWholeAndNeverMoreThanAWindowLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gaps := rapid.SliceOfN(rapid.IntRange(0, 90), 1, 60).Draw(t, "gaps")
		rapid.SyncTest(t, func(t *rapid.T) {
			var want string
			var written []time.Duration
			start := time.Now()
			deltas, _ := ask(func(_ context.Context, _ *Request, sink *Sink) (Reply, error) {
				for i, gap := range gaps {
					time.Sleep(time.Duration(gap) * time.Millisecond)
					letter := string(rune('A' + i))
					want, written = want+letter, append(written, time.Since(start))
					sink.Text(letter)
				}
				return Reply{}, nil
			}, Timeouts{}, Request{MergeWindow: window})

			if deltas[0] != (timedDelta{"A", written[0]}) {
				t.Fatalf("the first delta is %v, but A was written at %v", deltas[0], written[0])
			}
			var got string
			for i, d := range deltas {
				if late := d.at - written[len(got)]; late > window {
					t.Fatalf("%q is %v late", d.text, late)
				}
				if i > 0 && i < len(deltas)-1 && d.at-deltas[i-1].at < window*3/4 {
					t.Fatalf("%v came too soon after %v", d, deltas[i-1])
				}
				got += d.text
			}
			if got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		})
	})
}

func TestWithNoWindowEachDeltaGoesAlone(t *testing.T) {
	deltas, _ := ask(func(_ context.Context, _ *Request, sink *Sink) (Reply, error) {
		for _, text := range []string{"a", "", "b", "c"} {
			sink.Text(text)
		}
		return Reply{}, nil
	}, Timeouts{}, Request{})
	if len(deltas) != 3 {
		t.Fatalf("got %v", deltas)
	}
}

func TestTimeouts(t *testing.T) {
	limits := Timeouts{FirstToken: time.Minute, Stall: 10 * time.Second}
	text, thought := func(s *Sink) { s.Text("x") }, func(s *Sink) { s.Progress(1) }
	for name, c := range map[string]struct {
		steps int // one every 7 seconds, before silence
		step  func(*Sink)
		after time.Duration
		says  string
	}{
		"no first token":   {0, nil, time.Minute, "did not begin"},
		"early stall":      {1, text, 17 * time.Second, "sent nothing"},
		"steady text":      {100, text, 710 * time.Second, "sent nothing"},
		"steady reasoning": {100, thought, 710 * time.Second, "sent nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				_, done := ask(func(ctx context.Context, _ *Request, sink *Sink) (Reply, error) {
					for i := 0; i < c.steps && ctx.Err() == nil; i++ {
						time.Sleep(7 * time.Second)
						c.step(sink)
					}
					<-ctx.Done()
					return Reply{}, ctx.Err()
				}, limits, Request{})
				if !errors.Is(done.Err, events.CodeModelTimeout) || !strings.Contains(done.Err.Error(), c.says) || time.Since(start) != c.after {
					t.Fatalf("got %v after %v, want %q after %v", done.Err, time.Since(start), c.says, c.after)
				}
			})
		})
	}
}

func TestCancelAndCloseEndRequestsWithNoDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ended := make(chan string, 2)
		conn := FromStreamer(streamFunc(func(ctx context.Context, req *Request, sink *Sink) (Reply, error) {
			<-ctx.Done()
			sink.Text("late")
			ended <- req.ID
			return Reply{}, ctx.Err()
		}), Timeouts{}).Connect(func(o Output) { t.Errorf("got %v", o) })
		conn.Send(&Request{ID: "a"})
		conn.Send(&Request{ID: "b"})
		conn.Send(Cancel{ID: "unknown"})
		conn.Send(Cancel{ID: "b"})
		if synctest.Wait(); len(ended) != 1 || <-ended != "b" {
			t.Fatal("the cancel did not end b alone")
		}
		conn.Close()
		if synctest.Wait(); len(ended) != 1 {
			t.Fatal("Close did not end a")
		}
	})
}

func TestAPanicFailsTheRequestAfterItsTextAndLeaksNothing(t *testing.T) {
	var log strings.Builder
	deltas, done := ask(func(_ context.Context, _ *Request, sink *Sink) (Reply, error) {
		sink.Text("a")
		sink.Text("b")
		panic("private words")
	}, Timeouts{}, Request{MergeWindow: time.Hour, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	if len(deltas) != 2 || !errors.Is(done.Err, events.CodeModelFailed) {
		t.Fatalf("got %v, %v", deltas, done.Err)
	}
	if !strings.Contains(log.String(), "stream_test.go") || strings.Contains(log.String()+done.Err.Error(), "private") {
		t.Fatalf("logged %s", &log)
	}
}

func TestAReplyMayReachTheCapButNotPassIt(t *testing.T) {
	for over, want := range []error{nil, events.CodeOutputLimit} {
		_, done := ask(func(_ context.Context, _ *Request, sink *Sink) (Reply, error) {
			sink.Progress(MaxReplyBytes - 1 + over)
			sink.Text("x")
			return Reply{}, nil
		}, Timeouts{}, Request{})
		if !errors.Is(done.Err, want) {
			t.Errorf("%d over the cap: got %v, want %v", over, done.Err, want)
		}
	}
}

func TestStoredMediaIsInlinedInACopy(t *testing.T) {
	stored := &events.Source{Type: events.SourceStored, MediaType: "image/png", ID: "m1"}
	document := events.Block{Type: events.BlockDocument, Source: &events.Source{
		Type: events.SourceBlocks, Content: []events.Block{{Type: events.BlockImage, Source: stored}},
	}}
	req := Request{
		Messages: []Message{{Role: Tool, Content: []events.Block{{Type: events.BlockToolResult, Content: []events.Block{document}}}}},
		Media:    func(_ context.Context, id string) ([]byte, error) { return []byte("bytes of " + id), nil },
	}
	image := func(r *Request) *events.Source { return r.Messages[0].Content[0].Content[0].Source.Content[0].Source }
	var got *events.Source
	see := func(_ context.Context, r *Request, _ *Sink) (Reply, error) { got = image(r); return Reply{}, nil }
	ask(see, Timeouts{}, req)
	if got.Type != events.SourceBase64 || got.MediaType != "image/png" || string(got.Data) != "bytes of m1" {
		t.Errorf("the streamer got %+v", got)
	}
	if image(&req).Type != events.SourceStored {
		t.Error("the session's message was changed")
	}
	req.Media = func(context.Context, string) ([]byte, error) { return nil, events.Errorf(events.CodeNotFound, "gone") }
	if _, done := ask(see, Timeouts{}, req); !errors.Is(done.Err, events.CodeNotFound) {
		t.Errorf("with the media gone: %v", done.Err)
	}
}
