package jinja

import (
	"bytes"
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
)

// A value is nil, a bool, a *big.Int, a float64, a string, a []any or one of these.
// Only a namespace and a loop ever change.
type (
	markup    string // text that is not escaped again
	undefined string // the name that was looked for
	tuple     []any
	namespace struct{ fields *dict }
	function  func(*run, arguments) any
	loop      struct {
		items []any
		index int
		last  any // what loop.changed saw
	}
	dict struct {
		keys, values []any
		index        map[any]int // by run.key
	}
)

func (d *dict) set(id, key, value any) {
	if i, ok := d.index[id]; ok {
		d.values[i] = value
		return
	}
	if d.index == nil {
		d.index = map[any]int{}
	}
	d.index[id] = len(d.keys)
	d.keys, d.values = append(d.keys, key), append(d.values, value)
}

// key makes of a value something that a Go map can hold.
func (r *run) key(v any) any {
	type written string
	if s, ok := asString(v); ok {
		r.spend(2*stepCost + len(s))
		return s
	}
	return written(r.repr(v))
}

func (r *run) get(d *dict, key any) (any, bool) {
	if i, ok := d.index[r.key(key)]; ok {
		return d.values[i], true
	}
	return nil, false
}

func decodeValues(values json.RawMessage) map[string]any {
	if len(values) > MaxValues {
		exceed("the values are %d bytes; the limit is %d", len(values), MaxValues)
	}
	names := map[string]any{}
	if len(bytes.TrimSpace(values)) == 0 {
		return names
	}
	if err := json.Unmarshal(values, new(json.RawMessage)); err != nil {
		fail("the values are not valid JSON: %v", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(values))
	decoder.UseNumber()
	switch v := decode(decoder, 0).(type) {
	case nil:
	case *dict:
		for i, key := range v.keys {
			names[key.(string)] = v.values[i]
		}
	default:
		fail("the values must be a JSON object, not %s", kind(v))
	}
	return names
}

// decode reads JSON that is known to be valid.
func decode(from *json.Decoder, depth int) any {
	if depth > maxNesting {
		exceed("the values are nested over %d deep", maxNesting)
	}
	t, _ := from.Token()
	switch t := t.(type) {
	case json.Number:
		return parseNumber(string(t))
	case json.Delim:
		list, d := []any{}, new(dict)
		for from.More() {
			if v := decode(from, depth+1); t == '[' {
				list = append(list, v)
			} else {
				d.set(v, v, decode(from, depth+1))
			}
		}
		if _, _ = from.Token(); t == '[' {
			return list
		}
		return d
	}
	return t
}

func kind(v any) string {
	switch v.(type) {
	case nil:
		return "None"
	case bool:
		return "a boolean"
	case *big.Int:
		return "an integer"
	case float64:
		return "a float"
	case string, markup:
		return "a string"
	case []any:
		return "a list"
	case tuple:
		return "a tuple"
	case *dict:
		return "a dict"
	case undefined:
		return "an undefined value"
	case namespace:
		return "a namespace"
	case *loop:
		return "a loop"
	}
	return "a macro"
}

func defined(v any) any {
	if name, ok := v.(undefined); ok {
		fail("%.40q is undefined", string(name))
	}
	return v
}

func is[T any](v any) bool { _, ok := v.(T); return ok }

func asString(v any) (string, bool) {
	if m, ok := v.(markup); ok {
		return string(m), true
	}
	s, ok := v.(string)
	return s, ok
}

func asList(v any) ([]any, bool) {
	if t, ok := v.(tuple); ok {
		return t, true
	}
	list, ok := v.([]any)
	return list, ok
}

func marked(s string, safe bool) any {
	if safe {
		return markup(s)
	}
	return s
}

// listLike returns items as a tuple if model is one.
func listLike(model any, items []any) any {
	if is[tuple](model) {
		return tuple(items)
	}
	return items
}

func truth(v any) bool {
	switch v := v.(type) {
	case nil, undefined:
		return false
	case bool:
		return v
	case *big.Int:
		return v.Sign() != 0
	case float64:
		return v != 0
	case *dict:
		return len(v.keys) > 0
	}
	if list, ok := asList(v); ok {
		return len(list) > 0
	}
	s, ok := asString(v)
	return !ok || s != ""
}

// view returns what a loop over v sees. The caller does not change it.
func (r *run) view(v any) []any {
	switch v := v.(type) {
	case undefined:
		return nil
	case *dict:
		return v.keys
	}
	if s, ok := asString(v); ok {
		r.spend(len(s) * stepCost)
		return boxed(strings.Split(s, ""), false)
	}
	list, ok := asList(v)
	if !ok {
		fail("cannot loop over %s", kind(v))
	}
	return list
}

// items is view for a caller that visits them all.
func (r *run) items(v any) []any {
	items := r.view(v)
	r.spend(len(items) * stepCost)
	return items
}

func boxed(parts []string, safe bool) []any {
	items := make([]any, len(parts))
	for i, part := range parts {
		items[i] = marked(part, safe)
	}
	return items
}

// item is both v.key and v[key].
func (r *run) item(v, key any) any {
	name, named := asString(key)
	switch v := defined(v).(type) {
	case namespace:
		return r.item(v.fields, key)
	case *loop:
		return v.field(name)
	case *dict:
		if found, ok := r.get(v, key); ok {
			return found
		}
	case string, markup, []any, tuple:
		if group, ok := v.(tuple); ok && (name == "grouper" || name == "list") { // what groupby makes
			return at(group, choose(name == "list", 1, 0))
		}
		if n, ok := asInt(key); ok && n.IsInt64() {
			items, i := r.view(v), int(n.Int64())
			if i < 0 {
				i += len(items)
			}
			return at(items, i)
		}
	}
	if !named {
		name = r.repr(key)
	}
	return undefined(name)
}

func at(items []any, i int) any {
	if i < 0 || i >= len(items) {
		return undefined("item " + strconv.Itoa(i))
	}
	return items[i]
}

// follow reads a path such as "owner.names.0". None is v itself.
func (r *run) follow(v, path any) any {
	if path == nil {
		return v
	}
	for part := range strings.SplitSeq(r.str(path), ".") {
		if i, err := strconv.Atoi(part); err == nil {
			r.spend(stepCost)
			v = r.item(v, integer(i))
		} else {
			v = r.item(v, part)
		}
	}
	return v
}

func (l *loop) field(name string) any {
	switch i, n := l.index, len(l.items); name {
	case "index":
		return integer(i + 1)
	case "index0":
		return integer(i)
	case "revindex":
		return integer(n - i)
	case "revindex0":
		return integer(n - i - 1)
	case "first":
		return i == 0
	case "last":
		return i == n-1
	case "length":
		return integer(n)
	case "previtem":
		return at(l.items, i-1)
	case "nextitem":
		return at(l.items, i+1)
	case "depth":
		return integer(1)
	case "depth0":
		return integer(0)
	}
	return undefined(name)
}
