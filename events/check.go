package events

import (
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxName is the most bytes in the name or id of a user, session, device, message, card or impulse.
const MaxName = 256

// CheckName refuses a name or id that is too long, or is not printable text. What says which it is.
func CheckName(what, name string) error {
	if len(name) > MaxName {
		return Errorf(CodeInvalid, "the %s is %d bytes long; the limit is %d", what, len(name), MaxName)
	}
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return Errorf(CodeInvalid, "the %s must be UTF-8 text without control characters", what)
	}
	return nil
}

// MaxNesting is how deep the arrays and objects of any JSON that the gateway takes in may go.
const MaxNesting = 100

// CheckJSON refuses JSON that could not be stored and sent on as it is.
func CheckJSON(data []byte) error {
	if !utf8.Valid(data) {
		return Errorf(CodeInvalid, "not valid UTF-8")
	}
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			if depth++; depth > MaxNesting {
				return Errorf(CodeInvalid, "nested more than %d deep", MaxNesting)
			}
		}
	}
	if !json.Valid(data) {
		return Errorf(CodeInvalid, "%v", Explain(json.Unmarshal(data, new(any))))
	}
	return nil
}
