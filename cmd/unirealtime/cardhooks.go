package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/unirealtime/unirealtime/cards"
	"github.com/unirealtime/unirealtime/gateway"
	"github.com/unirealtime/unirealtime/tool/webhook"
)

// cardSettings are the part of serve that concerns cards.
type cardSettings struct {
	CardTemplates string `placeholder:"FOLDER" help:"Card templates: NAME.html, with NAME.css, NAME.js and NAME.txt if wanted."`
	CardWebhook   string `placeholder:"URL" help:"Where to post cards' dismissals and actions."`
}

func (c *cardSettings) loadTemplates(cfg *gateway.Config) error {
	if c.CardTemplates == "" {
		return nil
	}
	if cfg.Templates == nil {
		cfg.Templates = new(cards.Templates)
	}
	folder := kong.ExpandPath(c.CardTemplates)
	if err := cfg.Templates.Load(os.DirFS(folder)); err != nil {
		return fmt.Errorf("--card-templates %s: %w", folder, err)
	}
	return nil
}

func (c *cardSettings) addHooks(cfg *gateway.Config) error {
	url := strings.TrimSpace(c.CardWebhook)
	if url == "" {
		return nil
	}
	sender, err := senderTo(cfg, "--card-webhook", url)
	hooks := cardHooks{sender, url, cfg.Logger}
	cfg.OnCardDismissed, cfg.OnCardAction = hooks.dismissed, hooks.acted
	return err
}

type cardHooks struct {
	sender *webhook.Sender
	url    string
	log    *slog.Logger
}

func (h cardHooks) post(ctx context.Context, id string, payload any) ([]byte, error) {
	status, body, err := h.sender.Post(ctx, h.url, id, payload)
	if err == nil && status/100 != 2 {
		err = fmt.Errorf("the card webhook answered %d", status)
	}
	return body, err
}

func (h cardHooks) dismissed(ctx context.Context, d cards.Dismissal) error {
	_, err := h.post(ctx, d.ID, struct {
		Type string `json:"type"`
		cards.Dismissal
	}{"card.dismissed", d})
	return err
}

func (h cardHooks) acted(ctx context.Context, a cards.Action) (reply cards.Reply, err error) {
	body, err := h.post(ctx, a.ID, struct {
		Type string `json:"type"`
		cards.Action
	}{"card.action", a})
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); err != nil || len(body) == 0 {
		return reply, err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&reply) != nil {
		// The backend has taken the action, so it is not sent again. The cause is left out, as it may quote the card.
		h.log.Error(`the card webhook's answer was ignored: answer with no body, or with JSON that has only "card" and "impulse", as the API takes them`, "id", a.ID)
		return cards.Reply{}, nil
	}
	return reply, nil
}
