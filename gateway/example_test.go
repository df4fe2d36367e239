package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"os"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	"github.com/unirealtime/unirealtime/session/model/demo"
)

func Example() {
	ctx := context.Background()
	data, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(data)
	g, err := gateway.New(ctx, gateway.Config{Model: demo.New(), Data: data})
	if err != nil {
		panic(err)
	}
	defer func() { _ = g.Shutdown(ctx) }()

	// It mounts in an existing server.
	http.NewServeMux().Handle("/assistant/", http.StripPrefix("/assistant", g))

	// The card is stored, and waits for Ann's devices.
	fmt.Println(g.User("", "ann").PushCard(ctx, events.Card{ID: "door", Title: "The front door is open"}))
	// Output: door <nil>
}
