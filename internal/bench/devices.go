//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"strings"
	"syscall"
	"time"
)

var writeDelay = flag.Duration("write-delay", time.Second, "devices: how long the tuned Centrifuge batches its writes")

const (
	noModel = "http://127.0.0.1:1"
	burst   = 50
)

// devices measures many idle devices, and cards for all of them.
func devices(ctx context.Context, b *bench) error {
	contenders := []contender{
		{name: "bare writes", peer: true, command: b.program("bare")},
		{name: "Centrifuge, defaults", peer: true, command: b.program("centrifuge")},
		{name: "Centrifuge, tuned", peer: true, command: b.program("centrifuge"), flags: []string{"--write-delay", writeDelay.String()}},
		{name: "gateway"},
	}
	m, err := b.inTurn(contenders, func(c contender) (measured figures, err error) {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
		defer cancel()
		err = b.with(ctx, c, noModel, func(s *server) error { measured, err = b.idleAndCards(ctx, s, c); return err })
		return measured, err
	})
	if err != nil {
		return err
	}
	rows := [][]string{{"", "memory each", "resident each", "one card: CPU each", "to the last", "50 cards: CPU each", "to the last"}}
	for i, c := range contenders {
		row := []string{c.name, m[i].show("held KB"), m[i].show("resident KB"), m[i].show("CPU µs"), m[i].show("last ms"), "", ""}
		if m[i]["burst µs"] > 0 {
			row[5], row[6] = m[i].show("burst µs"), m[i].show("burst ms")
		}
		rows = append(rows, row)
	}
	bare, defaults, tuned, ours := m[0], m[1], m[2], m[3]
	of := func(peer figures, name string, target float64) string {
		return b.atMost("%.2fx", ours[name]/peer[name], target)
	}
	rows = append(rows,
		[]string{"of bare writes", "", "", of(bare, "CPU µs", 1.25), of(bare, "last ms", 1.25), "", ""},
		[]string{"of the defaults", of(defaults, "held KB", 0.35), "", of(defaults, "CPU µs", 1), of(defaults, "last ms", 1), "", ""},
		[]string{"of the tuned", of(tuned, "held KB", 0.75), "", of(tuned, "CPU µs", 1), of(tuned, "last ms", 1), of(tuned, "burst µs", 0.25), ""},
	)
	if err := printTable(fmt.Sprintf("%d idle devices", *users), rows); err != nil {
		return err
	}
	return printTable(fmt.Sprintf("One card, when %d devices have stopped reading", *users/100), [][]string{
		{"the others' p99 before", "after", "more"},
		{ours.show("p99 ms"), ours.show("stalled ms"), b.within(ours, "moved %", 10)},
	})
}

func (b *bench) idleAndCards(ctx context.Context, s *server, c contender) (figures, error) {
	heldBefore, residentBefore, err := s.memory()
	if err != nil {
		return nil, err
	}
	all, err := gather(ctx, s, *users, strings.HasPrefix(c.name, "Centrifuge"))
	if err != nil {
		return nil, err
	}
	singles := 5
	if c.flags != nil {
		singles = 3 // each waits for the write delay
	}
	if !c.peer {
		singles = 9                         // for the comparison with stalled devices
		time.Sleep(1500 * time.Millisecond) // a user is unloaded after a second
	}
	held, resident, err := s.memory()
	if err = errors.Join(err, b.save(s, "devices-heap", "heap")); err != nil {
		return nil, err
	}
	runtime.GC() // so that the load's own collection does not fall among the cards
	var measured figures
	if err := b.profiled(s, "devices-card", 2*time.Second, func() error { measured, err = all.pushSingly(ctx, singles); return err }); err != nil {
		return nil, err
	}
	measured["held KB"], measured["resident KB"] = (held-heldBefore)/1e3/float64(*users), (resident-residentBefore)/1e3/float64(*users)

	if !c.peer {
		if err := stall(ctx, s, *users/100); err != nil {
			return nil, err
		}
		runtime.GC()
		after, err := all.pushSingly(ctx, singles)
		if err != nil {
			return nil, err
		}
		measured["stalled ms"], measured["moved %"] = after["p99 ms"], 100*(after["p99 ms"]/measured["p99 ms"]-1)
	} else if c.flags == nil {
		return measured, nil // it does not batch, so 50 cards would take many seconds
	}
	return measured, b.profiled(s, "devices-burst", 2*time.Second, func() error {
		many, err := all.push(ctx, burst)
		measured["burst µs"], measured["burst ms"] = many["CPU µs"], many["last ms"]
		return err
	})
}

// stall attaches n devices that never read, and fills their sockets.
func stall(ctx context.Context, s *server, n int) error {
	// With loopback's own segment size, the kernel would take megabytes for each before a write blocks.
	narrow := &http.Client{Transport: &http.Transport{DialContext: (&net.Dialer{
		Control: func(_, _ string, conn syscall.RawConn) (err error) {
			failed := conn.Control(func(fd uintptr) {
				err = errors.Join(
					syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 1400),
					syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4096))
			})
			return errors.Join(failed, err)
		},
	}).DialContext}}
	before, err := s.goroutines()
	if err != nil {
		return err
	}
	large := fmt.Sprintf(`{"message":%q}`, strings.Repeat("x", 60_000))
	if err := each(n, 16, func(i int) error {
		user := userName(*users + i)
		d, err := s.open(ctx, "/v1/ws", narrow)
		if err == nil {
			err = d.send(map[string]any{"type": "hello", "token": sign(user, "")})
		}
		for i := 0; i < 3 && err == nil; i++ {
			_, err = fetch(http.MethodPost, "http://"+s.addr+"/v1/users/"+user+"/cards", large)
		}
		return err
	}); err != nil {
		return err
	}
	// Each has a goroutine that reads, and one that writes if it is behind.
	after, err := s.goroutines()
	if err == nil && after-before < 1.9*float64(n) {
		err = fmt.Errorf("the %d sockets that do not read are not full: they added only %.0f goroutines", n, after-before)
	}
	return err
}
