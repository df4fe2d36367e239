package openai

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
)

// explain words a failure to get a stream. res is nil if nothing answered.
func (c *chat) explain(res *http.Response, err error) error {
	if res == nil || res.StatusCode < 400 {
		if request := (*url.Error)(nil); errors.As(err, &request) {
			err = request.Err // without the URL's query
		}
		cure := "check that it is running, and that --base-url is right"
		if untrusted := (*tls.CertificateVerificationError)(nil); errors.As(err, &untrusted) {
			cure = "if you trust it, name its authority's certificate in SSL_CERT_FILE"
		}
		return events.Errorf(events.CodeModelUnreachable, "cannot reach the model server at %s (%s); %s", c.base, c.quote(err.Error()), cure)
	}
	body, _ := io.ReadAll(io.LimitReader(res.Body, 64<<10)) // the SDK has it in memory
	status, said := res.StatusCode, c.said(gjson.ParseBytes(body))
	switch {
	case c.key == "" && (status == http.StatusUnauthorized || status == http.StatusForbidden):
		return events.Errorf(events.CodeModelRefused, "the model server at %s wants a key (HTTP %d); set OPENAI_API_KEY", c.base, status)
	case status == http.StatusUnauthorized: // such answers quote part of the key
		return events.Errorf(events.CodeModelRefused, "the model server at %s refused the key (HTTP 401); check OPENAI_API_KEY", c.base)
	case status == http.StatusForbidden:
		return events.Errorf(events.CodeModelRefused, "the model server at %s denied access (HTTP 403: %s); check that OPENAI_API_KEY may use %q", c.base, said, c.name)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return events.Errorf(events.CodeModelRefused, "found no model %q at %s (HTTP %d: %s); check the name in --model, and --base-url, which usually ends in /v1", c.name, c.base, status, said)
	case status == http.StatusTooManyRequests:
		return events.Errorf(events.CodeModelRefused, "the model server is limiting requests (HTTP 429: %s); try again later, or check the account's quota", said)
	case status < 500 && status != http.StatusRequestTimeout:
		return events.Errorf(events.CodeModelRefused, "the model server refused the request for %q (HTTP %d: %s); check --model, or start a new session if this one is too long or holds what the model cannot read", c.name, status, said)
	}
	return events.Errorf(events.CodeModelFailed, "the model server failed (HTTP %d: %s); try again", status, said)
}

// said finds the message in any of the shapes that servers give an error.
func (c *chat) said(failure gjson.Result) string {
	for _, path := range []string{"error.message", "0.error.message", "message", "detail", "error", "@this"} {
		if text := failure.Get(path); text.Type == gjson.String && text.Str != "" {
			return c.quote(text.Str)
		}
	}
	return cmp.Or(c.quote(failure.Get("error.code").String()), "no reason given")
}

// quote makes a server's words fit to show: one short line, without the key.
func (c *chat) quote(text string) string {
	if len(c.key) >= 8 { // a shorter one is a placeholder, and may be any word
		text = strings.ReplaceAll(text, c.key, "[key]")
	}
	const most = 400
	if len(text) > most {
		text = text[:most] + "…"
	}
	gap := func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' }
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), gap), " ")
}
