// Package openai is a model behind the Chat Completions API: OpenAI's own, or
// any compatible server, such as llama.cpp, Ollama or vLLM.
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/unirealtime/unirealtime/session/model"
)

const provider = "openai"

// Config chooses a model and its server.
type Config struct {
	// Name is the server's name for the model.
	Name string
	// BaseURL is what comes before /chat/completions, as in
	// "http://127.0.0.1:11434/v1". The default is OPENAI_BASE_URL, or else OpenAI's.
	BaseURL string
	// APIKey defaults to OPENAI_API_KEY. With a base URL there may be none.
	APIKey   string
	Timeouts model.Timeouts
	// Extra holds more fields for each request, such as "temperature". A nil
	// "stream_options" leaves that field out, for a server that refuses it.
	Extra map[string]any
}

// New checks cfg and returns its model. It does no I/O.
func New(cfg Config) (model.Model, error) {
	c := &chat{
		name: strings.TrimSpace(cfg.Name),
		key:  strings.TrimSpace(cmp.Or(cfg.APIKey, os.Getenv("OPENAI_API_KEY"))),
	}
	baseURL := strings.TrimSpace(cmp.Or(cfg.BaseURL, os.Getenv("OPENAI_BASE_URL")))
	switch {
	case c.name == "":
		return nil, errors.New("the openai model has no name: give one, as in --model openai/gpt-5")
	case c.key == "" && baseURL == "":
		return nil, errors.New("no key for OpenAI: set OPENAI_API_KEY, or give --base-url for a server that needs none")
	case strings.ContainsFunc(c.key, func(r rune) bool { return r < ' ' || r > '~' }):
		return nil, errors.New("the API key holds a line break or another character that no key has: copy it into OPENAI_API_KEY again")
	}
	var err error
	if c.base, err = parseBaseURL(cmp.Or(baseURL, "https://api.openai.com/v1")); err != nil {
		return nil, err
	}
	if c.fixed, err = fixedFields(c.name, cfg.Extra); err != nil {
		return nil, err
	}
	query := c.base.Query()
	c.base.RawQuery = "" // it may hold a secret, and errors show the URL
	options := []option.RequestOption{
		option.WithBaseURL(c.base.String()),
		option.WithAPIKey(c.key),
		option.WithHTTPClient(model.HTTPClient()),
		option.WithHeader("Accept", "text/event-stream"),
		option.WithMaxRetryDelay(5 * time.Second), // someone is waiting
	}
	for name := range query {
		options = append(options, option.WithQuery(name, query.Get(name)))
	}
	c.client = sdk.NewClient(options...)
	return model.FromStreamer(c, cfg.Timeouts), nil
}

func parseBaseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the base URL is not an http:// or https:// address: write it as in --base-url http://127.0.0.1:11434/v1")
	case u.User != nil:
		return nil, errors.New("the base URL holds a user or password: take it out, and put the key in OPENAI_API_KEY")
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions")
	u.Fragment = ""
	return u, nil
}

// fixedFields encodes what all requests share, as an object with no closing brace.
func fixedFields(name string, extra map[string]any) ([]byte, error) {
	for _, own := range []string{"model", "stream", "messages", "tools", "tool_choice", "n"} {
		if _, ok := extra[own]; ok {
			return nil, fmt.Errorf("the request field %q is the gateway's to set: take it out of the extra fields", own)
		}
	}
	fields := map[string]any{"model": name, "stream": true, "stream_options": map[string]bool{"include_usage": true}}
	maps.Copy(fields, extra)
	maps.DeleteFunc(fields, func(_ string, v any) bool { return v == nil })
	object, err := json.Marshal(fields)
	if err != nil {
		return nil, fmt.Errorf("the extra request fields must be JSON values: %w", err)
	}
	return object[:len(object)-1], nil
}

type chat struct {
	name   string
	key    string
	base   *url.URL
	fixed  []byte
	client sdk.Client
}

func (c *chat) Info() model.Info { return model.Info{Provider: provider, Name: c.name} }

func (c *chat) Stream(ctx context.Context, req *model.Request, sink *model.Sink) (model.Reply, error) {
	body, err := c.encode(req)
	if err != nil {
		return model.Reply{}, err
	}
	var res *http.Response
	if err := c.client.Post(ctx, "chat/completions", body, &res); err != nil {
		return model.Reply{}, c.explain(res, err)
	}
	sink.Own(res.Body)
	r := &reply{chat: c, sink: sink}
	if err := r.read(res.Body); err != nil {
		return model.Reply{}, err
	}
	return r.result(req.Tools)
}
