// Package rest makes tools that call an HTTP API: build a request from the
// arguments, send it, and format the reply.
//
// [New] takes those steps as Go functions, and [FromTemplate] as data. Either
// way a POST is sent at most once, at most 8 MiB of a reply is read, and a
// redirect is followed only within the origin, so that no credential leaves it.
package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/internal/outbound"
)

const maxRedirects = 5

// A Reply has the Status, Header and Body of a server's answer, and says whether
// Body was Truncated. Its method Result is the default format: JSON, an image or
// text, and an error result for a status outside 2xx.
type Reply = outbound.Reply

// New returns a tool whose arguments are the struct A, as with [tool.New].
// If format is nil, the result is the reply's Result.
func New[A any](
	d tool.Descriptor,
	build func(ctx context.Context, call *tool.Call, args A) (*http.Request, error),
	format func(args A, reply *Reply) (tool.Result, error),
) *tool.Tool {
	return tool.New(d, func(ctx context.Context, call *tool.Call, args A) (tool.Result, error) {
		reply, err := send(ctx, func() (*http.Request, error) { return build(ctx, call, args) })
		switch {
		case err != nil:
			return tool.Result{}, err
		case format != nil:
			return format(args, reply)
		}
		return reply.Result(), nil
	})
}

func send(ctx context.Context, build func() (*http.Request, error)) (*Reply, error) {
	req, err := build()
	if _, quotesURL := errors.AsType[*url.Error](err); quotesURL {
		return nil, errors.New("the request could not be built with these arguments")
	} else if err != nil {
		return nil, err
	}
	return outbound.Send(req.WithContext(ctx), follow)
}

func follow(next *http.Request, via []*http.Request) bool {
	first := via[0]
	// A 301 or 302 turns a POST into a GET, whose success would pass for the POST's.
	sameAct := next.Method == first.Method || next.Response.StatusCode == http.StatusSeeOther
	return sameAct && len(via) <= maxRedirects && next.URL.Scheme == first.URL.Scheme && strings.EqualFold(next.URL.Host, first.URL.Host)
}

// Segment escapes value as one segment of a URL's path. It refuses what some
// server would read as another path however it is escaped: nothing, dots, and slashes.
func Segment(value string) (string, error) {
	decoded := strings.NewReplacer("%2f", "/", "%5c", `\`, "%2e", ".").Replace(strings.ToLower(value))
	if name, _, _ := strings.Cut(decoded, ";"); strings.Trim(name, ". ") == "" ||
		strings.ContainsAny(decoded, `/\`) || strings.ContainsFunc(value, unicode.IsControl) {
		return "", fmt.Errorf("%.64q cannot be part of a path: it must not be empty or only dots, or hold a slash or a control character", value)
	}
	return escape(value), nil
}

// escape leaves nothing that has a meaning anywhere in a URL.
func escape(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }
