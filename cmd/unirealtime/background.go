package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/gateway"
	"github.com/unirealtime/unirealtime/session/model/demo"
	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/jobs"
	"github.com/unirealtime/unirealtime/tool/timers"
	"github.com/unirealtime/unirealtime/tool/webhook"
)

func builtinTools() []*tool.Tool { return slices.Concat(timers.Tools(), jobs.Tools()) }

// addSamples gives the demo model its sample tools, apart from any whose name the config file has taken.
func addSamples(cfg *gateway.Config) error {
	if cfg.Model.Info().Provider != "demo" {
		return nil
	}
	return cfg.Tools.Register(slices.DeleteFunc(demo.Tools(), func(t *tool.Tool) bool { return cfg.Tools.Has(t.Name) })...)
}

// backgroundFlags are the part of serve that concerns long conversations and speaking first.
type backgroundFlags struct {
	QuietHours          background.QuietHours `placeholder:"FROM-TO" help:"When the assistant does not speak first, in each user's zone, such as 22:00-07:00."`
	NotificationWebhook string                `placeholder:"URL" help:"Where to post impulses that have waited for their due_after."`
	TokenBudget         int                   `placeholder:"TOKENS" help:"The most in one request to the model, with instructions and tools."`
}

func (b *backgroundFlags) apply(cfg *gateway.Config) error {
	if b.TokenBudget < 0 {
		return errors.New("--token-budget is negative: give a number of tokens, or 0 for the default")
	}
	cfg.QuietHours, cfg.TokenBudget = b.QuietHours, b.TokenBudget
	url := strings.TrimSpace(b.NotificationWebhook)
	if url == "" {
		return nil
	}
	sender, err := senderTo(cfg, "--notification-webhook", url)
	cfg.Notifier = notifier{sender, url}
	return err
}

func senderTo(cfg *gateway.Config, flag, url string) (*webhook.Sender, error) {
	if err := webhook.CheckURL(url); err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	secret, err := gateway.LoadWebhookSecret(*cfg)
	if err != nil {
		return nil, err
	}
	return webhook.NewSender(secret)
}

type notifier struct {
	sender *webhook.Sender
	url    string
}

func (n notifier) Notify(ctx context.Context, notification background.Notification) error {
	status, _, err := n.sender.Post(ctx, n.url, notification.ID, struct {
		Type string `json:"type"`
		background.Notification
	}{"notification", notification})
	if err == nil && status/100 != 2 {
		err = fmt.Errorf("the notification webhook answered %d", status)
	}
	return err
}
