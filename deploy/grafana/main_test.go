package main

import (
	"bytes"
	"os"
	"testing"
)

func TestTheFilesAreCurrent(t *testing.T) {
	for _, b := range boards {
		want, err := b.json()
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(b.path()); !bytes.Equal(got, want) {
			t.Errorf(`%s is out of date: run "go run ." in deploy/grafana`, b.path())
		}
	}
	if files, _ := os.ReadDir(folder); len(files) != len(boards) {
		t.Errorf("%d files for %d dashboards", len(files), len(boards))
	}
}
