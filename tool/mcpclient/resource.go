package mcpclient

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
)

var (
	// notFound are the codes for a missing resource: before 2026-07-28, since then, and from a server that has none.
	notFound = []int64{-32002, jsonrpc.CodeInvalidParams, jsonrpc.CodeMethodNotFound}
	// climbing finds what could lead a URI out of the pattern that it matches: "..", however spelt, and what parsers drop.
	climbing = regexp.MustCompile(`(?i)([/\\:=]|%2f|%5c)(\.|%2e){2}($|[/\\?#; ]|%2f|%5c)|[[:cntrl:]]`)
)

// Resolve reads a resource for a caller. It asks the servers whose Resources
// match uri, in order of name. The error wraps [fs.ErrNotExist] if none has it.
func (c *Clients) Resolve(ctx context.Context, call *tool.Call, uri string) ([]events.Block, error) {
	var failure error
	for _, s := range c.servers {
		if !s.Resources.Match(uri) || climbing.MatchString(uri) || s.RequiredScope != "" && !slices.Contains(call.Scopes, s.RequiredScope) {
			continue
		}
		o, err := s.request(ctx, call, func(ctx context.Context, session *session) {
			_, _ = session.mcp.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
		})
		if contents := o.result.Get("contents").Array(); len(contents) > 0 {
			var content []events.Block
			for _, item := range contents {
				content = append(content, resource(item)...)
			}
			return content, nil
		}
		if err != nil && !slices.Contains(notFound, o.code()) {
			// Only the words are kept: a reading changes nothing, so its outcome is never in doubt.
			failure = cmp.Or(failure, fmt.Errorf("the resource could not be read: %s", err.Error()))
		}
	}
	return nil, cmp.Or(failure, fmt.Errorf("no MCP server offers %.200q: %w", uri, fs.ErrNotExist))
}
