package jinja

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// toJSON writes as Jinja2 does: keys sorted, and only ASCII that is safe in HTML and between single quotes.
func toJSON(r *run, v any, a arguments) any {
	var b strings.Builder
	indented := a.or(0, nil) != nil
	newLine := func(depth int) {
		if indented {
			r.write(&b, "\n"+r.repeat(" ", depth*count(a.need(0))))
		}
	}
	var write func(v any, depth int)
	write = func(v any, depth int) {
		checkNesting(depth)
		items, isList := asList(v)
		d, isDict := defined(v).(*dict)
		switch {
		case v == nil:
			r.write(&b, "null")
		case isNumber(v):
			r.write(&b, strings.ToLower(r.repr(v)))
		case isList || isDict:
			if isDict {
				items = r.sorted(d, false, r.sortKey(nil, true))
			}
			r.write(&b, choose(isDict, "{", "["))
			for i, item := range items {
				r.write(&b, choose(i == 0, "", choose(indented, ",", ", ")))
				if newLine(depth + 1); isDict {
					r.write(&b, quoteJSON(r.str(item))+": ")
					item = r.item(d, item)
				}
				write(item, depth+1)
			}
			if len(items) > 0 {
				newLine(depth)
			}
			r.write(&b, choose(isDict, "}", "]"))
		default:
			r.write(&b, quoteJSON(r.needle(v)))
		}
	}
	write(v, 0)
	r.spend(8 * b.Len())
	return markup(b.String())
}

func quoteJSON(s string) string {
	b := []byte{'"'}
	for _, unit := range utf16.Encode([]rune(s)) {
		switch short := strings.IndexRune("\"\\\n\r\t\b\f", rune(unit)); {
		case short >= 0:
			b = append(b, '\\', `"\nrtbf`[short])
		case unit < ' ' || unit > '~' || strings.ContainsRune(`<>&'`, rune(unit)):
			b = fmt.Appendf(b, `\u%04x`, unit)
		default:
			b = append(b, byte(unit))
		}
	}
	return string(append(b, '"'))
}
