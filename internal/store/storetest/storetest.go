// Package storetest gives tests an empty store in each kind of database.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/unirealtime/unirealtime/internal/need"
	"github.com/unirealtime/unirealtime/internal/store"
)

// Each runs test as the subtests "sqlite" and "postgres". Both get a fresh Dir.
func Each(t *testing.T, test func(t *testing.T, cfg store.Config)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, store.Config{Dir: t.TempDir()}) })
	t.Run("postgres", func(t *testing.T) { test(t, store.Config{Dir: t.TempDir(), URL: Postgres(t)}) })
}

// Postgres returns the URL of a fresh schema, dropped when the test ends, in
// the server that UNIREALTIME_TEST_POSTGRES names.
func Postgres(t testing.TB) string {
	t.Helper()
	server := need.Env(t, "UNIREALTIME_TEST_POSTGRES")
	u, err := url.Parse(server)
	if err != nil {
		t.Fatal("UNIREALTIME_TEST_POSTGRES is not a URL")
	}
	schema := "test_" + strings.ToLower(rand.Text())
	exec(t, server, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { exec(t, server, "DROP SCHEMA "+schema+" CASCADE") })

	options := u.Query()
	options.Set("search_path", schema)
	u.RawQuery = options.Encode()
	return u.String()
}

func exec(t testing.TB, server, statement string) {
	t.Helper()
	ctx := context.Background() // the test's own has ended by the time of a clean-up
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatal(err)
	}
}
