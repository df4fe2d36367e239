package main

import (
	"context"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
)

// A provider streams the reply to a history, in which the user and the assistant take turns.
type provider func(ctx context.Context, history []string, token func(string) error) error

var providers = map[string]func(baseURL string, pool *http.Client) provider{
	"openai": chat, "openai-responses": respond, "anthropic": messages,
}

func convert[M any](history []string, user, assistant func(string) M) (list []M) {
	for i, text := range history {
		list = append(list, []func(string) M{user, assistant}[i%2](text))
	}
	return list
}

type stream[E any] interface {
	Next() bool
	Current() E
	Err() error
	Close() error
}

func relay[E any](events stream[E], text func(E) string, token func(string) error) error {
	defer func() { _ = events.Close() }()
	for events.Next() {
		if piece := text(events.Current()); piece != "" {
			if err := token(piece); err != nil {
				return err
			}
		}
	}
	return events.Err()
}

func chat(baseURL string, pool *http.Client) provider {
	client := openai.NewClient(option.WithBaseURL(baseURL), option.WithHTTPClient(pool))
	return func(ctx context.Context, history []string, token func(string) error) error {
		params := openai.ChatCompletionNewParams{Model: "bench", Messages: convert(history, openai.UserMessage[string], openai.AssistantMessage[string])}
		return relay(client.Chat.Completions.NewStreaming(ctx, params), func(chunk openai.ChatCompletionChunk) string {
			if len(chunk.Choices) == 0 {
				return ""
			}
			return chunk.Choices[0].Delta.Content
		}, token)
	}
}

func respond(baseURL string, pool *http.Client) provider {
	client := openai.NewClient(option.WithBaseURL(baseURL), option.WithHTTPClient(pool))
	as := func(role responses.EasyInputMessageRole) func(string) responses.ResponseInputItemUnionParam {
		return func(text string) responses.ResponseInputItemUnionParam {
			item := responses.ResponseInputItemParamOfMessage(text, role)
			item.OfMessage.Type = responses.EasyInputMessageTypeMessage
			return item
		}
	}
	return func(ctx context.Context, history []string, token func(string) error) error {
		params := responses.ResponseNewParams{Model: "bench"}
		params.Input.OfInputItemList = convert(history, as("user"), as("assistant"))
		return relay(client.Responses.NewStreaming(ctx, params), func(event responses.ResponseStreamEventUnion) string { return event.Delta }, token)
	}
}

func messages(baseURL string, pool *http.Client) provider {
	client := anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(), anthropicoption.WithoutOpenTelemetry(),
		anthropicoption.WithBaseURL(strings.TrimSuffix(baseURL, "/v1")), anthropicoption.WithHTTPClient(pool))
	user := func(text string) anthropic.MessageParam {
		return anthropic.NewUserMessage(anthropic.NewTextBlock(text))
	}
	assistant := func(text string) anthropic.MessageParam {
		return anthropic.NewAssistantMessage(anthropic.NewTextBlock(text))
	}
	return func(ctx context.Context, history []string, token func(string) error) error {
		params := anthropic.MessageNewParams{Model: "bench", MaxTokens: 1024, Messages: convert(history, user, assistant)}
		return relay(client.Messages.NewStreaming(ctx, params), func(event anthropic.MessageStreamEventUnion) string { return event.Delta.Text }, token)
	}
}
