// Package anthropic is a model behind the Messages API: Anthropic's own, or a
// compatible server, such as llama.cpp.
package anthropic

import (
	"context"
	"net/http"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/session/model/internal/adapter"
)

// Config chooses a model and its server. BaseURL is what comes before /v1/messages.
// The variables are ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL. Unless Extra says
// otherwise, "max_tokens" is 16384 and "cache_control" turns prompt caching on.
type Config = model.Settings

const path = "v1/messages"

var api = &adapter.API{
	Provider: "anthropic", Name: "Messages", Example: sdk.ModelClaudeSonnet5_5, Env: "ANTHROPIC",
	BaseURL: "https://api.anthropic.com", BaseHint: "--base-url, which is what comes before /v1/messages", Path: path,
	Fields: map[string]any{"max_tokens": 16384, "cache_control": object{"type": "ephemeral"}},
	Own:    []string{"messages", "system"},
	Client: client,
}

// New checks cfg and returns its model. It does no I/O.
func New(cfg Config) (model.Model, error) {
	server, err := adapter.Open(api, cfg)
	if err != nil {
		return nil, err
	}
	return model.FromStreamer(messages{server}, cfg.Timeouts), nil
}

func client(s *adapter.Server) adapter.Post {
	options := []option.RequestOption{
		option.WithoutEnvironmentDefaults(), // or it would look for credentials in profile files
		option.WithoutOpenTelemetry(),
		option.WithBaseURL(s.Base.String()),
		option.WithHTTPClient(model.HTTPClient()),
		option.WithMaxRetries(0),
	}
	if s.Key != "" {
		options = append(options, option.WithAPIKey(s.Key))
	}
	for name := range s.Query {
		options = append(options, option.WithQuery(name, s.Query.Get(name)))
	}
	for name, value := range s.Headers {
		options = append(options, option.WithHeader(name, value))
	}
	c := sdk.NewClient(options...)
	return func(ctx context.Context, body []byte) (res *http.Response, err error) {
		err = c.Post(ctx, path, body, &res)
		return res, err
	}
}

type messages struct{ *adapter.Server }

// maxPauses bounds how often a reply goes on after the provider paused its own tools.
const maxPauses = 8

func (m messages) Stream(ctx context.Context, req *model.Request, sink *model.Sink) (whole model.Reply, _ error) {
	h := newHistory(m.Server, req)
	for range 1 + maxPauses {
		body, err := h.encode()
		if err != nil {
			return model.Reply{}, err
		}
		r, err := adapter.Ask(ctx, m.Server, sink, body, func() *reply { return &reply{server: m.Server, sink: sink} })
		if err == nil {
			err = r.addTo(&whole, h)
		}
		if err != nil || !r.paused() {
			return whole, err
		}
	}
	whole.Cut = events.CodeOutputLimit
	return whole, nil
}
