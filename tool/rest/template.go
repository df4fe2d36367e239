package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/internal/outbound"
)

// A Template describes a request. In its values, {NAME} is an argument, and
// {user}, {workspace}, {session}, {device}, {timezone}, {call} and {claims.NAME}
// are the caller's. A name that could be either must be written {args.NAME} or {caller.NAME}.
//
// Unless there is a Body, the arguments that no placeholder names go in the
// query of a GET, HEAD or DELETE, and in the JSON body of other methods.
type Template struct {
	Method  string // GET if empty
	URL     string
	Headers map[string]string
	Query   map[string]string
	// Body is JSON. A string in it that is one placeholder keeps the value's type.
	Body json.RawMessage
}

// A TemplateError is a mistake in a [Template].
type TemplateError struct {
	Path []string // to the mistake, such as "headers", "X-User"
	Err  error
}

func (e *TemplateError) Error() string { return strings.Join(e.Path, ".") + ": " + e.Err.Error() }
func (e *TemplateError) Unwrap() error { return e.Err }

func at(err error, path ...string) error { return &TemplateError{Path: path, Err: err} }

// FromTemplate returns a tool whose arguments are the properties of d.Parameters.
// No argument can change the request's host, leave its path segment, or add a parameter or a header.
func FromTemplate(d tool.Descriptor, t Template) (*tool.Tool, error) {
	p := &parser{placed: map[string]bool{}}
	for name := range gjson.GetBytes(d.Parameters, "properties").ForEach {
		p.arguments = append(p.arguments, name.Str)
	}
	r, err := p.request(t)
	if err != nil {
		return nil, err
	}
	return tool.Dynamic(d, func(ctx context.Context, call *tool.Call) (tool.Result, error) {
		reply, err := send(ctx, func() (*http.Request, error) { return r.build(ctx, call) })
		if err != nil {
			return tool.Result{}, err
		}
		return reply.Result(), nil
	}), nil
}

var (
	methods    = []string{"GET", "HEAD", "DELETE", "POST", "PUT", "PATCH"}
	headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
)

func (p *parser) request(t Template) (*request, error) {
	r := &request{method: cmp.Or(strings.ToUpper(strings.TrimSpace(t.Method)), http.MethodGet)}
	if !slices.Contains(methods, r.method) {
		return nil, at(fmt.Errorf("use one of %s", strings.Join(methods, ", ")), "method")
	}
	if err := p.url(r, strings.TrimSpace(t.URL)); err != nil {
		return nil, at(err, "url")
	}
	for _, name := range slices.Sorted(maps.Keys(t.Query)) {
		value, err := p.parse(t.Query[name])
		if err != nil {
			return nil, at(err, "query", name)
		}
		r.query = append(r.query, entry{name, value})
	}
	for _, name := range slices.Sorted(maps.Keys(t.Headers)) {
		value, err := p.header(name, strings.TrimSpace(t.Headers[name]))
		if err != nil {
			return nil, at(err, "headers", name)
		}
		r.headers = append(r.headers, entry{name, value})
	}
	var err error
	switch {
	case t.Body == nil:
		err = p.placeOthers(r)
	case r.method == http.MethodGet || r.method == http.MethodHead:
		err = at(fmt.Errorf("a %s has no body: set the method, or use query", r.method), "body")
	case !json.Valid(t.Body):
		err = at(errors.New("it is not JSON"), "body")
	default:
		r.body, err = p.body(gjson.ParseBytes(t.Body), []string{"body"})
	}
	return r, err
}

func (p *parser) url(r *request, text string) error {
	whole, err := p.parse(text)
	if err != nil {
		return err
	}
	path, query, _ := whole.cut("?")
	segments := path.split("/")
	for _, segment := range segments[:min(3, len(segments))] { // "https:", "" and the host
		if _, ok := segment.fixed(); !ok {
			return errors.New("the scheme, host and port must be written out: a placeholder can stand in the path or the query")
		}
	}
	var sample strings.Builder
	for _, part := range whole {
		if part.source != nil {
			part.text = "x"
		}
		sample.WriteString(part.text)
	}
	if err := outbound.CheckURL(sample.String()); err != nil {
		return err
	}
	r.path = path
	for _, pair := range query.split("&") {
		before, value, _ := pair.cut("=")
		name, ok := before.fixed()
		if !ok {
			return errors.New("in the query, a placeholder can only be a value, as in ?q={q}")
		}
		value = slices.Clone(value)
		name, err = url.QueryUnescape(name)
		for i := 0; i < len(value) && err == nil; i++ {
			if value[i].source == nil {
				value[i].text, err = url.QueryUnescape(value[i].text)
			}
		}
		if err != nil {
			return errors.New("the query has a stray %: write it as %25")
		}
		if name != "" {
			r.query = append(r.query, entry{name, value})
		}
	}
	return nil
}

func (p *parser) header(name, value string) (pattern, error) {
	switch {
	case !headerName.MatchString(name):
		return nil, errors.New("this is not a header's name")
	case slices.Contains([]string{"host", "content-length", "transfer-encoding", "connection", "accept-encoding"}, strings.ToLower(name)):
		return nil, errors.New("the gateway sets this header itself")
	case strings.EqualFold(name, "Content-Type") && !strings.Contains(strings.ToLower(value), "json"):
		return nil, errors.New("the body is always JSON")
	case strings.ContainsFunc(value, unicode.IsControl):
		return nil, errors.New("a header must be one line")
	}
	return p.parse(value)
}

func (p *parser) body(value gjson.Result, path []string) (*node, error) {
	n := &node{}
	switch value.Type {
	case gjson.String:
		var err error
		if n.text, err = p.parse(value.Str); err != nil {
			return nil, at(err, path...)
		}
	case gjson.JSON:
		if n.brackets = "{}"; value.IsArray() {
			n.brackets = "[]"
		}
		for key, item := range value.ForEach {
			child, err := p.body(item, append(slices.Clip(path), key.String()))
			if err != nil {
				return nil, err
			}
			child.key = key.Str
			n.children = append(n.children, child)
		}
	default:
		n.constant = value.Raw
	}
	return n, nil
}

// placeOthers sends the declared arguments that have no place yet. Undeclared ones are never sent.
func (p *parser) placeOthers(r *request) error {
	if r.method == http.MethodPost || r.method == http.MethodPut || r.method == http.MethodPatch {
		r.body = &node{brackets: "{}"}
	}
	for _, name := range p.arguments {
		switch {
		case p.placed[name]:
		case slices.ContainsFunc(r.query, func(e entry) bool { return strings.EqualFold(e.name, name) }):
			return at(fmt.Errorf("the argument %q could override the query parameter of that name: rename it, or place it with {args.%[1]s}", name), "url")
		case r.body != nil:
			r.body.children = append(r.body.children, &node{key: name, text: pattern{p.argument(name)}})
		default:
			r.query = append(r.query, entry{name, pattern{p.argument(name)}})
		}
	}
	return nil
}
