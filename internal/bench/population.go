//go:build linux

package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	_ "modernc.org/sqlite"

	"github.com/unirealtime/unirealtime/internal/standin"
)

const sessionsEach = 10

// obedient is an upstream that makes the calls that it is told to, and otherwise says a word.
func obedient() *httptest.Server {
	return httptest.NewServer(model(func(r *standin.Request) standin.Script {
		if call, ok := obey(r); ok {
			return call
		}
		return standin.Script{standin.Text("Yes.")}
	}))
}

// population returns the gateway on a store where each user has ten sessions, "0" to "9",
// and each of those a turn that set a timer for days ahead. It is made once, and scenarios share it.
func (b *bench) population(ctx context.Context, upstream string) (contender, error) {
	c := contender{name: "gateway", data: filepath.Join(b.dir, "population")}
	if b.populated {
		return c, nil
	}
	log.Printf("storing %d sessions", *users*sessionsEach)
	if err := b.with(ctx, c, upstream, func(s *server) error {
		return each(sessionsEach, 1, func(i int) error {
			d, err := s.attach(ctx, userName(0), map[string]any{"session": fmt.Sprint(i)}, ignore)
			if err == nil {
				defer d.close()
				_, err = d.setTimer(fmt.Sprint(i+1, " days"))
			}
			return err
		})
	}); err != nil {
		return c, err
	}
	b.populated = true
	return c, clone(ctx, c.data, 0, *users)
}

// setTimer returns the timer's job.updated.
func (d *device) setTimer(length string) (job gjson.Result, err error) {
	err = d.say(fmt.Sprintf(`call set_timer {"duration": %q}`, length), func(kind string, event gjson.Result) {
		if kind == "job.updated" && event.Get("due_at").Exists() {
			job = event
		}
	})
	if err == nil && !job.Exists() {
		err = fmt.Errorf("no timer was set for %s", length)
	}
	return job, err
}

// clone copies a user's rows to the users after them, until there are n alike. To take
// all their turns would need minutes. The gateway must not be running.
func clone(ctx context.Context, data string, first, n int) (err error) {
	file := filepath.Join(data, "store.db")
	if _, err := os.Stat(file); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", file+"?_pragma=cache_size(-200000)")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	var statements string
	// Text and blobs can hold the user's name, and keep their type.
	if err := db.QueryRowContext(ctx, `
		SELECT group_concat(statement, ';') FROM (
			SELECT 'INSERT INTO ' || t.name || ' SELECT ' || group_concat(replace(
				'CASE typeof(@) WHEN ''blob'' THEN CAST(replace(@, old, new) AS BLOB) WHEN ''text'' THEN replace(@, old, new) ELSE @ END',
				'@', 'r."' || c.name || '"'), ',' ORDER BY c.cid)
				|| ' FROM names CROSS JOIN (SELECT * FROM ' || t.name || ' WHERE CAST(owner AS TEXT) = ''FIRST'' LIMIT -1) r' AS statement
			FROM sqlite_schema t, pragma_table_info(t.name) c
			WHERE t.type = 'table' GROUP BY t.name HAVING sum(c.name = 'owner'))`).Scan(&statements); err != nil {
		return err
	}
	script := []string{"BEGIN", "CREATE TEMP TABLE names (old, new)"}
	for i := first + 1; i < first+n; i++ {
		script = append(script, fmt.Sprintf("INSERT INTO names VALUES ('%s', '%s')", userName(first), userName(i)))
	}
	script = append(script, strings.ReplaceAll(statements, "FIRST", userName(first)), "COMMIT")
	_, err = db.ExecContext(ctx, strings.Join(script, ";"))
	return err
}
