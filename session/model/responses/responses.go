// Package responses is a model behind OpenAI's Responses API. The gateway keeps
// the conversation, so the provider is asked to store nothing.
package responses

import (
	"context"

	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/session/model/internal/adapter"
)

// Config chooses a model and its server. BaseURL is what comes before
// /responses. The variables are OPENAI_API_KEY and OPENAI_BASE_URL.
type Config = model.Settings

var api = adapter.OpenAI(adapter.API{
	Provider: "openai-responses", Name: "Responses", Path: "responses",
	Fields: map[string]any{"store": false},
	Own:    []string{"input", "instructions", "previous_response_id", "conversation", "background"},
})

// New checks cfg and returns its model. It does no I/O.
func New(cfg Config) (model.Model, error) {
	server, err := adapter.Open(api, cfg)
	if err != nil {
		return nil, err
	}
	return model.FromStreamer(streamer{server}, cfg.Timeouts), nil
}

type streamer struct{ *adapter.Server }

func (s streamer) Stream(ctx context.Context, req *model.Request, sink *model.Sink) (model.Reply, error) {
	body, err := s.encode(req)
	if err != nil {
		return model.Reply{}, err
	}
	r, err := adapter.Ask(ctx, s.Server, sink, body, func() *reply {
		return &reply{server: s.Server, sink: sink, tools: req.Tools, items: map[int]*item{}}
	})
	if err != nil {
		return model.Reply{}, err
	}
	return r.result(), nil
}
