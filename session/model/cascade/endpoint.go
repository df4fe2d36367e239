package cascade

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/model"
)

const retryAfter = 200 * time.Millisecond

// An endpoint is one of the two servers. All its errors are *events.Error.
type endpoint struct {
	name    string // as in the config file
	url     *url.URL
	key     string
	timeout time.Duration
	client  *http.Client
}

func newEndpoint(name, path, base, key string, timeout time.Duration) (*endpoint, error) {
	base, key = strings.TrimSpace(base), strings.TrimSpace(key)
	if base == "" {
		if base = "https://api.openai.com/v1"; os.Getenv("OPENAI_BASE_URL") == "" {
			key = cmp.Or(key, strings.TrimSpace(os.Getenv("OPENAI_API_KEY")))
		}
		if key == "" {
			return nil, fmt.Errorf("voice.%s has no server: give it a base_url, or an api_key for OpenAI's", name)
		}
	}
	u, err := url.Parse(base)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, fmt.Errorf("voice.%s.base_url is not an http:// or https:// address: write it as in http://127.0.0.1:8178/v1", name)
	case u.User != nil:
		return nil, fmt.Errorf("voice.%s.base_url holds a user or password: take it out, and put the key in api_key", name)
	case strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }):
		return nil, fmt.Errorf("voice.%s.api_key holds a line break or another character that no key has: copy it again", name)
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), path) + path // people paste the endpoint's own address
	client := model.HTTPClient()
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // the key and the sound go nowhere else
	return &endpoint{name, u, key, timeout, client}, nil
}

// errorf begins its message with the server, but leaves out the URL's query, which may hold a secret.
func (e *endpoint) errorf(code events.Code, format string, args ...any) error {
	return events.Errorf(code, "the %s server at %s %s", e.name, e.url.Host, fmt.Sprintf(format, args...))
}

// post has read take the answer to a request. It tries once more after a failure that may pass, if read has not been called.
func (e *endpoint) post(ctx context.Context, contentType string, body []byte, read func(contentType string, body io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(e.timeout, func() {
		cancel(e.errorf(events.CodeModelTimeout, "sent nothing for %v; try again, or raise voice.%s.timeout", e.timeout, e.name))
	})
	defer watchdog.Stop()

	res, err := e.send(ctx, contentType, body)
	if err != nil || res.StatusCode >= 500 || res.StatusCode == http.StatusTooManyRequests {
		if err == nil {
			_ = res.Body.Close()
		}
		select {
		case <-time.After(retryAfter):
		case <-ctx.Done():
		}
		res, err = e.send(ctx, contentType, body)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), e.errorf(events.CodeModelUnreachable,
			"cannot be reached (%s); check that it is running, and that voice.%s.base_url is right", e.quote(err.Error()), e.name))
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return e.refusal(res)
	}
	err = read(res.Header.Get("Content-Type"), watched{res.Body, watchdog, e.timeout})
	if _, known := errors.AsType[*events.Error](err); err != nil && !known {
		return cmp.Or(context.Cause(ctx), e.errorf(events.CodeModelFailed, "broke off its answer (%s); try again", e.quote(err.Error())))
	}
	return err
}

func (e *endpoint) send(ctx context.Context, contentType string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if req.Header.Set("Content-Type", contentType); e.key != "" {
		req.Header.Set("Authorization", "Bearer "+e.key)
	}
	res, err := e.client.Do(req)
	if request, ok := errors.AsType[*url.Error](err); ok {
		return nil, request.Err // without the URL's query
	}
	return res, err
}

func (e *endpoint) refusal(res *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(res.Body, 64<<10)) // the status is enough without it
	status, said := res.StatusCode, "no reason given"
	for _, text := range gjson.GetManyBytes(body, "detail", "message", "error", "error.message") {
		said = cmp.Or(e.quote(text.Str), said)
	}
	switch {
	case status < 400:
		return e.errorf(events.CodeModelRefused, "answered HTTP %d, and redirects are not followed; put its final address in voice.%s.base_url", status, e.name)
	case status == http.StatusUnauthorized || status == http.StatusForbidden: // such answers quote part of the key
		return e.errorf(events.CodeModelRefused, "denied access (HTTP %d); check voice.%s.api_key", status, e.name)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return e.errorf(events.CodeModelRefused, "has no such model or path (HTTP %d: %s); check voice.%s.model, and base_url, which usually ends in /v1", status, said, e.name)
	case status == http.StatusTooManyRequests:
		return e.errorf(events.CodeModelRefused, "is limiting requests (HTTP 429: %s); try again later, or check the account's quota", said)
	case status < 500:
		return e.errorf(events.CodeModelRefused, "refused the request (HTTP %d: %s); check the settings in voice.%s", status, said, e.name)
	}
	return e.errorf(events.CodeModelFailed, "failed (HTTP %d: %s); try again", status, said)
}

// quote makes a server's words fit to show: one short line, without the key.
func (e *endpoint) quote(text string) string {
	if len(e.key) >= 8 { // a shorter one is a placeholder, and may be any word
		text = strings.ReplaceAll(text, e.key, "[key]")
	}
	return strings.Join(strings.FieldsFunc(events.Cut(text, 300), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}

// watched puts the watchdog off at each read.
type watched struct {
	body     io.Reader
	watchdog *time.Timer
	timeout  time.Duration
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(w.timeout)
	return w.body.Read(p)
}
