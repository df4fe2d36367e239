//go:build linux

package faults_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
)

var (
	seed       = flag.Uint64("seed", 1, "the seed of the faults and of the users' choices")
	faultCount = flag.Int("faults", 13, "how many faults; each thirteen are one of every kind")
)

const (
	userCount = 200
	// settleWithin bounds the wait for the last work after the last fault. It is not a claim about speed.
	settleWithin = 2 * time.Minute
)

// A round is users at work on a cluster, and the records of that.
type round struct {
	t       *testing.T
	ctx     context.Context
	nodes   balancer
	users   map[string]*user
	running sync.WaitGroup
	busy    atomic.Int64 // API calls that are under way

	mu     sync.Mutex // guards what follows, and what is in users
	counts map[string]int
	// notices are the cards for everyone that surely are live (true), or surely are not.
	notices map[string]bool
}

func TestTheGuaranteesHoldUnderFaults(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	r := &round{t: t, ctx: ctx, users: map[string]*user{}, counts: map[string]int{}, notices: map[string]bool{}}
	end := func() { r.note(stop); r.running.Wait() }
	defer end()
	for i := range userCount {
		u := newUser(fmt.Sprintf("u%03d", i))
		r.users[u.name] = u
	}
	c := newCluster(t, nil, "--config", r.startBackend())
	r.nodes = c.nodes
	active, rest := context.WithCancel(ctx)
	defer rest()
	names := slices.Sorted(maps.Keys(r.users))
	for i, name := range names {
		for _, device := range []string{"phone", "laptop", "speaker"}[:2+i%4/3] {
			r.attach(r.users[name], device)
		}
	}
	for i, name := range names {
		r.running.Go(func() { r.live(active, r.users[name], rand.New(rand.NewPCG(*seed, uint64(1+i)))) })
	}
	r.running.Go(r.tailFeed)
	r.aside(func() { r.postNotices(active) })
	eventually(t, "there has been some of everything", func() bool { r.export(); return r.varied() })

	began := time.Now()
	dealt := c.harm(rand.New(rand.NewPCG(*seed, 0)), *faultCount)
	rest()
	mended := time.Now()
	for _, n := range c.nodes {
		eventually(t, "each node is ready again", n.ready)
	}
	found := r.settle()
	end()
	t.Logf("seed %d: faults for %.0f s, and then %.0f s to settle: %v", *seed, mended.Sub(began).Seconds(), time.Since(mended).Seconds(), dealt)
	t.Log(r.tally())
	for _, v := range found[:min(len(found), 30)] {
		t.Errorf("%s: %s", v.rule, v.what)
	}
	if len(found) > 0 {
		t.Fatalf("%d violations, with -seed %d -faults %d", len(found), *seed, *faultCount)
	}
	t.Run("and the checker sees each of them broken", r.tamper)
}

// settle checks the records until they are sound, or time is up. They are not read at one moment,
// so work that is still under way looks like a violation. A true one does not go away.
func (r *round) settle() (found []violation) {
	for deadline := time.Now().Add(settleWithin); time.Now().Before(deadline); time.Sleep(time.Second) {
		found = nil
		if r.busy.Load() > 0 {
			found = []violation{{healed, "API calls are still refused"}}
			continue
		}
		r.export()
		r.note(func() {
			for _, u := range r.users {
				found = append(found, check(u, r.notices)...)
			}
		})
		if len(found) == 0 {
			break
		}
	}
	return found
}

func (r *round) note(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *round) aside(work func()) {
	r.busy.Add(1)
	r.running.Go(func() { defer r.busy.Add(-1); work() })
}

// An outcome is what the caller of the API knows afterwards.
type outcome string

const (
	done    outcome = "done"
	refused outcome = "refused"
	unsure  outcome = "unsure"
)

func (r *round) api(u *user, path string) string { return r.nodes.url() + "/v1/users/" + u.name + path }

func (r *round) call(method, url, token string, body any) (o outcome) {
	switch status, answer := request(r.ctx, r.nodes.client(), method, url, token, body); status {
	case http.StatusOK, http.StatusNoContent:
		o = done
	case http.StatusNotFound, http.StatusConflict:
		o = refused
	default:
		if o = unsure; status != 0 && status != http.StatusServiceUnavailable {
			r.t.Errorf("%s %s: %d %s", method, url, status, answer)
		}
	}
	r.note(func() { r.counts["API calls "+string(o)]++ })
	return o
}

// insist repeats a call until its outcome is known, and says whether it was done.
func (r *round) insist(method, url, token string, body any) bool {
	for {
		if o := r.call(method, url, token, body); o != unsure || !pause(r.ctx, time.Second) {
			return o == done
		}
	}
}

// postNotices pushes cards for everyone, and takes each down when the third after it has come.
func (r *round) postNotices(active context.Context) {
	url, id := r.nodes.url()+"/v1/everyone/cards", func(i int) string { return fmt.Sprint(cardPrefix, "all-", i) }
	for i := 0; pause(active, 3*time.Second); i++ {
		if r.call("POST", url, adminToken, events.Card{ID: id(i), Title: "Notice"}) == done {
			r.note(func() { r.notices[id(i)] = true })
		}
		r.note(func() { delete(r.notices, id(i-3)) })
		if r.insist("DELETE", url+"/"+id(i-3), adminToken, nil) {
			r.note(func() { r.notices[id(i-3)] = false })
		}
	}
}

// fact spells a fact as a device's record does.
func fact(raw gjson.Result) string {
	return string(must(events.Marshal(must(events.Unmarshal([]byte(raw.Raw))))))
}

// tailFeed follows the audit feed closely, where a fact that commits late would be skipped.
func (r *round) tailFeed() {
	for cursor := ""; pause(r.ctx, 50*time.Millisecond); {
		status, page := r.nodes.admin(r.ctx, "GET", "/v1/audit?limit=1000&cursor="+cursor, nil)
		if status != http.StatusOK {
			continue
		}
		cursor = gjson.Get(page, "cursor").Str
		for _, entry := range gjson.Get(page, "entries").Array() {
			u, f := r.users[entry.Get("user").Str], fact(entry.Get("fact"))
			r.note(func() { u.feed = append(u.feed, f) })
		}
	}
}

// export reads what is stored. That comes straight from PostgreSQL, whichever node is asked.
func (r *round) export() {
	for _, u := range r.users {
		var (
			status int
			answer string
			facts  []string
		)
		eventually(r.t, "a user can be exported", func() bool {
			status, answer = r.nodes.admin(r.ctx, "GET", "/v1/users/"+u.name, nil)
			return status == http.StatusOK
		})
		for _, raw := range gjson.Get(answer, "sessions.0.facts").Array() {
			facts = append(facts, fact(raw))
		}
		r.note(func() { u.stored, u.held = facts, gjson.Get(answer, "records").Array() })
	}
}

func (r *round) tally() map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := maps.Clone(r.counts)
	for _, u := range r.users {
		n["devices"] += len(u.devices)
		n["messages"] += len(u.said)
		n["facts"] += len(u.stored)
		n["allowed"] += len(u.allowed)
		n["webhook calls"] += len(u.posts)
		n["jobs reported"] += len(u.reported)
		n["cards pushed"] += len(u.pushed)
		n["cards dismissed"] += len(u.dismissed)
		for _, f := range u.stored {
			switch f := gjson.Parse(f); f.Get("type").Str {
			case "call.done", "turn.done", "turn.resumed":
				n[f.Get("type").Str+" "+f.Get("status").Str]++
			case "message.added":
				if f.Get("role").Str == "impulse" {
					n["impulses "+f.Get("kind").Str]++
				}
			}
		}
	}
	return n
}

// varied keeps a slow machine from passing with nothing to check.
func (r *round) varied() bool {
	n := r.tally()
	return min(n["allowed"], n["call.done ok"], n["jobs reported"], n["cards dismissed"], n["impulses "], n["impulses timer"], n["impulses job"]) > 0
}
