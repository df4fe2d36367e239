package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// Leases are timed by PostgreSQL's clock alone, so the nodes' clocks need not agree.
const (
	databaseNow = `CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`
	// unheld says that a user's row names no node with a lease.
	unheld = `NOT EXISTS (SELECT 1 FROM uni_nodes WHERE uni_nodes.id = uni_users.node AND expires > ` + databaseNow + `)`

	getPlace = `SELECT node, version, ` + unheld + ` FROM uni_users WHERE workspace = $1 AND owner = $2`
	// claim raises the version, which fences the last owner, and fails if anyone has done so since the row was read.
	claim = `INSERT INTO uni_users (workspace, owner, version, busy, node) VALUES ($1, $2, 1, false, $3)
		ON CONFLICT (workspace, owner) DO UPDATE SET node = $3, version = uni_users.version + 1 WHERE uni_users.version = $4 RETURNING 1`
	getNodeDue = `SELECT workspace, owner FROM uni_users WHERE due <= $1 AND (node = $2 OR ` + unheld + `) ORDER BY due`
	getOrphans = `SELECT workspace, owner FROM uni_users WHERE busy AND ` + unheld
	getNodes   = `SELECT id FROM uni_nodes WHERE expires > ` + databaseNow + ` ORDER BY id`

	takeLease  = `INSERT INTO uni_nodes (id, expires) VALUES ($1, ` + databaseNow + ` + $2)`
	renewLease = `UPDATE uni_nodes SET expires = ` + databaseNow + ` + $2 WHERE id = $1 AND expires > ` + databaseNow
	dropLease  = `DELETE FROM uni_nodes WHERE id = $1`
	// reap also ends the open transactions of a node whose lease has run out. If it is paused, they would hold its users' rows for ever.
	reap = `WITH dead AS (DELETE FROM uni_nodes WHERE expires <= ` + databaseNow + ` RETURNING id)
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity, dead
		WHERE application_name = 'unirealtime ' || split_part(dead.id, '-', 1) AND backend_xid IS NOT NULL AND pid <> pg_backend_pid()`
)

var nodeQueries = []string{getPlace, claim, getNodeDue, getOrphans, getNodes}

// ErrLapsed says that a lease has run out, and cannot be renewed.
var ErrLapsed = errors.New("store: the node's lease has run out")

// Join takes a lease under a name that has never been used, which is the node's for as long as it renews it.
func (s *Store) Join(ctx context.Context, life time.Duration) (node string, err error) {
	node = s.process + "-" + newID()
	_, err = s.leases.ExecContext(ctx, takeLease, node, life.Milliseconds())
	return node, leaseError(err)
}

// Renew extends a lease, and clears away those of others that have run out.
func (s *Store) Renew(ctx context.Context, node string, life time.Duration) error {
	result, err := s.leases.ExecContext(ctx, renewLease, node, life.Milliseconds())
	if err != nil {
		return leaseError(err)
	}
	if n, _ := result.RowsAffected(); n == 0 {
		return ErrLapsed
	}
	_, _ = s.leases.ExecContext(ctx, reap) // the next renewal tries again
	return nil
}

// Leave gives a lease up, so that other nodes may take the users that it held.
func (s *Store) Leave(ctx context.Context, node string) error {
	_, err := s.leases.ExecContext(ctx, dropLease, node)
	return leaseError(err)
}

func leaseError(err error) error {
	if err != nil {
		return fmt.Errorf("store: the node's lease: %w", explainPostgres(err))
	}
	return nil
}

// Nodes lists the nodes that hold a lease.
func (s *Store) Nodes(ctx context.Context) (nodes []string, err error) {
	err = s.each(ctx, getNodes, nil, func(rows *sql.Rows) error {
		nodes = append(nodes, "")
		return rows.Scan(&nodes[len(nodes)-1])
	})
	return nodes, err
}

// Place returns the node that holds a user. If none does, node takes them.
func (s *Store) Place(ctx context.Context, key Key, node string) (owner string, err error) {
	for {
		version, free := int64(0), true
		err := s.each(ctx, getPlace, key.args(), func(rows *sql.Rows) error { return rows.Scan(&owner, &version, &free) })
		if err != nil || !free {
			return owner, err
		}
		err = s.each(ctx, claim, append(key.args(), node, version), func(*sql.Rows) error { free = false; return nil })
		if err != nil || !free {
			return node, err
		}
	}
}

// Neglected lists the users whom node should wake: those due by until that
// are its own or nobody's, and those whose work died with the node that held them.
func (s *Store) Neglected(ctx context.Context, node string, until time.Time) ([]Key, error) {
	due, err := s.keys(ctx, getNodeDue, until.UnixMilli(), node)
	if err != nil {
		return nil, err
	}
	orphans, err := s.keys(ctx, getOrphans)
	return append(due, orphans...), err
}
