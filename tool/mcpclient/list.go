package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
)

const (
	maxPages       = 1000
	maxListing     = 32 << 20 // bytes
	maxDescription = 16 << 10
	maxTitle       = 200
)

// A listed tool is as the server wrote it, with any reason not to offer it.
type listed struct {
	gjson.Result
	fault error
}

func (s *session) list(ctx context.Context) (tools []listed, err error) {
	ctx, cancel := context.WithTimeout(ctx, openLimit)
	defer cancel()
	for cursor, pages, size := "", 0, 0; pages < maxPages && size < maxListing; pages++ {
		ctx, x := track(ctx)
		page, err := s.mcp.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		o := x.seen()
		if !o.result.Exists() {
			if can := s.mcp.InitializeResult().Capabilities; o.refusal.Exists() && (can == nil || can.Tools == nil) {
				return nil, nil // it has only resources
			}
			return nil, fmt.Errorf("its tools could not be listed: %w", o.cause(ctx))
		}
		// One odd tool makes the SDK refuse its whole page. Otherwise it leaves out those that it cannot call.
		callable := map[string]bool{}
		if err == nil {
			for _, t := range page.Tools {
				callable[t.Name] = true
			}
		}
		for _, t := range o.result.Get("tools").Array() {
			entry := listed{Result: t}
			switch name := t.Get("name"); {
			case name.Str == "":
				entry.fault = errors.New("it has no name")
			case err == nil && !callable[name.Str]:
				entry.fault = errors.New("an x-mcp-header in its schema is not valid")
			case t.Get("execution.taskSupport").Str == "required":
				entry.fault = errors.New("it runs only as an MCP task, which the gateway does not speak")
			}
			tools = append(tools, entry)
		}
		if cursor = o.result.Get("nextCursor").Str; cursor == "" {
			return tools, nil
		}
		size += len(o.result.Raw)
	}
	return nil, fmt.Errorf("its list of tools goes on past %d pages or %d MiB", maxPages, maxListing>>20)
}

// An offer is what became of a listed tool. It is kept for a skipped one too, so that the log says so once.
type offer struct {
	tool.Descriptor
	registered bool
}

// publish makes the registry match tools, and leaves alone those that have not changed.
func (s *server) publish(tools []listed) {
	s.listMu.Lock()
	defer s.listMu.Unlock()
	next := map[string]offer{}
	for _, t := range tools {
		name := t.Get("name").Str
		if _, repeated := next[name]; repeated || s.Tools != nil && !s.Tools.Match(name) || !forModels(t) {
			continue
		}
		d := s.traits(name)
		d.Name, d.Description = s.name+"."+name, events.Cut(t.Get("description").Str, maxDescription)
		d.Title = events.Cut(cmp.Or(t.Get("title").Str, t.Get("annotations.title").Str), maxTitle)
		d.Parameters = json.RawMessage(t.Get("inputSchema").Raw)
		was, known := s.offered[name]
		if known && reflect.DeepEqual(was.Descriptor, d) && was.registered == (t.fault == nil) {
			next[name] = was
			continue
		}
		made := tool.Dynamic(d, s.handler(name))
		err := cmp.Or(t.fault, made.Err())
		if err == nil {
			err = s.put(made, was.registered)
		}
		if err != nil && (was.registered || !reflect.DeepEqual(was.Descriptor, d)) {
			s.logger.Warn("a tool of an MCP server is left out", "tool", events.Cut(name, maxTitle), "error", events.Cut(err.Error(), 500))
		}
		next[name] = offer{d, err == nil}
	}
	for name, was := range s.offered {
		if was.registered && !next[name].registered {
			_ = s.registry.Remove(was.Name) // the program may have removed it already
		}
	}
	if s.offered == nil {
		s.warnUnmatched(tools)
	}
	s.offered = next
}

func (s *server) warnUnmatched(tools []listed) {
	for _, pattern := range slices.Concat(s.Tools, s.AutoApprove) {
		if !slices.ContainsFunc(tools, func(t listed) bool { return Patterns{pattern}.Match(t.Get("name").Str) }) {
			s.logger.Warn("a pattern matches none of the MCP server's tools: write names as the server does, without its own name before them", "pattern", pattern)
		}
	}
}

func (s *server) put(t *tool.Tool, replacing bool) error {
	if replacing {
		return s.registry.Replace(t)
	}
	return s.registry.Register(t)
}

// forModels is false for a tool that only an MCP Apps view may call.
func forModels(t listed) bool {
	visibility := t.Get("_meta.ui.visibility")
	return !visibility.IsArray() || slices.ContainsFunc(visibility.Array(), func(v gjson.Result) bool { return v.Str == "model" })
}
