//go:build linux

package faults_test

import (
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"github.com/unirealtime/unirealtime/internal/faults"
)

// A fault harms its target, calls wait, and mends it. Faults on different targets overlap.
type fault struct {
	name   string
	target any
	happen func(wait func())
}

// deck lists one fault of each kind, each on a node drawn at random.
func (c *cluster) deck(random *rand.Rand) []fault {
	pick := func() *node { return c.nodes[random.IntN(len(c.nodes))] }
	gateway := func(name string, harm, mend func(*node)) fault {
		n := pick()
		return fault{name, n, func(wait func()) { harm(n); wait(); mend(n) }}
	}
	restart := func(name string, s *faults.Service, signal syscall.Signal) fault {
		return fault{name, s, func(wait func()) { c.point(s, ""); s.Stop(signal); wait(); c.start(s) }}
	}
	cut := func(name string, l *link, during state) fault {
		after := []state{whole, broken}[random.IntN(2)]
		return fault{name, l, func(wait func()) { l.set(during); wait(); l.set(after); l.set(whole) }}
	}
	resume := func(n *node) { n.Signal(syscall.SIGCONT) }
	deck := []fault{
		gateway("kill a gateway", (*node).kill, (*node).start),
		gateway("pause a gateway", func(n *node) { n.Signal(syscall.SIGSTOP) }, resume),
		gateway("pause a gateway beyond its lease", func(n *node) { n.Signal(syscall.SIGSTOP); time.Sleep(5 * time.Second) }, resume),
		gateway("stop a gateway", func(n *node) {
			n.Signal(syscall.SIGTERM)
			n.Wait()
			n.front.point("")
		}, (*node).start),
		restart("restart PostgreSQL", c.postgres, []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT}[random.IntN(2)]),
		restart("restart NATS", c.nats, []syscall.Signal{syscall.SIGINT, syscall.SIGKILL}[random.IntN(2)]),
		cut("break a link to PostgreSQL", pick().postgres, broken),
		cut("silence a link to PostgreSQL", pick().postgres, silent),
		cut("silence PostgreSQL's answers", pick().postgres, oneWay),
		cut("break a link to NATS", pick().nats, broken),
		cut("silence a link to NATS", pick().nats, []state{silent, oneWay}[random.IntN(2)]),
		cut("break devices' links", pick().front, broken),
		cut("silence devices' links", pick().front, []state{silent, oneWay}[random.IntN(2)]),
	}
	random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

// harm deals count faults, and returns once all are mended. They last for less than a lease, and for more.
func (c *cluster) harm(random *rand.Rand, count int) (byName map[string]int) {
	between := func(least, most float64) time.Duration {
		return time.Duration((least + random.Float64()*(most-least)) * float64(time.Second))
	}
	var (
		deck    []fault
		running sync.WaitGroup
		mended  = map[any]chan struct{}{}
	)
	byName = map[string]int{}
	for ; count > 0 && !c.t.Failed(); count-- {
		if len(deck) == 0 {
			deck = c.deck(random)
		}
		f, length := deck[0], between(0.1, 8)
		deck = deck[1:]
		time.Sleep(between(0.2, 2.8))
		before, done := mended[f.target], make(chan struct{})
		mended[f.target] = done
		byName[f.name]++
		byName["all"]++
		running.Go(func() {
			defer close(done)
			if before != nil {
				<-before
			}
			c.t.Logf("%s %s, for %.1f s", time.Now().Format("15:04:05.000"), f.name, length.Seconds())
			f.happen(func() { time.Sleep(length) })
		})
	}
	running.Wait()
	return byName
}
