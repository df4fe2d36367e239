// Command relay is the gateway's peer in the benchmark: what one would write in
// an afternoon. It reads the SDK's typed stream, writes each token to the socket
// as it comes, and keeps the history in memory. It checks and stores nothing.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

type event struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve")
	baseURL := flag.String("base-url", "", "the upstream")
	flag.Parse()
	// The default of two idle connections would make the relay dial for most turns.
	pool := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}
	client := openai.NewClient(option.WithBaseURL(*baseURL), option.WithHTTPClient(pool))
	server := &http.Server{Addr: *listen, ReadHeaderTimeout: time.Minute}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		socket, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = socket.CloseNow() }()
		log.Print(converse(context.Background(), &client, socket))
	})
	log.Fatal(server.ListenAndServe())
}

func converse(ctx context.Context, client *openai.Client, socket *websocket.Conn) error {
	params := openai.ChatCompletionNewParams{Model: "bench"}
	for {
		var command event
		if err := wsjson.Read(ctx, socket, &command); err != nil {
			return err
		}
		end := event{Type: "synced"}
		if command.Type == "message.send" {
			params.Messages = append(params.Messages, openai.UserMessage(command.Text))
			reply, err := stream(ctx, client, socket, params)
			if err != nil {
				return err
			}
			params.Messages = append(params.Messages, openai.AssistantMessage(reply))
			end.Type = "turn.done"
		}
		if err := wsjson.Write(ctx, socket, end); err != nil {
			return err
		}
	}
}

func stream(ctx context.Context, client *openai.Client, socket *websocket.Conn, params openai.ChatCompletionNewParams) (string, error) {
	var reply []byte
	chunks := client.Chat.Completions.NewStreaming(ctx, params)
	defer func() { _ = chunks.Close() }()
	for chunks.Next() {
		if choices := chunks.Current().Choices; len(choices) > 0 && choices[0].Delta.Content != "" {
			reply = append(reply, choices[0].Delta.Content...)
			if err := wsjson.Write(ctx, socket, event{Type: "text.delta", Text: choices[0].Delta.Content}); err != nil {
				return "", err
			}
		}
	}
	return string(reply), chunks.Err()
}
