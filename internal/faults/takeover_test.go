//go:build linux

package faults_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
	"github.com/unirealtime/unirealtime/internal/binarytest"
)

// say sends a message, and reads to the end of its turn. It returns when the message was acknowledged.
func say(t *testing.T, c *client.Client, text string) (taken time.Time) {
	ctx, cancel := context.WithTimeout(t.Context(), binarytest.Patience)
	defer cancel()
	id := must(c.Say(text))
	for e, err := range c.Events(ctx) {
		if added, ok := e.(*events.MessageAdded); ok && added.Message == id {
			taken = time.Now()
		} else if _, ok := e.(*events.TurnDone); ok && !taken.IsZero() {
			break
		} else if err != nil {
			t.Errorf("%q got no reply: %v", text, err)
		}
	}
	return taken
}

// hold has a node take a user.
func (n *node) hold(user string) {
	eventually(n.t, "a node takes a user", func() bool {
		status, _ := balancer{n}.admin(n.t.Context(), "GET", "/v1/users/"+user+"/jobs", nil)
		return status == http.StatusOK
	})
}

// The times are logged, for docs/performance.md.
func TestADeadNodesUsersAndTimersGoOnElsewhere(t *testing.T) {
	t.Parallel()
	c := newCluster(t, nil)
	victim, others := c.nodes[0], balancer(c.nodes[1:])
	var devices []*client.Client
	for i := range 50 {
		victim.hold(fmt.Sprint(i))
		devices = append(devices, must(others.dial(t.Context(), fmt.Sprint(i), "phone")))
		defer devices[i].Close()
	}
	sleeper := must(balancer{victim}.dial(t.Context(), "sleeper", "phone"))
	say(t, sleeper, `call set_timer {"duration":"3s"}`)
	sleeper.Close()

	killed := time.Now()
	victim.Signal(syscall.SIGKILL)
	victim.front.point("")
	var (
		all   sync.WaitGroup
		waits = make([]time.Duration, len(devices))
	)
	defer all.Wait()
	for i, d := range devices {
		all.Go(func() { waits[i] = say(t, d, "hello").Sub(killed) })
	}
	eventually(t, "the timer rings", func() bool { // an export wakes nobody
		_, held := others.admin(t.Context(), "GET", "/v1/users/sleeper", nil)
		return gjson.Get(held, `records.#(kind=="impulse")`).Exists()
	})
	rang := time.Since(killed)
	all.Wait()
	slices.Sort(waits)
	t.Logf("after the kill, a timer rang with nobody connected in %.1f s, and the Go client's messages were taken in %.1f s to %.1f s, with a median of %.1f s",
		rang.Seconds(), waits[0].Seconds(), waits[len(waits)-1].Seconds(), waits[len(waits)/2].Seconds())
}
