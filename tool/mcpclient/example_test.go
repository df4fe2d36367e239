package mcpclient_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/mcpclient"
)

func ExampleConnect() {
	home := httptest.NewServer(handler(newServer(), true)) // any MCP server
	defer home.Close()

	registry := &tool.Registry{}
	clients, err := mcpclient.Connect(context.Background(), registry, map[string]mcpclient.Server{
		"home": {URL: home.URL, Headers: map[string]string{"X-User": "{user}"}, Tools: []string{"hello", "echo"}, AutoApprove: []string{"h*"}},
	}, nil)
	if err != nil {
		log.Print(err)
		return
	}
	defer clients.Close()
	for _, d := range registry.List() {
		fmt.Println(d.Name, "asks:", !d.AutoApprove)
	}
	// Output:
	// home.echo asks: true
	// home.hello asks: false
}
