//go:build unix

package files_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/unirealtime/unirealtime/tool/files"
)

// everyUse is a call of each tool on a path.
func everyUse(path string) map[string]args {
	return map[string]args{
		"read_file": {"path": path}, "glob": {"path": path, "pattern": "**"}, "grep": {"path": path, "pattern": "."},
		"write_file":    {"path": path, "content": "changed"},
		"edit_file":     {"path": path, "old_text": "cells", "new_text": "changed"},
		"edit_notebook": {"path": path, "action": "insert", "source": "changed"},
	}
}

func TestNoToolLeavesTheUsersFolder(t *testing.T) {
	const secret = `{"cells": [], "secret": 1}`
	top := newDesk(t)
	c := files.Config{Root: top.path("root")}
	for _, name := range []string{"f", "root/f", "root/w/f", "root/w/other/f", "root/w/other/secret"} {
		top.put(name, secret)
	}
	d := deskOf(t, c, "w", "u")
	outside := func() (found []string) {
		must(t, filepath.WalkDir(top.dir, func(path string, e fs.DirEntry, err error) error {
			if path == d.dir {
				return fs.SkipDir
			}
			data, _ := os.ReadFile(path)
			found = append(found, path+string(data))
			return err
		}))
		return found
	}
	before := outside()
	path := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"..", "..", ".", "x", "y", "sub", "f", "other", "../other", "../other/f", "../new", top.dir}), 1, 3),
		func(parts []string) string { return strings.Join(parts, "/") })
	rapid.Check(t, func(r *rapid.T) {
		must(t, os.RemoveAll(d.dir))
		d.put("sub/f", "mine")
		for _, link := range []string{"x", "y", "sub/x"} {
			must(t, os.Symlink(path.Draw(r, link), d.path(link)))
		}
		for _, name := range []string{path.Draw(r, "path"), "x", "x/f", "sub/x", "."} {
			texts := d.run("glob", args{"pattern": name + "/*"}).Text()
			for tool, a := range everyUse(name) {
				texts += d.run(tool, a).Text()
			}
			if strings.Contains(texts, "secret") || !slices.Equal(outside(), before) {
				r.Fatalf("%q reached outside: %s\n%q", name, texts, outside())
			}
		}
	})
}

func TestAPipeIsRefusedWithoutWaiting(t *testing.T) {
	d := newDesk(t)
	must(t, syscall.Mkfifo(d.path("pipe"), 0o600))
	for _, name := range []string{"pipe", "pipe/below"} {
		for tool, a := range everyUse(name) {
			d.refuses(tool, a, "pipe")
		}
	}
	d.gives("grep", args{"pattern": "."}, "[Nothing matches.]")
	d.gives("glob", args{"pattern": "pipe/*"}, "[Nothing matches.]\n"+`[Not searched in full: "pipe": not a directory.]`)
}

func TestAWriteKeepsTheModeAndTheLinkAndIsOneStep(t *testing.T) {
	d := newDesk(t)
	d.put("real/script", "old")
	must(t, os.Chmod(d.path("real/script"), 0o777))
	must(t, os.Symlink("real/script", d.path("link")))
	reader, err := os.Open(d.path("link"))
	must(t, err)
	defer reader.Close()
	d.gives("write_file", args{"path": "link", "content": "newer"}, `Wrote 5 bytes to "link".`)
	info, err := os.Stat(d.path("real/script"))
	must(t, err)
	if n, _ := reader.Read(make([]byte, 9)); n != len("old") || info.Mode() != 0o777 || d.get("real/script") != "newer" {
		t.Errorf("an earlier reader got %d bytes; the file is %v, %q", n, info.Mode(), d.get("real/script"))
	}
	d.gives("write_file", args{"path": "new/deep/f", "content": ""}, `Wrote 0 bytes to "new/deep/f".`)
	d.gives("glob", args{"pattern": "**"}, "link\nnew/\nreal/\nnew/deep/\nnew/deep/f\nreal/script")
	must(t, os.Chmod(d.path("real/script"), 0o444))
	d.refuses("write_file", args{"path": "link", "content": ""}, "read-only")
}
