package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// mcpCommand is an MCP server on stdio that has no tools of its own. It passes each
// request to a running gateway, since that is where the user's devices are.
type mcpCommand struct {
	User string `default:"${user}" help:"Whom to sign in as with the local secret."`
	targetFlags
}

func (c *mcpCommand) Run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return c.serve(ctx, &mcp.StdioTransport{})
}

func (c *mcpCommand) serve(ctx context.Context, transport mcp.Transport) error {
	gateway, err := c.find()
	if err != nil {
		return err
	}
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}, Resources: &mcp.ResourceCapabilities{}}
	capabilities.AddExtension("io.modelcontextprotocol/ui", nil)
	server := mcp.NewServer(&mcp.Implementation{Name: "unirealtime", Version: "stdio"}, &mcp.ServerOptions{Capabilities: capabilities})
	server.AddReceivingMiddleware(gateway.forward)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go gateway.follow(ctx, func() {
		// The SDK announces only changes to its own list, which no host sees.
		server.AddTool(&mcp.Tool{Name: "unlisted", InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
	})
	host, err := server.Connect(ctx, transport, nil)
	if err != nil {
		return err
	}
	// Exiting drops the requests that are open, and the gateway interrupts their calls.
	ended := make(chan error, 1)
	go func() { ended <- host.Wait() }()
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	return err
}

// A relayed result is passed on as it came, since decoding would round large numbers.
type relayed struct {
	mcp.ResultBase
	encoded string
}

func (r *relayed) MarshalJSON() ([]byte, error) { return []byte(r.encoded), nil }

func (g *mcpGateway) forward(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		params, name := map[string]any{}, ""
		var progress any
		switch req := req.(type) {
		case *mcp.CallToolRequest:
			name, progress = req.Params.Name, req.Params.GetProgressToken()
			params["name"], params["arguments"] = name, req.Params.Arguments
		case *mcp.ReadResourceRequest:
			name, params["uri"] = req.Params.URI, req.Params.URI
		case *mcp.ListToolsRequest, *mcp.ListResourcesRequest: // each is one page
		default:
			return next(ctx, method, req)
		}
		result, err := g.request(ctx, method, name, params, func(notice gjson.Result) {
			if progress != nil && notice.Get("method").Str == "notifications/progress" {
				_ = req.GetSession().(*mcp.ServerSession).NotifyProgress(ctx, &mcp.ProgressNotificationParams{
					ProgressToken: progress, Progress: notice.Get("params.progress").Num, Message: notice.Get("params.message").Str,
				})
			}
		})
		if err != nil {
			return nil, err
		}
		return &relayed{encoded: result}, nil
	}
}

// follow calls changed whenever the gateway's tools may have, which includes each time that it comes back.
func (g *mcpGateway) follow(ctx context.Context, changed func()) {
	for said := ""; ; {
		wanted := map[string]any{"notifications": map[string]bool{"toolsListChanged": true}}
		_, err := g.request(ctx, "subscriptions/listen", "", wanted, func(gjson.Result) { said = ""; changed() })
		if err != nil && ctx.Err() == nil && err.Error() != said {
			said = err.Error()
			fmt.Fprintln(os.Stderr, "unirealtime:", printable(said))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}
