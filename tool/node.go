package tool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/unirealtime/unirealtime/events"
)

// A node is a part of a schema document, which keeps its order and its digits.
// It is a schema, a list or table of schemas, or data, which is never looked into.
type node struct {
	kind    nodeKind
	data    json.RawMessage
	members []member
	target  *node // of a $ref's value, which follows the target wherever it moves
}

type nodeKind int

const (
	dataNode nodeKind = iota // also the schemas true and false
	schemaNode
	listNode
	tableNode
)

type member struct {
	name string
	*node
}

// The keywords that hold schemas: one or a list of them, or a table by name.
var (
	schemaKeywords = strings.Fields(`allOf anyOf oneOf not if then else items prefixItems additionalItems contains
		additionalProperties propertyNames unevaluatedItems unevaluatedProperties contentSchema`)
	tableKeywords = strings.Fields(`properties patternProperties dependentSchemas dependencies $defs definitions`)
)

// parseNode reads valid JSON that stands where a schema or a table may.
func parseNode(data json.RawMessage, kind nodeKind) *node {
	decoder := json.NewDecoder(bytes.NewReader(data))
	switch open, _ := decoder.Token(); open {
	case json.Delim('['):
		kind = listNode
	case json.Delim('{'):
	default:
		return &node{data: data}
	}
	n := &node{kind: kind}
	for decoder.More() {
		name := strconv.Itoa(len(n.members))
		if kind != listNode {
			token, _ := decoder.Token()
			name, _ = token.(string)
		}
		child := &node{}
		if decoder.Decode(&child.data) != nil {
			break
		}
		if kind != schemaNode || slices.Contains(schemaKeywords, name) {
			child = parseNode(child.data, schemaNode)
		} else if slices.Contains(tableKeywords, name) {
			child = parseNode(child.data, tableNode)
		}
		n.members = append(n.members, member{name, child})
	}
	return n
}

func literal(v any) *node {
	data, _ := events.JSON(v)
	return &node{data: data}
}

func schemaOf(keyword string, value *node) *node {
	return &node{kind: schemaNode, members: []member{{keyword, value}}}
}

func listOf(items ...*node) *node {
	list := &node{kind: listNode}
	for i, item := range items {
		list.members = append(list.members, member{strconv.Itoa(i), item})
	}
	return list
}

// all returns the members of a node that may be absent.
func (n *node) all() []member {
	if n == nil {
		return nil
	}
	return n.members
}

func (n *node) get(name string) *node {
	for _, m := range n.all() {
		if m.name == name {
			return m.node
		}
	}
	return nil
}

func (n *node) has(names ...string) bool {
	return slices.ContainsFunc(n.all(), func(m member) bool { return slices.Contains(names, m.name) })
}

func (n *node) set(name string, value *node) {
	if i := slices.IndexFunc(n.members, func(m member) bool { return m.name == name }); i >= 0 {
		n.members[i].node = value
	} else {
		n.members = append(n.members, member{name, value})
	}
}

// ensure returns a member, which it adds if need be.
func (n *node) ensure(name string, kind nodeKind) *node {
	if !n.has(name) {
		n.set(name, &node{kind: kind})
	}
	return n.get(name)
}

func (n *node) remove(names ...string) {
	n.members = slices.DeleteFunc(n.members, func(m member) bool { return slices.Contains(names, m.name) })
}

func (n *node) rename(from, to string) {
	for i := range n.members {
		if n.members[i].name == from {
			n.members[i].name = to
		}
	}
}

func (n *node) is(data string) bool { return n != nil && string(n.data) == data }

func (n *node) text() (text string) {
	if n != nil {
		_ = json.Unmarshal(n.data, &text)
	}
	return text
}

// texts reads a string or a list of strings.
func (n *node) texts() (texts []string) {
	if n != nil && json.Unmarshal(n.data, &texts) != nil {
		return []string{n.text()}
	}
	return texts
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// walk visits n and then what n holds after the visit, each with its JSON Pointer.
func (n *node) walk(at string, visit func(n *node, at string)) {
	visit(n, at)
	for _, m := range n.members {
		m.walk(at+"/"+pointerEscapes.Replace(m.name), visit)
	}
}

// schemas lists the schema objects of a document, by JSON Pointer, outermost first.
func (n *node) schemas() (found []member) {
	n.walk("#", func(n *node, at string) {
		if n.kind == schemaNode {
			found = append(found, member{at, n})
		}
	})
	return found
}

// link ties each $ref of a document to its target.
func (n *node) link() error {
	places := map[string]*node{}
	n.walk("#", func(n *node, at string) {
		places[at] = n
		if n.kind == schemaNode && n.has("$anchor") {
			places["#"+n.get("$anchor").text()] = n
		}
	})
	for _, s := range n.schemas() {
		if ref := s.get("$ref"); ref != nil {
			at, _ := url.PathUnescape(strings.TrimPrefix(ref.text(), n.get("$id").text()))
			if ref.target = places[at]; ref.target == nil {
				return fmt.Errorf(`%s: the $ref %.100q is not to a subschema; move its target into "$defs"`, s.name, ref.text())
			}
		}
	}
	return nil
}

// encode writes a document, with each $ref naming the place at which its target now stands.
func (n *node) encode() (json.RawMessage, error) {
	places := map[*node]string{}
	n.walk("#", func(n *node, at string) { places[n] = at })
	var out bytes.Buffer
	err := json.Compact(&out, n.appendTo(nil, places))
	return out.Bytes(), err
}

func (n *node) appendTo(out []byte, places map[*node]string) []byte {
	if at, ok := places[n.target]; ok {
		return append(out, literal("#"+(&url.URL{Fragment: at[1:]}).EscapedFragment()).data...)
	}
	if n.kind == dataNode {
		return append(out, n.data...)
	}
	brackets := "{}"
	if n.kind == listNode {
		brackets = "[]"
	}
	out = append(out, brackets[0])
	for i, m := range n.members {
		if i > 0 {
			out = append(out, ',')
		}
		if n.kind != listNode {
			out = append(append(out, literal(m.name).data...), ':')
		}
		out = m.appendTo(out, places)
	}
	return append(out, brackets[1])
}
