//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/unirealtime/unirealtime/internal/faults"
)

func init() { scenarios["cluster"] = cluster }

const (
	clusterTurns   = 95 // on each socket; with their pings, within its burst of commands
	clusterSockets = 500
)

// cluster measures a socket on its user's node beside one that another node relays over NATS.
// Both nodes share the servers' core, and PostgreSQL and NATS the load's.
func cluster(ctx context.Context, b *bench) error {
	postgres, err := faults.NewPostgres(ctx)
	if err != nil {
		return err
	}
	defer postgres.Close()
	nats, err := faults.NewNATS(ctx, "../..")
	if err != nil {
		return err
	}
	defer nats.Close()
	if err := errors.Join(postgres.Start(ctx), nats.Start(ctx)); err != nil {
		return err
	}
	upstream := obedient()
	defer upstream.Close()

	p := &pair{database: "postgres://postgres@/postgres?host=" + filepath.Dir(postgres.Addr)}
	// Merging does not touch the first text, and would only make each turn last a window.
	node := contender{name: "two nodes", flags: []string{"--merge-window", "0", "--database", p.database, "--nats", "nats://" + nats.Addr}}
	medians, err := b.inTurn([]contender{node}, func(contender) (figures, error) {
		measured := figures{}
		return measured, b.with(ctx, node, upstream.URL+"/v1", func(owner *server) error {
			return b.with(ctx, node, upstream.URL+"/v1", func(edge *server) error {
				ctx, hangUp := context.WithCancel(ctx)
				defer hangUp()
				p.owner, p.edge = owner, edge
				if err := p.turns(ctx, measured); err != nil {
					return err
				}
				return p.sockets(ctx, measured)
			})
		})
	})
	if err != nil {
		return err
	}
	f := medians[0]
	return printTable("Two nodes, on PostgreSQL and NATS", [][]string{
		{"", "local", "relayed", "more"},
		{"first text", f.show("local text ms"), f.show("relayed text ms"), b.within(f, "more text ms", 2)},
		{"ping", f.show("local ping ms"), f.show("relayed ping ms"), b.within(f, "more ping ms", 2)},
		{"idle socket, on the user's node", f.show("local KiB"), f.show("owner KiB"), ""},
		{"idle socket, on the node that relays", "", f.show("edge KiB"), ""},
		{"PostgreSQL, for a turn", f.show("written transactions"), f.show("written rows"), f.show("log KiB") + " of log, " + f.show("tables KiB") + " kept"},
	})
}

// A pair is the node that holds all the users, and one that only relays.
type pair struct {
	owner, edge *server
	database    string
	users       int // so far, since an earlier round's nodes still hold theirs
}

// fresh returns the first of n new users, whom the owner has taken.
func (p *pair) fresh(n int) (first int, _ error) {
	first, p.users = p.users, p.users+n
	return first, each(n, 8, func(i int) error {
		_, err := fetch("GET", "http://"+p.owner.addr+"/v1/users/"+userName(first+i)+"/jobs", "")
		return err
	})
}

// turns has the two sockets take turns, one at a time, so that no two share a write.
func (p *pair) turns(ctx context.Context, measured figures) error {
	first, err := p.fresh(2)
	if err != nil {
		return err
	}
	local, noLocal := p.owner.dial(ctx, userName(first))
	relayed, noRelayed := p.edge.dial(ctx, userName(first+1))
	before, err := p.written(ctx)
	if err := errors.Join(noLocal, noRelayed, err); err != nil {
		return err
	}
	waits := map[string][]time.Duration{}
	for range clusterTurns {
		for name, d := range map[string]*device{"local": local, "relayed": relayed} {
			text, err := d.firstText("Is it on?")
			asked := time.Now()
			if err := errors.Join(err, d.send(map[string]any{"type": "ping"}), d.until("pong", ignore)); err != nil {
				return err
			}
			waits[name+" ping ms"], waits[name+" text ms"] = append(waits[name+" ping ms"], time.Since(asked)), append(waits[name+" text ms"], text)
		}
	}
	for name, values := range waits {
		measured[name] = milliseconds(quantile(values, 0.5))
	}
	for _, kind := range []string{" text ms", " ping ms"} {
		measured["more"+kind] = measured["relayed"+kind] - measured["local"+kind]
	}
	time.Sleep(2 * time.Second) // until the writers have reported their counts of rows
	after, err := p.written(ctx)
	for name := range after {
		measured[name] = (after[name] - before[name]) / (2 * clusterTurns)
	}
	return err
}

// written reads PostgreSQL's totals. A node's renewals of its lease are left out of the rows and transactions.
func (p *pair) written(ctx context.Context) (figures, error) {
	const query = `SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint - sum(n_tup_upd) FILTER (WHERE relname = 'uni_nodes'),
		sum(n_tup_ins + n_tup_upd + n_tup_del) FILTER (WHERE relname <> 'uni_nodes'),
		(pg_current_wal_lsn() - '0/0') / 1024, sum(pg_total_relation_size(relid)) / 1024 FROM pg_stat_user_tables`
	out, err := exec.CommandContext(ctx, filepath.Join(faults.PostgresFolder(), "psql"), "-XAt", "-F", " ", "-c", query, p.database).CombinedOutput()
	names, values, totals := []string{"written transactions", "written rows", "log KiB", "tables KiB"}, strings.Fields(string(out)), figures{}
	if err != nil || len(values) != len(names) {
		return nil, errors.Join(fmt.Errorf("psql: %s", out), err)
	}
	for i, name := range names {
		if totals[name], err = strconv.ParseFloat(values[i], 64); err != nil {
			return nil, err
		}
	}
	return totals, nil
}

// sockets measures the heap and stacks that an idle socket adds, with its user asleep.
func (p *pair) sockets(ctx context.Context, measured figures) error {
	first, err := p.fresh(2 * clusterSockets)
	if err != nil {
		return err
	}
	var owner, edge [3]float64 // before, with the local sockets, and with the relayed ones too
	for step, via := range []*server{nil, p.owner, p.edge} {
		if via != nil {
			err = each(clusterSockets, 8, func(i int) error {
				_, err := via.dial(ctx, userName(first+(step-1)*clusterSockets+i))
				return err
			})
		}
		time.Sleep(1200 * time.Millisecond) // until the users sleep
		var noOwner, noEdge error
		owner[step], _, noOwner = p.owner.memory()
		edge[step], _, noEdge = p.edge.memory()
		if err := errors.Join(err, noOwner, noEdge); err != nil {
			return err
		}
	}
	const per = clusterSockets * 1024
	measured["local KiB"], measured["owner KiB"], measured["edge KiB"] = (owner[1]-owner[0])/per, (owner[2]-owner[1])/per, (edge[2]-edge[1])/per
	return nil
}
