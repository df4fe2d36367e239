// Package webhook lets a backend in any language run tools and decide on approvals.
//
// A [Sender] posts JSON that is signed as Standard Webhooks (standardwebhooks.com).
// [Sender.Tool] and [Sender.Approver] are built on it.
package webhook

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool/internal/outbound"
)

const (
	secretPrefix = "whsec_"
	minKey       = 16 // bytes
)

// A Sender signs and sends webhooks. It is safe for concurrent use.
type Sender struct {
	secret string
	signer *standard.Webhook
}

// NewSender returns a sender for a secret, such as gateway.LoadWebhookSecret's.
// Base64, with or without "whsec_" before it, is decoded, as the standard's
// libraries do. Any other string is itself the key.
func NewSender(secret string) (*Sender, error) {
	encoded, prefixed := strings.CutPrefix(strings.TrimSpace(secret), secretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil && !prefixed {
		key, err = []byte(encoded), nil
	}
	if err != nil || len(key) < minKey {
		return nil, fmt.Errorf("the webhook secret must hold %d bytes or more, in base64 if it begins with %s: "+
			"set UNIREALTIME_WEBHOOK_SECRET to the output of `echo %[2]s$(openssl rand -base64 32)`", minKey, secretPrefix)
	}
	signer, err := standard.NewWebhookRaw(key)
	return &Sender{secret: secretPrefix + base64.StdEncoding.EncodeToString(key), signer: signer}, err
}

// Secret returns the key in the form that every Standard Webhooks library takes.
func (s *Sender) Secret() string { return s.secret }

// CheckURL says whether a webhook can be sent to url.
func CheckURL(url string) error { return outbound.CheckURL(url) }

// Post sends payload as JSON, once, with id as its webhook-id. It follows no
// redirect, and refuses a reply over 8 MiB. An error holds no part of url, and
// wraps tool.ErrOutcomeUnknown if the request left and no whole reply came.
func (s *Sender) Post(ctx context.Context, url, id string, payload any) (status int, body []byte, err error) {
	reply, err := s.send(ctx, url, id, payload)
	if err != nil {
		return 0, nil, err
	}
	if reply.Truncated {
		return reply.Status, nil, fmt.Errorf("the reply is over %d MiB", outbound.MaxBody>>20)
	}
	return reply.Status, reply.Body, nil
}

func (s *Sender) send(ctx context.Context, url, id string, payload any) (*outbound.Reply, error) {
	if err := CheckURL(url); err != nil {
		return nil, err
	}
	body, err := events.JSON(payload)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signature, signErr := s.signer.Sign(id, now, body)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err := errors.Join(signErr, err); err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(standard.HeaderWebhookID, id)
	req.Header.Set(standard.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standard.HeaderWebhookSignature, signature)
	return outbound.Send(req, nil)
}
