package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/unirealtime/unirealtime/tool"
)

const (
	maxSearch = 20 * time.Second
	maxDepth  = 64 // of folders
	maxNotes  = 10
)

type globArgs struct {
	Pattern string `json:"pattern" jsonschema:"minLength=1,maxLength=256" jsonschema_description:"Such as *, **/*.md or src/*.{js,ts}. Only ** crosses folders."`
	Path    string `json:"path,omitempty" jsonschema:"maxLength=1024" jsonschema_description:"The folder to look in."`
	Limit   int    `json:"limit,omitempty" jsonschema:"minimum=1,default=500"`
}

func (a globArgs) where() string { return a.Path }

func glob(ctx context.Context, root *os.Root, name string, args globArgs) (tool.Result, error) {
	pattern, err := checkGlob(args.Pattern)
	if err != nil {
		return tool.Result{}, err
	}
	if _, err := root.Stat(name + "/."); err != nil {
		return tool.Result{}, err
	}
	base, pattern := doublestar.SplitPattern(pattern)
	name = path.Join(name, base)
	depth := maxDepth
	if !strings.Contains(pattern, "**") {
		depth = strings.Count(pattern, "/")
	}
	ctx, cancel := context.WithTimeout(ctx, maxSearch)
	defer cancel()
	found := findings{room: args.Limit}
	walk(root, name, depth, func(dir string, entries []fs.DirEntry, err error) bool {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			found.skip(dir, err)
		}
		for _, entry := range entries {
			if file := path.Join(dir, entry.Name()); ctx.Err() == nil && doublestar.MatchUnvalidated(pattern, below(name, file)) {
				if entry.IsDir() {
					file += "/"
				}
				found.add(printable(file))
			}
		}
		return ctx.Err() == nil && !found.full
	})
	return found.result(ctx)
}

func checkGlob(pattern string) (string, error) {
	clean := path.Clean(pattern)
	switch {
	case !fs.ValidPath(clean):
		return "", fmt.Errorf("the pattern %q is outside the user's folder; make it relative", pattern)
	case !doublestar.ValidatePattern(clean):
		return "", fmt.Errorf("the pattern %q has a bracket or brace that is not closed", pattern)
	case strings.Count(clean, "{") > 3: // each multiplies the work
		return "", fmt.Errorf("the pattern %q has more than 3 pairs of braces", pattern)
	}
	return clean, nil
}

// below returns the path of file from dir.
func below(dir, file string) string { return strings.TrimPrefix(file, dir+"/") }

// printable keeps a file's name to one line of valid text.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }) {
		return fmt.Sprintf("%q", name)
	}
	return name
}

// walk visits dir and then the folders in it, in order of name, until visit returns false.
// It follows no link, and does not enter the folders of version control.
func walk(root *os.Root, dir string, depth int, visit func(dir string, entries []fs.DirEntry, err error) bool) bool {
	entries, err := list(root, dir)
	if !visit(dir, entries, err) {
		return false
	}
	for _, entry := range entries {
		if depth > 0 && entry.IsDir() && !slices.Contains([]string{".git", ".hg", ".svn"}, entry.Name()) &&
			!walk(root, path.Join(dir, entry.Name()), depth-1, visit) {
			return false
		}
	}
	return true
}

func list(root *os.Root, dir string) ([]fs.DirEntry, error) {
	folder, err := root.Open(dir + "/.") // which a pipe cannot satisfy
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	return entries, err
}

// findings is a search's answer, which stays within bounds and says what it lacks.
type findings struct {
	room  int // for lines
	size  int
	full  bool
	lines []string
	notes []string
}

func (f *findings) add(line string) {
	if f.full = f.full || len(f.lines) == f.room || f.size > maxAnswer; !f.full {
		f.lines, f.size = append(f.lines, line), f.size+len(line)+1
	}
}

func (f *findings) skip(name string, err error) {
	f.notes = append(f.notes, fmt.Sprintf("[Not searched in full: %.200q: %v.]", name, cause(err)))
}

func (f *findings) merge(more *findings) {
	for _, line := range more.lines {
		f.add(line)
	}
	f.full, f.notes = f.full || more.full, append(f.notes, more.notes...)
}

func (f *findings) result(ctx context.Context) (tool.Result, error) {
	if len(f.lines) == 0 {
		f.lines = []string{"[Nothing matches.]"}
	}
	if len(f.notes) > maxNotes {
		f.notes = append(f.notes[:maxNotes], fmt.Sprintf("[Nor were %d more.]", len(f.notes)-maxNotes))
	}
	switch {
	case f.full:
		f.notes = append(f.notes, "[There is more. Narrow the pattern or the path, or raise the limit.]")
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		f.notes = append(f.notes, "[The search ran out of time. Narrow the path.]")
	case ctx.Err() != nil:
		return tool.Result{}, ctx.Err()
	}
	return tool.Text(strings.Join(append(f.lines, f.notes...), "\n")), nil
}
