// Command relay is the gateway's peer in the benchmark: what one would write in
// an afternoon. It reads the SDK's typed stream, writes each token to the socket
// as it comes, and keeps the history in memory. It checks and stores nothing.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

type event struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve")
	baseURL := flag.String("base-url", "", "the upstream")
	model := flag.String("model", "openai/bench", "the provider, as the gateway's flag spells it")
	flag.Parse()
	name, _, _ := strings.Cut(*model, "/")
	if providers[name] == nil {
		log.Fatalf("there is no provider %q", name)
	}
	// The default of two idle connections would make the relay dial for most turns.
	pool := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}
	ask := providers[name](*baseURL, pool)
	server := &http.Server{Addr: *listen, ReadHeaderTimeout: time.Minute}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		socket, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = socket.CloseNow() }()
		log.Print(converse(context.Background(), ask, socket))
	})
	log.Fatal(server.ListenAndServe())
}

func converse(ctx context.Context, ask provider, socket *websocket.Conn) error {
	var history []string
	for {
		var command event
		if err := wsjson.Read(ctx, socket, &command); err != nil {
			return err
		}
		end := event{Type: "synced"}
		if command.Type == "message.send" {
			history = append(history, command.Text)
			var reply []byte
			if err := ask(ctx, history, func(token string) error {
				reply = append(reply, token...)
				return wsjson.Write(ctx, socket, event{Type: "text.delta", Text: token})
			}); err != nil {
				return err
			}
			history, end.Type = append(history, string(reply)), "turn.done"
		}
		if err := wsjson.Write(ctx, socket, end); err != nil {
			return err
		}
	}
}
