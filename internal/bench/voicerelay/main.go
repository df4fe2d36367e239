// Command voicerelay is the gateway's peer in the voice benchmark: what one would write in an
// afternoon. It passes sound both ways through the SDK's typed Realtime client, and checks and stores nothing.
package main

import (
	"context"
	"encoding/base64"
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/realtime"
	"golang.org/x/sync/errgroup"
)

type event struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve")
	baseURL := flag.String("base-url", "", "the upstream")
	flag.Parse()
	client := openai.NewClient(option.WithBaseURL(*baseURL))
	server := &http.Server{Addr: *listen, ReadHeaderTimeout: time.Minute}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		device, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = device.CloseNow() }()
		upstream, err := client.Realtime.Connect(r.Context(), realtime.RealtimeConnectionOptions{}, option.WithQuery("model", "bench"))
		if err != nil {
			log.Print(err)
			return
		}
		defer upstream.Abort()
		g, ctx := errgroup.WithContext(context.Background())
		g.Go(func() error { return listenTo(ctx, device, upstream) })
		g.Go(func() error { return speakTo(ctx, device, upstream) })
		log.Print(g.Wait())
	})
	log.Fatal(server.ListenAndServe())
}

func listenTo(ctx context.Context, device *websocket.Conn, upstream *realtime.RealtimeConnection) error {
	for {
		kind, data, err := device.Read(ctx)
		switch {
		case err != nil:
		case kind == websocket.MessageBinary:
			err = upstream.Send(ctx, realtime.RealtimeClientEventUnionParam{
				OfInputAudioBufferAppend: &realtime.InputAudioBufferAppendEventParam{Audio: base64.StdEncoding.EncodeToString(data)},
			})
		default:
			err = wsjson.Write(ctx, device, event{Type: "synced"})
		}
		if err != nil {
			return err
		}
	}
}

func speakTo(ctx context.Context, device *websocket.Conn, upstream *realtime.RealtimeConnection) error {
	for {
		e, err := upstream.Recv(ctx)
		switch e.Type {
		case "response.output_audio.delta":
			var sound []byte
			if sound, err = base64.StdEncoding.DecodeString(e.OfResponseAudioDeltaEvent.Delta); err == nil {
				err = device.Write(ctx, websocket.MessageBinary, sound)
			}
		case "response.output_audio_transcript.delta":
			err = wsjson.Write(ctx, device, event{Type: "text.delta", Text: e.OfResponseAudioTranscriptDeltaEvent.Delta})
		case "response.created":
			err = wsjson.Write(ctx, device, event{Type: "audio.started"})
		case "input_audio_buffer.speech_started":
			err = wsjson.Write(ctx, device, event{Type: "audio.clear"})
		}
		if err != nil {
			return err
		}
	}
}
