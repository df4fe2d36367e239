package adapter

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Pieces joins the JSON strings of several chunks. A server that cuts by bytes
// or by UTF-16 units may end one within a character, whose start then waits for the rest.
type Pieces struct {
	strings.Builder
	tail string // undecoded
}

// HasText reports whether value is a string that is not empty.
func HasText(value gjson.Result) bool { return value.Type == gjson.String && len(value.Raw) > 2 }

// Add appends a string, and returns the whole characters that were gained.
func (p *Pieces) Add(value gjson.Result) string {
	if !HasText(value) {
		return ""
	}
	raw := p.tail + value.Raw[1:len(value.Raw)-1]
	cut := len(raw) - unfinished(raw)
	p.tail = raw[cut:]
	return p.decode(raw[:cut])
}

// End gives up on a half character, which becomes U+FFFD.
func (p *Pieces) End() string {
	raw := p.tail
	p.tail = ""
	return p.decode(raw)
}

func (p *Pieces) decode(raw string) string {
	text := raw
	if strings.Contains(raw, `\`) || !utf8.ValidString(raw) {
		var decoded string
		_ = json.Unmarshal([]byte(`"`+raw+`"`), &decoded) // it is from a checked chunk
		text = decoded
	}
	p.WriteString(text)
	return text
}

var highSurrogate = regexp.MustCompile(`^\\u[dD][89abAB]..$`)

// unfinished counts the bytes at the end of raw that only begin a character.
func unfinished(raw string) int {
	if at := len(raw) - 6; at >= 0 && raw[at] == '\\' && highSurrogate.MatchString(raw[at:]) {
		if escaped := (at-len(strings.TrimRight(raw[:at], `\`)))%2 == 1; !escaped {
			return 6
		}
	}
	for n := 1; n < utf8.UTFMax && n <= len(raw); n++ {
		if end := raw[len(raw)-n:]; utf8.RuneStart(end[0]) {
			if utf8.FullRuneInString(end) {
				return 0
			}
			return n
		}
	}
	return 0
}
