package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
	"github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/internal/store/storetest"
)

func TestALiveStoreMovesToPostgreSQLWithItsTimer(t *testing.T) {
	t.Parallel()
	database, file := storetest.Postgres(t), filepath.Join(t.TempDir(), "backup.jsonl")
	old := binarytest.Serve(t, binarytest.Command{})
	d := old.Dial(client.Config{})
	if _, err := d.Say("set a timer for an hour"); err != nil {
		t.Fatal(err)
	}
	last := binarytest.Until[*events.TurnDone](d).Seq
	for _, args := range [][]string{{"export", file, "--data", old.Data}, {"import", file, "--database", database}} {
		if p := (binarytest.Command{Args: args}).Start(t); p.Wait() != 0 {
			t.Fatalf("%s: %s", args[0], p.Stderr.String())
		}
	}
	moved := binarytest.Serve(t, binarytest.Command{Args: []string{"--database", database}}).Dial(client.Config{})
	if seq := binarytest.Until[*events.Ready](moved).Seq; seq != last {
		t.Errorf("the session has %d facts, and had %d", seq, last)
	}
	binarytest.Until(moved, func(j *events.JobUpdated) bool { return j.Tool == "set_timer" })
}

func TestTheConfigTurnsBuiltInToolsOn(t *testing.T) {
	t.Parallel()
	root, file := t.TempDir(), filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(file, []byte("builtin:\n  todo:\n  files: {root: '"+root+"', auto_approve: true}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	d := binarytest.Serve(t, binarytest.Command{Args: []string{"--config", file}}).Dial(client.Config{})
	for _, text := range []string{`call write_file {"path":"a.txt","content":"hello"}`, "call read_todos"} {
		if _, err := d.Say(text); err != nil {
			t.Fatal(err)
		}
		if done := binarytest.Until[*events.CallDone](d); done.Status != events.StatusOK {
			t.Fatalf("%s: %+v", text, done)
		}
	}
	if written, err := os.ReadFile(filepath.Join(root, "default", "me", "a.txt")); string(written) != "hello" {
		t.Errorf("the file holds %q: %v", written, err)
	}
}
