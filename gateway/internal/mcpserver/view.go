package mcpserver

import (
	"context"
	_ "embed"
	"fmt"
	"html"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	viewURI  = "ui://unirealtime/card"
	viewType = "text/html;profile=mcp-app"
)

//go:embed view.js
var viewScript string

// A Sandbox is the web app's page for an HTML card. The view frames the same page, so cards run by the same rules.
type Sandbox struct {
	Page, Policy string
	Origins      []string
}

// addView offers the one MCP Apps view. It holds nothing of any user's: cards come with each result.
func (s *Server) addView() {
	box := s.cfg.Sandbox
	// A page that is not fetched has no headers, so its policy goes first in its markup, and "sandbox" on its frame.
	policy := strings.TrimPrefix(box.Policy, "sandbox allow-scripts; ")
	page := strings.Replace(box.Page, "<title>", `<meta http-equiv="Content-Security-Policy" content="`+html.EscapeString(policy)+`"><title>`, 1)
	view := fmt.Sprintf(`<!doctype html><meta charset="utf-8"><title>Card</title>`+
		`<style>body { display: flow-root; margin: 0; font-family: system-ui, sans-serif } iframe { display: block; width: 100%%; height: 0; border: 0 } p { white-space: pre-wrap }</style>`+
		`<body><template><iframe title="Card" sandbox="allow-scripts" srcdoc="%s"></iframe></template><script type="module">%s</script>`,
		html.EscapeString(page), viewScript)
	origins := []string{}
	for _, origin := range box.Origins {
		origins = append(origins, strings.TrimRight(strings.ToLower(strings.TrimSpace(origin)), "/"))
	}
	meta := mcp.Meta{"ui": map[string]any{"prefersBorder": false, "csp": map[string]any{"connectDomains": origins, "resourceDomains": origins}}}
	s.sdk.AddResource(&mcp.Resource{URI: viewURI, Name: "card", Description: "Shows the cards in a tool's result.", MIMEType: viewType, Meta: meta},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: view, Meta: meta}}}, nil
		})
}
