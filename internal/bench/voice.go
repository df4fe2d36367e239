//go:build linux

package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

const (
	voiceRate  = 24000
	micFrame   = 20 * time.Millisecond
	micBytes   = 960
	speechTick = 100 * time.Millisecond
)

// A voiceLoad is many users with open microphones. Each speaks, gets a spoken reply, and cuts it off by speaking again.
type voiceLoad struct {
	sessions     int
	speak, reply time.Duration // the two parts of a turn
	length       time.Duration
}

// voice measures full-duplex sound through the openai-realtime model.
func voice(ctx context.Context, b *bench) error {
	peers := *b // with this scenario's relay
	peers.dir = filepath.Join(b.dir, "voice")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", filepath.Join(peers.dir, "relay"), "./voicerelay").CombinedOutput(); err != nil {
		return fmt.Errorf("building the relay: %w\n%s", err, out)
	}
	contenders := []contender{{name: "plain relay", peer: true}, {name: "gateway", flags: []string{"--model", "openai-realtime/bench"}}}
	for _, load := range []voiceLoad{
		{10, 200 * time.Millisecond, 500 * time.Millisecond, 2 * time.Second},
		{300, time.Second, 4 * time.Second, 5 * time.Second},
	} {
		medians, err := b.inTurn(contenders, func(c contender) (figures, error) {
			if c.peer {
				return load.measure(ctx, &peers, c)
			}
			return load.measure(ctx, b, c)
		})
		if err != nil {
			return err
		}
		rows := [][]string{{"", "CPU/session", "of the relay's", "frame in", "frame out", "frame, p99", "barge-in"}}
		for i, m := range medians {
			share := m["CPU ms/s"] / medians[0]["CPU ms/s"]
			row := []string{contenders[i].name, fmt.Sprintf("%.2f ms/s", m["CPU ms/s"]), fmt.Sprintf("%.2fx", share)}
			for _, name := range []string{"in ms", "out ms", "p99 ms", "barge-in ms"} {
				row = append(row, fmt.Sprintf("%.2f ms", m[name]))
			}
			switch {
			case contenders[i].peer:
			case load.sessions == 300:
				row[2], row[5] = b.atMost("%.2fx", share, 0.5), b.atMost("%.1f ms", m["p99 ms"], 50)
			default:
				row[3], row[4], row[6] = b.atMost("%.2f ms", m["in ms"], 2), b.atMost("%.2f ms", m["out ms"], 2), b.atMost("%.2f ms", m["barge-in ms"], 5)
			}
			rows = append(rows, row)
		}
		if err := printTable(fmt.Sprintf("%d duplex sessions", load.sessions), rows); err != nil {
			return err
		}
	}
	return nil
}

// A voiceRun is one measurement. Devices and upstream are in this process, so sound can carry the time when it left.
type voiceRun struct {
	voiceLoad
	began    time.Time
	bargedIn []atomic.Int64 // when each user last began to speak over a reply

	mu     sync.Mutex
	delays map[string][]time.Duration
}

func (r *voiceRun) now() int64 { return int64(time.Since(r.began)) }

func (r *voiceRun) stamp(sound []byte) { binary.LittleEndian.PutUint64(sound, uint64(r.now())) }

func (r *voiceRun) arrived(kind string, sound []byte) {
	r.note(kind, int64(binary.LittleEndian.Uint64(sound)))
}

func (r *voiceRun) note(kind string, since int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.delays[kind] = append(r.delays[kind], time.Duration(r.now()-since))
}

// take returns the delays so far, and begins anew.
func (r *voiceRun) take() (delays map[string][]time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delays, r.delays = r.delays, map[string][]time.Duration{}
	return delays
}

func (l voiceLoad) measure(ctx context.Context, b *bench, c contender) (measured figures, err error) {
	r := &voiceRun{voiceLoad: l, began: time.Now(), bargedIn: make([]atomic.Int64, l.sessions)}
	r.take()
	upstream := httptest.NewServer(r)
	defer upstream.Close()
	err = b.with(ctx, c, upstream.URL+"/v1", func(s *server) error {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		g, ctx := errgroup.WithContext(ctx)
		defer func() { cancel(); _ = g.Wait() }()
		var devices []*device
		for i := range l.sessions {
			d, err := s.dial(ctx, "user"+strconv.Itoa(i))
			if err == nil {
				err = d.send(map[string]any{"type": "voice.take", "audio": map[string]any{"rate": voiceRate}})
			}
			if err != nil {
				return err
			}
			devices = append(devices, d)
		}
		for user, d := range devices {
			g.Go(func() error { return r.microphone(d, user) })
			g.Go(func() error { return r.loudspeaker(d, user) })
		}
		time.Sleep(2 * l.speak) // until all have a reply under way
		before, errBefore := s.cpu()
		r.take()
		start := time.Now()
		errProfile := b.profile(s, fmt.Sprint("voice-", l.sessions), l.length)
		time.Sleep(l.length - time.Since(start))
		after, errAfter := s.cpu()
		delays, length := r.take(), time.Since(start)
		if ctx.Err() != nil {
			return g.Wait()
		}
		in, out, barges := delays["in"], delays["out"], delays["barge-in"]
		if len(in) == 0 || len(out) == 0 || len(barges) == 0 {
			return fmt.Errorf("%d frames came in and %d out, with %d barge-ins", len(in), len(out), len(barges))
		}
		carried := time.Duration(len(in)) * micFrame // less than was offered, if the server fell behind
		measured = figures{
			"CPU ms/s": milliseconds(after-before) / carried.Seconds(), "carried %": 100 * carried.Seconds() / length.Seconds() / float64(l.sessions),
			"in ms": milliseconds(quantile(in, 0.5)), "out ms": milliseconds(quantile(out, 0.5)),
			"p99 ms": milliseconds(max(quantile(in, 0.99), quantile(out, 0.99))), "barge-in ms": milliseconds(quantile(barges, 0.5)),
		}
		return errors.Join(errBefore, errProfile, errAfter)
	})
	return measured, err
}

func (r *voiceRun) microphone(d *device, user int) error {
	sound := make([]byte, micBytes)
	binary.LittleEndian.PutUint32(sound[8:], uint32(user))
	for due := time.Now().Add(rand.N(r.speak)); ; due = due.Add(micFrame) {
		time.Sleep(time.Until(due))
		r.stamp(sound)
		if err := d.socket.Write(context.Background(), websocket.MessageBinary, sound); err != nil {
			return err
		}
	}
}

// loudspeaker times a barge-in up to audio.clear, and checks that no sound of that reply comes after it.
func (r *voiceRun) loudspeaker(d *device, user int) error {
	for playing := false; ; {
		kind, data, err := d.socket.Read(context.Background())
		if err != nil {
			return err
		}
		if kind == websocket.MessageBinary {
			if !playing {
				return errors.New("sound came after audio.clear")
			}
			for ; len(data) > 0; data = data[min(len(data), speechBytes):] {
				r.arrived("out", data)
			}
			continue
		}
		switch e := gjson.ParseBytes(data); e.Get("type").Str {
		case "audio.started":
			playing = true
		case "audio.clear":
			if playing {
				r.note("barge-in", r.bargedIn[user].Load())
			}
			playing = false
		case "error", "turn.done":
			if e.Get("code").Exists() || e.Get("error").Exists() {
				return fmt.Errorf("the server sent %s", data)
			}
		}
	}
}
