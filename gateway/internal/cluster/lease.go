package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/unirealtime/unirealtime/internal/store"
)

const (
	renewEvery = time.Second
	// The others may take a node's users leaseLife after it last renewed. By its own clock it stops sooner.
	leaseLife  = 5 * time.Second
	leaseTrust = 4500 * time.Millisecond
)

type lease struct {
	name  string
	until time.Time
}

// Self is the node's name, or empty while it cannot be sure of its lease. A name is never used again after that.
func (n *Node) Self() string {
	if l := n.lease.Load(); time.Now().Before(l.until) {
		return l.name
	}
	return ""
}

// Others lists the other nodes that held a lease within the last second.
func (n *Node) Others() []string { return *n.others.Load() }

func (n *Node) join(ctx context.Context) error {
	old, asked := n.lease.Load(), time.Now()
	name, err := n.cfg.Store.Join(ctx, leaseLife)
	if err == nil {
		n.lease.CompareAndSwap(old, &lease{name, asked.Add(leaseTrust)}) // unless it has resigned meanwhile
	}
	return err
}

func (n *Node) keep(ctx context.Context, h Handlers) {
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	for lapsed := false; ctx.Err() == nil; {
		attempt, cancel := context.WithTimeout(ctx, leaseLife-2*renewEvery)
		if !lapsed && !n.renew(attempt) && ctx.Err() == nil {
			n.cfg.Logger.Error("the node's lease has run out, so it lets go of its users until it has a new one")
			h.Lapsed()
			lapsed = true
		}
		if lapsed && n.cfg.Store.Leave(attempt, n.lease.Load().name) == nil && n.join(attempt) == nil {
			n.cfg.Logger.Info("the node has a new lease")
			lapsed = false
		}
		if nodes, err := n.cfg.Store.Nodes(attempt); err == nil {
			h.Seen(len(nodes))
			n.meet(nodes)
		}
		cancel()
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// meet notes who holds a lease, and stops waiting for those who have lost theirs, since their users can now be taken.
func (n *Node) meet(nodes []string) {
	for _, known := range n.Others() {
		if !slices.ContainsFunc(nodes, func(node string) bool { return process(node) == process(known) }) {
			n.links.giveUp(process(known))
		}
	}
	n.others.Store(new(slices.DeleteFunc(nodes, func(node string) bool { return process(node) == n.links.self })))
}

// renew says whether the lease still holds.
func (n *Node) renew(ctx context.Context) bool {
	old, asked := n.lease.Load(), time.Now()
	ctx, cancel := context.WithDeadline(ctx, old.until)
	defer cancel()
	switch err := n.cfg.Store.Renew(ctx, old.name, leaseLife); {
	case errors.Is(err, store.ErrLapsed):
		n.lease.CompareAndSwap(old, &lease{name: old.name})
	case err == nil && n.Self() != "":
		n.lease.CompareAndSwap(old, &lease{old.name, asked.Add(leaseTrust)})
	}
	return n.Self() != ""
}
