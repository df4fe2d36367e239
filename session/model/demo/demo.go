// Package demo is a small rule-based model, for trying the gateway without a
// key or a model server. It says that it is one, and drives the built-in tools.
package demo

import (
	"context"
	"strings"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/model"
)

const wordPause = 25 * time.Millisecond

// New returns the demo model. It keeps no state: a reply follows from its request alone.
func New() model.Model { return model.FromStreamer(streamer{}, model.Timeouts{}) }

type streamer struct{}

func (streamer) Info() model.Info { return model.Info{Provider: "demo"} }

func (streamer) Stream(ctx context.Context, req *model.Request, sink *model.Sink) (model.Reply, error) {
	content := reply(req)
	for word := range strings.SplitAfterSeq(events.PlainText(content), " ") {
		if word == "" {
			continue
		}
		sink.Text(word)
		select {
		case <-time.After(wordPause):
		case <-ctx.Done():
			return model.Reply{}, ctx.Err()
		}
	}
	return model.Reply{Content: content}, nil
}

// reply answers all that has come since the assistant last spoke.
func reply(req *model.Request) []events.Block {
	start := len(req.Messages)
	for start > 0 && req.Messages[start-1].Role != model.Assistant {
		start--
	}
	var said []string
	var asked string // the user's last message, which overrules earlier ones
	for _, m := range req.Messages[start:] {
		var own []events.Block
		for _, b := range m.Content {
			switch {
			case b.Type == events.BlockToolResult:
				said = append(said, report(b))
			case strings.HasPrefix(b.Text, "<impulse"):
				said = append(said, announce(b.Text))
			case !strings.HasPrefix(b.Text, "<context>"):
				own = append(own, b, events.Text(" "))
			}
		}
		if own != nil {
			asked = events.PlainText(own)
		}
	}
	var calls []events.Block
	if asked != "" || said == nil {
		a := respond(req, asked)
		said, calls = append(said, a.text), a.calls
	}
	if text := strings.TrimSpace(strings.Join(said, " ")); text != "" {
		return append([]events.Block{events.Text(text)}, calls...)
	}
	return calls
}
