package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/session/model/demo"
	"github.com/unirealtime/unirealtime/session/model/openai"
)

// chooseModel reads --model and --base-url.
func chooseModel(choice, baseURL string) (model.Model, error) {
	provider, name, _ := strings.Cut(strings.TrimSpace(choice), "/")
	switch provider = strings.ToLower(provider); {
	case provider == "demo" && name == "" && baseURL != "":
		return nil, errors.New("--base-url is set, but the demo model uses no server: add --model openai/NAME")
	case provider == "demo" && name == "":
		return demo.New(), nil
	case provider == "openai":
		return openai.New(openai.Config{Name: name, BaseURL: baseURL})
	}
	return nil, fmt.Errorf("--model %q names no known provider: use demo, or openai/NAME for OpenAI and any compatible server", choice)
}

// warnIfUnreachable only warns, since the model's server may well start after the gateway.
func warnIfUnreachable(ctx context.Context, log *slog.Logger, baseURL string) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSpace(baseURL), nil)
	if err != nil || req.URL.Host == "" {
		return
	}
	if proxy, _ := http.ProxyFromEnvironment(req); proxy != nil {
		return // a direct dial would say nothing
	}
	dialer := net.Dialer{Timeout: 5 * time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(req.URL.Hostname(), cmp.Or(req.URL.Port(), req.URL.Scheme)))
	if err == nil {
		_ = conn.Close()
	} else if ctx.Err() == nil {
		log.Warn("the model's server cannot be reached, and turns fail until it can: start it, or correct --base-url", "error", err)
	}
}
