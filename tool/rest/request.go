package rest

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/internal/placeholder"
)

// maxHead bounds the URL, and each header, in bytes.
const maxHead = 16 << 10

// A request is a parsed [Template].
type request struct {
	method         string
	path           pattern // from the scheme on
	query, headers []entry
	body           *node
}

type entry struct {
	name  string
	value pattern
}

// A node is a JSON value of the body: an object or array, a constant, or else text.
type node struct {
	key      string // in an object
	brackets string
	children []*node
	constant string
	text     pattern
}

func (r *request) build(ctx context.Context, call *tool.Call) (*http.Request, error) {
	address, err := r.address(call)
	if err != nil {
		return nil, err
	}
	var body string
	if r.body != nil {
		if body, err = r.body.fill(call); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != "" {
		req.Header.Set("Content-Type", "application/json")
	}
	for _, h := range r.headers {
		value, err := h.value.value(call)
		if err != nil {
			return nil, err
		}
		// Space at the ends would be dropped, and the user "ann " become "ann".
		if text := plain(value); len(text) > maxHead || strings.ContainsFunc(text, unicode.IsControl) || text != strings.TrimSpace(text) {
			return nil, fmt.Errorf("the value for the header %s must be one line of at most %d bytes, with no space at its ends", h.name, maxHead)
		} else if value.Type != gjson.Null {
			req.Header.Set(h.name, text)
		}
	}
	return req, nil
}

func (r *request) address(call *tool.Call) (string, error) {
	path, err := r.path.fill(call, Segment)
	if err != nil {
		return "", err
	}
	var address strings.Builder
	address.WriteString(path)
	separator := "?"
	for _, q := range r.query {
		value, err := q.value.value(call)
		if err != nil {
			return "", err
		}
		for _, item := range value.Array() { // none for no value, and one for what is no array
			address.WriteString(separator + escape(q.name) + "=" + escape(plain(item)))
			separator = "&"
		}
	}
	if address.Len() > maxHead {
		return "", fmt.Errorf("the arguments make a URL of %d bytes; the limit is %d", address.Len(), maxHead)
	}
	return address.String(), nil
}

// fill returns JSON, or nothing for an argument that was not given.
func (n *node) fill(call *tool.Call) (string, error) {
	if n.constant != "" {
		return n.constant, nil
	}
	if n.brackets == "" {
		value, err := n.text.value(call)
		return value.Raw, err
	}
	var items []string
	for _, child := range n.children {
		item, err := child.fill(call)
		switch {
		case err != nil:
			return "", err
		case item == "":
		case n.brackets == "{}":
			items = append(items, placeholder.String(child.key).Raw+":"+item)
		default:
			items = append(items, item)
		}
	}
	return n.brackets[:1] + strings.Join(items, ",") + n.brackets[1:], nil
}
