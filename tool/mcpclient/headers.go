package mcpclient

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/internal/placeholder"
)

const maxHeader = 16 << 10 // bytes

// headers are a server's, parsed.
type headers struct {
	fixed    http.Header
	listing  http.Header // fixed, with the config's list_headers
	personal map[string][]part
}

// A part is literal text or, if it has a value, the name of a placeholder.
type part struct {
	text  string
	value func(*tool.Call) string
}

var (
	headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	ownHeader  = regexp.MustCompile(`(?i)^(host|connection|accept(-encoding)?|content-(length|type)|transfer-encoding|last-event-id|mcp-.*)$`)
)

func parseHeaders(s *Server) (h headers, err error) {
	if h.fixed, h.personal, err = splitHeaders(s.Headers); err != nil {
		return h, fmt.Errorf("headers: %w", err)
	}
	extra, personal, err := splitHeaders(s.ListHeaders)
	switch {
	case err != nil:
		return h, fmt.Errorf("list_headers: %w", err)
	case len(personal) > 0:
		return h, errors.New("list_headers cannot hold a placeholder, since tools are listed for no user")
	case len(extra) > 0 && len(h.personal) == 0:
		return h, errors.New("list_headers stand in for headers with placeholders, and there are none: use headers")
	}
	h.listing = h.fixed.Clone()
	maps.Copy(h.listing, extra)
	return h, nil
}

func splitHeaders(given map[string]string) (fixed http.Header, personal map[string][]part, err error) {
	fixed, personal = http.Header{}, map[string][]part{}
	for name, value := range given {
		name = http.CanonicalHeaderKey(name)
		parts, err := parseHeader(name, strings.TrimSpace(value))
		switch {
		case err != nil:
			return nil, nil, fmt.Errorf("%.64q: %w", name, err)
		case fixed[name] != nil || personal[name] != nil:
			return nil, nil, fmt.Errorf("%.64q is given twice", name)
		case slices.ContainsFunc(parts, func(p part) bool { return p.value != nil }):
			personal[name] = parts
		default:
			text, _ := fill(parts, nil)
			fixed.Set(name, text)
		}
	}
	return fixed, personal, nil
}

func parseHeader(name, value string) (parts []part, err error) {
	switch {
	case !headerName.MatchString(name):
		return nil, errors.New("this is not a header's name")
	case ownHeader.MatchString(name):
		return nil, errors.New("the gateway sets this header itself")
	case strings.ContainsFunc(value, unicode.IsControl):
		return nil, errors.New("a header must be one line")
	}
	tokens, err := placeholder.Split(value)
	for _, token := range tokens {
		p := part{text: token.Text}
		if token.Braced {
			if p.value = valueOf(placeholder.Caller(token.Text)); p.value == nil {
				return nil, errors.New("unknown placeholder: use {user}, {workspace}, {session}, {device}, {timezone}, {call} or {claims.NAME}")
			}
		}
		parts = append(parts, p)
	}
	return parts, err
}

func valueOf(source placeholder.Source) func(*tool.Call) string {
	if source == nil {
		return nil
	}
	return func(c *tool.Call) string {
		value := source(c)
		if value.Type == gjson.Number {
			return value.Raw
		}
		return value.String()
	}
}

func fill(parts []part, call *tool.Call) (text string, err error) {
	for _, p := range parts {
		value := p.text
		if p.value != nil {
			if value = p.value(call); value == "" && (len(parts) > 1 || p.text != "timezone") {
				return "", fmt.Errorf("the request needs %s, which has no value", p.text)
			}
		}
		text += value
	}
	return text, nil
}

// of returns a call's headers, and the key of the session that may carry them.
func (h headers) of(call *tool.Call) (key string, header http.Header, err error) {
	if len(h.personal) == 0 {
		return shared, h.listing, nil
	}
	header = h.fixed.Clone()
	for name, parts := range h.personal {
		text, err := fill(parts, call)
		switch {
		case err != nil:
			return "", nil, err
		// Space at the ends would be dropped, and the user "ann " become "ann".
		case len(text) > maxHeader || strings.ContainsFunc(text, unicode.IsControl) || text != strings.TrimSpace(text):
			return "", nil, fmt.Errorf("the value for the header %s must be one line of at most %d bytes, with no space at its ends", name, maxHeader)
		case text != "":
			header.Set(name, text)
		}
	}
	return fmt.Sprintf("%q %q %q", call.Workspace, call.User, header), header, nil
}
