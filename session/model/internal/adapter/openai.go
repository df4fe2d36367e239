package adapter

import (
	"context"
	"net/http"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/unirealtime/unirealtime/session/model"
)

// OpenAI completes the description of one of OpenAI's APIs.
func OpenAI(api API) *API {
	api.Example, api.Env, api.BaseURL = "gpt-5", "OPENAI", "https://api.openai.com/v1"
	api.BaseHint, api.Client = "--base-url, which usually ends in /v1", openAIClient
	return &api
}

func openAIClient(s *Server) Post {
	options := []option.RequestOption{
		option.WithBaseURL(s.Base.String()),
		option.WithAPIKey(s.Key),
		option.WithAdminAPIKey(""),
		option.WithHTTPClient(model.HTTPClient()),
		option.WithHeader("Accept", "text/event-stream"),
		option.WithMaxRetries(0),
	}
	for name := range s.Query {
		options = append(options, option.WithQuery(name, s.Query.Get(name)))
	}
	for name, value := range s.Headers {
		options = append(options, option.WithHeader(name, value))
	}
	client := sdk.Client{Options: options}
	if !s.NoEnvironment {
		client = sdk.NewClient(options...)
	}
	return func(ctx context.Context, body []byte) (res *http.Response, err error) {
		err = client.Post(ctx, s.api.Path, body, &res)
		return res, err
	}
}
