// Package openai is a model behind the Chat Completions API: OpenAI's own, or
// any compatible server, such as llama.cpp, Ollama or vLLM.
package openai

import (
	"context"

	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/session/model/internal/adapter"
)

// Config chooses a model and its server. BaseURL is what comes before
// /chat/completions, as in "http://127.0.0.1:11434/v1". The variables are OPENAI_API_KEY
// and OPENAI_BASE_URL. A nil "stream_options" in Extra suits a server that refuses that field.
type Config = model.Settings

var api = adapter.OpenAI(adapter.API{
	Provider: "openai", Name: "Chat Completions", Path: "chat/completions",
	Fields: map[string]any{"stream_options": map[string]bool{"include_usage": true}},
	Own:    []string{"messages", "n"},
})

// New checks cfg and returns its model. It does no I/O.
func New(cfg Config) (model.Model, error) {
	server, err := adapter.Open(api, cfg)
	if err != nil {
		return nil, err
	}
	return model.FromStreamer(chat{server}, cfg.Timeouts), nil
}

type chat struct{ *adapter.Server }

func (c chat) Stream(ctx context.Context, req *model.Request, sink *model.Sink) (model.Reply, error) {
	body, err := c.encode(req)
	if err != nil {
		return model.Reply{}, err
	}
	r, err := adapter.Ask(ctx, c.Server, sink, body, func() *reply { return &reply{server: c.Server, sink: sink} })
	if err != nil {
		return model.Reply{}, err
	}
	return r.result(req.Tools)
}
