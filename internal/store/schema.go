package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
)

// format is the version of the schema, and of what the gateway stores in it.
const format = 1

// Tables have a prefix because a PostgreSQL schema may hold an application's
// own. Times are Unix milliseconds. The first two columns of uni_meta must
// never change: every version reads them to learn whether it may go on.
const schema = `
CREATE TABLE uni_meta (format BIGINT NOT NULL, id TEXT NOT NULL, probe BYTES);

CREATE TABLE uni_users (
	workspace BYTES NOT NULL, owner BYTES NOT NULL,
	version BIGINT NOT NULL, due BIGINT, busy BOOLEAN NOT NULL,
	PRIMARY KEY (workspace, owner)
) SMALL_ROWS;
CREATE INDEX uni_users_due ON uni_users (due) WHERE due IS NOT NULL;
CREATE INDEX uni_users_busy ON uni_users (busy) WHERE busy;

CREATE TABLE uni_sessions (
	workspace BYTES NOT NULL, owner BYTES NOT NULL, session BYTES NOT NULL,
	epoch BYTES NOT NULL, title BYTES NOT NULL,
	seq BIGINT NOT NULL, tail BIGINT NOT NULL, turn BIGINT NOT NULL, used BIGINT NOT NULL,
	PRIMARY KEY (workspace, owner, session)
) SMALL_ROWS;
CREATE INDEX uni_sessions_open ON uni_sessions (workspace, owner, turn) WHERE turn > 0;

CREATE TABLE uni_facts (
	workspace BYTES NOT NULL, owner BYTES NOT NULL, session BYTES NOT NULL,
	seq BIGINT NOT NULL CHECK (seq > 0), event BYTES NOT NULL, private BYTES,
	PRIMARY KEY (workspace, owner, session, seq)
);

CREATE TABLE uni_records (
	workspace BYTES NOT NULL, owner BYTES NOT NULL, kind BYTES NOT NULL, id BYTES NOT NULL,
	data BYTES NOT NULL,
	PRIMARY KEY (workspace, owner, kind, id)
);

CREATE TABLE uni_marks (
	workspace BYTES NOT NULL, owner BYTES NOT NULL, session BYTES NOT NULL, kind BYTES NOT NULL, id BYTES NOT NULL,
	value BYTES NOT NULL,
	PRIMARY KEY (workspace, owner, session, kind, id)
) SMALL_ROWS;

CREATE TABLE uni_media (
	workspace BYTES NOT NULL, owner BYTES NOT NULL, session BYTES NOT NULL, id BYTES NOT NULL,
	type BYTES NOT NULL, data BYTES NOT NULL,
	PRIMARY KEY (workspace, owner, session, id)
)`

// A dialect is what the schema needs to know of a database.
type dialect struct {
	bytes     string // the type of a string of bytes
	smallRows string // the option for a table whose rows are best kept in its index
	exists    string // a query for whether uni_meta exists
}

// setUp creates the schema or checks its format, and returns the store's id.
// The caller holds the lock that keeps other gateways out.
func (d dialect) setUp(ctx context.Context, db database) (id string, err error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return "", err
	}
	defer func() { _ = tx.Rollback() }()

	var exists bool
	if err := tx.QueryRowContext(ctx, d.exists).Scan(&exists); err != nil {
		return "", err
	}
	if exists {
		var found int64
		if err := tx.QueryRowContext(ctx, `SELECT format, id FROM uni_meta`).Scan(&found, &id); err != nil {
			return "", fmt.Errorf("reading the store's format: %w", err)
		}
		if found != format {
			return "", fmt.Errorf("the store has format %d, and this version reads only format %d; it was left untouched: run a newer unirealtime", found, format)
		}
		return id, nil
	}

	if _, err := tx.ExecContext(ctx, strings.NewReplacer("BYTES", d.bytes, "SMALL_ROWS", d.smallRows).Replace(schema)); err != nil {
		return "", fmt.Errorf("creating the tables: %w", err)
	}
	id = strings.ToLower(rand.Text()[:10])
	if _, err := tx.ExecContext(ctx, `INSERT INTO uni_meta (format, id) VALUES ($1, $2)`, format, id); err != nil {
		return "", err
	}
	return id, tx.Commit()
}
