package adapter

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
func (s *Server) explain(res *http.Response, err error) error {
	if res == nil || res.StatusCode < 400 {
		if request := (*url.Error)(nil); errors.As(err, &request) {
			err = request.Err // without the URL's query
		}
		cure := "check that it is running, and that --base-url is right"
		if untrusted := (*tls.CertificateVerificationError)(nil); errors.As(err, &untrusted) {
			cure = "if you trust it, name its authority's certificate in SSL_CERT_FILE"
		}
		return events.Errorf(events.CodeModelUnreachable, "cannot reach the model server at %s (%s); %s", s.Base, s.quote(err.Error()), cure)
	}
	body, _ := io.ReadAll(io.LimitReader(res.Body, 64<<10)) // the SDK has it in memory
	status, said := res.StatusCode, s.said(gjson.ParseBytes(body))
	switch {
	case s.Key == "" && (status == http.StatusUnauthorized || status == http.StatusForbidden):
		return events.Errorf(events.CodeModelRefused, "the model server at %s wants a key (HTTP %d); set %s", s.Base, status, s.keySetting)
	case status == http.StatusUnauthorized: // such answers quote part of the key
		return events.Errorf(events.CodeModelRefused, "the model server at %s refused the key (HTTP 401); check %s", s.Base, s.keySetting)
	case status == http.StatusForbidden:
		return events.Errorf(events.CodeModelRefused, "the model server at %s denied access (HTTP 403: %s); check that the key may use %q", s.Base, said, s.Name)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return events.Errorf(events.CodeModelRefused, "found no model %q at %s (HTTP %d: %s); check the name in --model, and %s", s.Name, s.Base, status, said, s.api.BaseHint)
	case status == http.StatusTooManyRequests:
		return events.Errorf(events.CodeModelRefused, "the model server is limiting requests (HTTP 429: %s); try again later, or check the account's quota", said)
	case status < 500 && status != http.StatusRequestTimeout:
		return events.Errorf(events.CodeModelRefused, "the model server refused the request for %q (HTTP %d: %s); check --model, or start a new session if this one is too long or holds what the model cannot read", s.Name, status, said)
	}
	return events.Errorf(events.CodeModelFailed, "the model server failed (HTTP %d: %s); try again", status, said)
}

// Failed words an error that came within a stream.
func (s *Server) Failed(failure gjson.Result) error {
	err := events.Errorf(events.CodeModelFailed, "the model failed during its reply (%s); try again", s.said(failure))
	for _, path := range []string{"error.type", "error.code", "code"} {
		switch failure.Get(path).Str {
		case "overloaded_error", "api_error", "rate_limit_error", "server_error", "server_is_overloaded", "rate_limit_exceeded":
			return &passing{error: err}
		}
	}
	return err
}

// ErrNamelessCall ends a reply that holds a call of no tool.
var ErrNamelessCall = events.Errorf(events.CodeModelFailed, "the model called a tool without naming it; try again")

// said finds the message in any of the shapes that servers give an error.
func (s *Server) said(failure gjson.Result) string {
	for _, path := range []string{"error.message", "0.error.message", "message", "detail", "error", "@this"} {
		if text := failure.Get(path); text.Type == gjson.String && text.Str != "" {
			return s.quote(text.Str)
		}
	}
	return cmp.Or(s.quote(failure.Get("error.code").String()), "no reason given")
}

// quote makes a server's words fit to show: one short line, without the key.
func (s *Server) quote(text string) string {
	if len(s.Key) >= 8 { // a shorter one is a placeholder, and may be any word
		text = strings.ReplaceAll(text, s.Key, "[key]")
	}
	const most = 400
	if len(text) > most {
		text = text[:most] + "…"
	}
	gap := func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' }
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), gap), " ")
}
