package session

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/store"
)

// recount is how old a workspace's totals may be, as far as other nodes have added to them.
const recount = 2 * time.Second

// A Quota bounds what a user or a workspace may use. A zero field is no bound. A day begins at midnight UTC.
type Quota struct {
	Sessions     int64 `yaml:"sessions"`
	TurnsPerDay  int64 `yaml:"turns_per_day"`
	TokensPerDay int64 `yaml:"tokens_per_day"` // input and output; the request that crosses it is finished
	CardsPerDay  int64 `yaml:"cards_per_day"`
}

// A WorkspaceQuota also bounds a workspace's sockets. A user's are among the [Limits].
type WorkspaceQuota struct {
	Quota       `yaml:",inline"`
	Connections int `yaml:"connections"`
}

// Quotas bound each user, and each workspace as a whole.
type Quotas struct {
	User      Quota          `yaml:"user"`
	Workspace WorkspaceQuota `yaml:"workspace"`
	// Workspaces replace Workspace for those that they name.
	Workspaces map[string]WorkspaceQuota `yaml:"workspaces"`
}

func (q *Quotas) of(workspace string) WorkspaceQuota {
	if own, ok := q.Workspaces[workspace]; ok {
		return own
	}
	return q.Workspace
}

func (q *Quotas) check() error {
	for _, w := range append(slices.Collect(maps.Values(q.Workspaces)), q.Workspace, WorkspaceQuota{Quota: q.User}) {
		if min(w.Sessions, w.TurnsPerDay, w.TokensPerDay, w.CardsPerDay, int64(w.Connections)) < 0 {
			return errors.New("a quota is negative: leave it out for no bound")
		}
	}
	return nil
}

// A meter is one of the things that a quota bounds by the day.
type meter struct {
	name  string
	limit func(Quota) int64
	used  func(store.Counts) int64
}

var (
	turnMeter  = meter{"turns", func(q Quota) int64 { return q.TurnsPerDay }, func(c store.Counts) int64 { return c.Turns }}
	tokenMeter = meter{"tokens", func(q Quota) int64 { return q.TokensPerDay }, func(c store.Counts) int64 { return c.InputTokens + c.OutputTokens }}
	cardMeter  = meter{"cards", func(q Quota) int64 { return q.CardsPerDay }, func(c store.Counts) int64 { return c.Cards }}
)

// A tally is a day's usage: what the store held when it was read, and what this node has added since.
type tally struct {
	store.Counts
	read time.Time
}

func today() time.Time { return time.Now().Truncate(24 * time.Hour) }

func (t *tally) add(usage []store.Usage) {
	for _, u := range usage {
		t.Add(u.Counts)
	}
}

// afford refuses more of what the user or their workspace has used up today. With no quota it reads nothing.
func (u *user) afford(meters ...meter) error {
	quotas := &u.hub.cfg.Quotas
	for _, m := range meters {
		err := u.afforded(m, store.Key{Workspace: u.key.Workspace}, quotas.of(u.key.Workspace).Quota, u.space.spent)
		if err == nil && u.key.User != "" {
			err = u.afforded(m, u.key, quotas.User, u.spent)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *user) afforded(m meter, by store.Key, quota Quota, spent func() (store.Counts, error)) error {
	limit := m.limit(quota)
	if limit == 0 {
		return nil
	}
	counts, err := spent()
	if err != nil {
		return u.hub.storeError(err)
	}
	if m.used(counts) >= limit {
		return events.Errorf(events.CodeOverLimit, "the %s has used its %d %s for today: there are more at midnight UTC", whose(by), limit, m.name)
	}
	return nil
}

func (u *user) spent() (_ store.Counts, err error) {
	t := &u.awake.tally
	if t.read.Before(today()) {
		if t.Counts, err = u.hub.store.Spent(u.hub.ctx, u.key, today()); err != nil {
			return t.Counts, err
		}
		t.read = time.Now()
	}
	return t.Counts, nil
}

func (w *workspace) spent() (_ store.Counts, err error) {
	w.counting.Lock()
	defer w.counting.Unlock()
	if t := &w.tally; t.read.Before(today()) || w.hub.cfg.Cluster != nil && time.Since(t.read) > recount {
		if t.Counts, err = w.hub.store.Spent(w.hub.ctx, store.Key{Workspace: w.name}, today()); err != nil {
			return t.Counts, err
		}
		t.read = time.Now()
	}
	return w.tally.Counts, nil
}

func (u *user) count(usage []store.Usage) {
	if len(usage) == 0 {
		return
	}
	u.awake.tally.add(usage)
	u.space.counting.Lock()
	defer u.space.counting.Unlock()
	u.space.tally.add(usage)
}

// affordSession refuses the first message of one session too many.
func (u *user) affordSession() error {
	quotas := &u.hub.cfg.Quotas
	for key, limit := range map[store.Key]int64{u.key: quotas.User.Sessions, {Workspace: u.key.Workspace}: quotas.of(u.key.Workspace).Sessions} {
		if limit == 0 {
			continue
		}
		n, err := u.hub.store.CountSessions(u.hub.ctx, key)
		if err != nil {
			return u.hub.storeError(err)
		}
		if n >= limit {
			return events.Errorf(events.CodeOverLimit, "the %s already has %d sessions: delete one, or go on in one of them", whose(key), limit)
		}
	}
	return nil
}

func whose(key store.Key) string {
	if key.User == "" {
		return "workspace"
	}
	return "user"
}

func (w *workspace) affordConnection() error {
	limit := w.hub.cfg.Quotas.of(w.name).Connections
	w.mu.Lock()
	defer w.mu.Unlock()
	if limit > 0 && len(w.peers)+w.peersElsewhere >= limit {
		return events.Errorf(events.CodeOverLimit, "the workspace already has %d sockets open: try later", limit)
	}
	return nil
}

func (h *Hub) peersHere() map[string]int {
	peers := map[string]int{}
	for _, w := range h.allWorkspaces() {
		w.mu.Lock()
		peers[w.name] = len(w.peers)
		w.mu.Unlock()
	}
	return peers
}

// countPeers learns how many sockets the other nodes hold, if any quota needs that.
func (h *Hub) countPeers() {
	if h.cfg.Quotas.Workspace.Connections == 0 && len(h.cfg.Quotas.Workspaces) == 0 {
		return
	}
	nodes, _ := gather[map[string]int](h.ctx, h, question{Method: "peers"}) // a node that does not answer has lost its sockets
	for _, w := range h.allWorkspaces() {
		w.mu.Lock()
		w.peersElsewhere = 0
		for _, peers := range nodes {
			w.peersElsewhere += peers[w.name]
		}
		w.mu.Unlock()
	}
}
