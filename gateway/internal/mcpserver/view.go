package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	viewURI  = "ui://unirealtime/card"
	viewType = "text/html;profile=mcp-app"
)

// addView offers the one MCP Apps view. It holds nothing of any user's: cards come with each result.
func (s *Server) addView() {
	view, origins := s.cfg.Sandbox.MCPView(), s.cfg.Sandbox.Origins()
	meta := mcp.Meta{"ui": map[string]any{"prefersBorder": false, "csp": map[string]any{"connectDomains": origins, "resourceDomains": origins}}}
	s.sdk.AddResource(&mcp.Resource{URI: viewURI, Name: "card", Description: "Shows the cards in a tool's result.", MIMEType: viewType, Meta: meta},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: view, Meta: meta}}}, nil
		})
}
