package rest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/internal/placeholder"
)

// A pattern is text with placeholders, each bound to its source at start-up.
type pattern []part

// A part is literal text or, if it has a source, the name of a placeholder.
type part struct {
	text   string
	source placeholder.Source
	// optional says that, without a value, the entry that holds only this is left out.
	optional bool
}

// A parser knows a tool's arguments, and notes which of them are placed.
type parser struct {
	arguments []string
	placed    map[string]bool
}

func (p *parser) parse(text string) (parsed pattern, err error) {
	tokens, err := placeholder.Split(text)
	for _, token := range tokens {
		next := part{text: token.Text}
		if token.Braced {
			if next, err = p.bind(token.Text); err != nil {
				return nil, err
			}
		}
		parsed = append(parsed, next)
	}
	return parsed, err
}

func (p *parser) bind(name string) (part, error) {
	argument, isArgument := strings.CutPrefix(name, "args.")
	declared, isCaller := slices.Contains(p.arguments, argument), strings.HasPrefix(name, "caller.")
	switch source := placeholder.Caller(name); {
	case declared && !isArgument && !isCaller && source != nil:
		return part{}, fmt.Errorf("{%s} is both an argument and a value of the caller: write {args.%[1]s} or {caller.%[1]s}", name)
	case source != nil:
		return part{text: name, source: source, optional: strings.TrimPrefix(name, "caller.") == "timezone"}, nil
	case declared && !isCaller:
		return p.argument(argument), nil
	}
	return part{}, fmt.Errorf("unknown placeholder {%.40s}: use one of the arguments %q, or user, workspace, session, device, timezone, call "+
		"or claims.NAME; write {{ and }} for literal braces", name, p.arguments)
}

func (p *parser) argument(name string) part {
	p.placed[name] = true
	return part{text: name, optional: true, source: func(c *tool.Call) gjson.Result { return gjson.GetBytes(c.Arguments, gjson.Escape(name)) }}
}

// cut is strings.Cut on the literal parts.
func (p pattern) cut(separator string) (before, after pattern, found bool) {
	for i, at := range p {
		if left, right, ok := strings.Cut(at.text, separator); ok && at.source == nil {
			return slices.Concat(p[:i], literal(left)), slices.Concat(literal(right), p[i+1:]), true
		}
	}
	return p, nil, false
}

func (p pattern) split(separator string) []pattern {
	before, after, found := p.cut(separator)
	if !found {
		return []pattern{p}
	}
	return append([]pattern{before}, after.split(separator)...)
}

func literal(text string) pattern {
	if text == "" {
		return nil
	}
	return pattern{{text: text}}
}

// fixed returns the text of a pattern, and whether it is free of placeholders.
func (p pattern) fixed() (text string, ok bool) {
	for _, part := range p {
		if part.source != nil {
			return "", false
		}
		text += part.text
	}
	return text, true
}

// fill returns the text, with each value passed through encode.
func (p pattern) fill(call *tool.Call, encode func(string) (string, error)) (string, error) {
	var out strings.Builder
	for _, part := range p {
		text := part.text
		if part.source != nil {
			value := part.source(call)
			if value.Type == gjson.Null {
				return "", fmt.Errorf("the request needs %s, which has no value", part.text)
			}
			var err error
			if text, err = encode(plain(value)); err != nil {
				return "", fmt.Errorf("%s: %w", part.text, err)
			}
		}
		out.WriteString(text)
	}
	return out.String(), nil
}

// value is the JSON of a lone placeholder, which does not exist if it may be left out, or else the filled text.
func (p pattern) value(call *tool.Call) (gjson.Result, error) {
	if len(p) == 1 && p[0].source != nil {
		if value := p[0].source(call); value.Type != gjson.Null || p[0].optional {
			return value, nil
		}
	}
	text, err := p.fill(call, func(s string) (string, error) { return s, nil })
	return placeholder.String(text), err
}

// plain is a string's text, and anything else's JSON.
func plain(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}
