// Package placeholder reads the {name} syntax by which the config file puts a call's values into URLs and headers.
package placeholder

import (
	"errors"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/claim"
	"github.com/unirealtime/unirealtime/tool"
)

// A Token is literal text, or the name between a pair of braces.
type Token struct {
	Text   string
	Braced bool
}

var braces = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[{}]|[^{}]+`)

// Split cuts text into tokens.
func Split(text string) (tokens []Token, err error) {
	for _, token := range braces.FindAllString(text, -1) {
		switch {
		case token == "{{", token == "}}":
			tokens = append(tokens, Token{Text: token[:1]})
		case token == "{", token == "}":
			return nil, errors.New("a brace has no partner: write {{ or }} for a literal one")
		case token[0] == '{':
			tokens = append(tokens, Token{strings.TrimSpace(token[1 : len(token)-1]), true})
		default:
			tokens = append(tokens, Token{Text: token})
		}
	}
	return tokens, nil
}

// A Source gives a placeholder's value for a call. The value does not exist if the call has none.
type Source func(*tool.Call) gjson.Result

var callerValues = map[string]func(*tool.Call) string{
	"user":      func(c *tool.Call) string { return c.User },
	"workspace": func(c *tool.Call) string { return c.Workspace },
	"session":   func(c *tool.Call) string { return c.Session },
	"device":    func(c *tool.Call) string { return c.Device },
	"timezone":  func(c *tool.Call) string { return c.Timezone },
	"call":      func(c *tool.Call) string { return c.ID },
}

// Caller returns the source of a name such as "user" or "claims.email", with or without "caller." before it, or nil.
func Caller(name string) Source {
	name = strings.TrimPrefix(name, "caller.")
	if wanted, ok := strings.CutPrefix(name, "claims."); ok && wanted != "" {
		return func(c *tool.Call) gjson.Result { return claim.Get(c.Claims, wanted) }
	}
	value := callerValues[name]
	if value == nil {
		return nil
	}
	return func(c *tool.Call) gjson.Result {
		if name == "timezone" && c.Timezone == "" {
			return gjson.Result{}
		}
		return String(value(c))
	}
}

// String returns text as a JSON value.
func String(text string) gjson.Result {
	quoted, _ := events.JSON(text) // a string always encodes
	return gjson.ParseBytes(quoted)
}
