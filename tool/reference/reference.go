// Package reference holds the built-in tool that turns a URI into content, through a list of resolvers.
package reference

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
)

const maxListed = 100 // entries in the tool's description

// A Resolver returns what a URI stands for. An error that wraps [fs.ErrNotExist] passes the URI to the next.
// Nobody is asked first, so it must change nothing, and give a caller only what they may see.
type Resolver interface {
	Resolve(ctx context.Context, call *tool.Call, uri string) ([]events.Block, error)
}

// Config holds texts that every user may look up.
type Config struct {
	Entries []Entry `yaml:"entries"`
}

// An Entry is one text. The model is told its URI and description.
type Entry struct {
	URI         string `yaml:"uri"`
	Description string `yaml:"description"`
	Text        string `yaml:"text"`
}

type args struct {
	URI string `json:"uri" jsonschema:"minLength=1,maxLength=4096"`
}

// Tools returns read_reference, which tries the config's entries and then each resolver in turn.
func Tools(c Config, resolvers ...Resolver) ([]*tool.Tool, error) {
	if slices.Contains(resolvers, nil) {
		return nil, errors.New("reference: a resolver is nil")
	}
	if len(c.Entries)+len(resolvers) == 0 {
		return nil, errors.New("reference: there is nothing to look up; add entries, or a resolver such as an MCP server")
	}
	memory, description := new(Memory), "Fetch the content that a URI refers to."
	for i, e := range c.Entries {
		uri := strings.TrimSpace(e.URI)
		switch {
		case uri == "" || e.Text == "":
			return nil, fmt.Errorf("reference: entry %d needs a uri and a text", i+1)
		case memory.blocks[uri] != nil:
			return nil, fmt.Errorf("reference: two entries have the uri %q", uri)
		case len(e.Text) > tool.MaxResultText:
			return nil, fmt.Errorf("reference: the text of %q is over %d bytes; split it", uri, tool.MaxResultText)
		case i < maxListed:
			description += strings.TrimSuffix("\n- "+uri+": "+e.Description, ": ")
		}
		memory.Set(uri, events.Text(e.Text))
	}
	resolvers = append([]Resolver{memory}, resolvers...)
	return []*tool.Tool{tool.New(tool.Descriptor{
		Name: "read_reference", Title: "Look up a reference", Description: description,
		Scope: tool.Read, AutoApprove: true, ConcurrencySafe: true, RollbackSafe: true, Repeatable: true,
	}, func(ctx context.Context, call *tool.Call, a args) (tool.Result, error) {
		for _, r := range resolvers {
			if blocks, err := r.Resolve(ctx, call, strings.TrimSpace(a.URI)); !errors.Is(err, fs.ErrNotExist) {
				return tool.Result{Content: blocks}, err
			}
		}
		return tool.Errorf("Nothing is known by the URI %.200q.", a.URI), nil
	})}, nil
}

// Memory is a [Resolver] that gives every caller the same blocks. The zero value is empty, and safe for concurrent use.
type Memory struct {
	mu     sync.RWMutex
	blocks map[string][]events.Block
}

// Set makes uri stand for blocks, whose media must not change afterwards. With no blocks, it forgets uri.
func (m *Memory) Set(uri string, blocks ...events.Block) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.blocks == nil {
		m.blocks = map[string][]events.Block{}
	}
	if m.blocks[uri] = slices.Clone(blocks); len(blocks) == 0 {
		delete(m.blocks, uri)
	}
}

// Resolve returns what was set for uri.
func (m *Memory) Resolve(_ context.Context, _ *tool.Call, uri string) ([]events.Block, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if blocks, ok := m.blocks[uri]; ok {
		return slices.Clone(blocks), nil
	}
	return nil, fs.ErrNotExist
}
