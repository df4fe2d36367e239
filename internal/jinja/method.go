package jinja

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// methods holds none that changes a list or a dict, so that no value can come to contain itself.
var methods = map[string]builtin{
	"items":  {"", func(r *run, v any, _ arguments) any { return r.pairs(toDict(v)) }},
	"keys":   {"", func(_ *run, v any, _ arguments) any { return toDict(v).keys }},
	"values": {"", func(_ *run, v any, _ arguments) any { return toDict(v).values }},
	"get": {"key default", func(r *run, v any, a arguments) any {
		found, ok := r.get(toDict(v), a.need(0))
		return choose(ok, found, a.or(1, nil))
	}},

	"cycle": {"*", func(_ *run, v any, a arguments) any { return a.need(toLoop(v).index % max(len(a.list), 1)) }},
	"changed": {"*", func(r *run, v any, a arguments) any {
		last := toLoop(v).last
		toLoop(v).last = a.list
		return !r.equal(last, a.list, 0)
	}},

	"count": {"value", func(r *run, v any, a arguments) any {
		if list, ok := asList(v); ok {
			return integer(len(slices.DeleteFunc(slices.Clone(list), func(item any) bool { return !r.equal(item, a.need(0), 0) })))
		}
		return integer(strings.Count(r.needle(v), r.needle(a.need(0))))
	}},
	"index": {"value", func(r *run, v any, a arguments) any {
		i := r.position(v, a.need(0))
		if i < 0 {
			fail("index did not find the value")
		}
		return integer(i)
	}},
	"find": {"sub", func(r *run, v any, a arguments) any { return integer(r.position(r.needle(v), a.need(0))) }},

	"upper":      onText("", recase(upper)),
	"lower":      onText("", recase(lower)),
	"capitalize": onText("", recase(capitalize)),
	"title":      onText("", recase(func(s string) string { return letters.ReplaceAllStringFunc(s, capitalize) })),
	"strip":      onText("chars", strip(strings.TrimFunc)),
	"lstrip":     onText("chars", strip(strings.TrimLeftFunc)),
	"rstrip":     onText("chars", strip(strings.TrimRightFunc)),
	"ljust":      onText("width fillchar", justify('<')),
	"rjust":      onText("width fillchar", justify('>')),
	"center":     onText("width fillchar", justify('c')),
	"zfill": onText("width", func(r *run, v any, a arguments) any {
		return marked(r.pad(r.str(v), spec{fill: "0", align: '=', width: count(a.need(0))}), is[markup](v))
	}),
	"startswith":   onText("prefix", affix(strings.HasPrefix)),
	"endswith":     onText("suffix", affix(strings.HasSuffix)),
	"removeprefix": onText("prefix", remove(strings.TrimPrefix)),
	"removesuffix": onText("suffix", remove(strings.TrimSuffix)),
	"isdigit": onText("", func(r *run, v any, _ arguments) any {
		return truth(v) && strings.TrimFunc(r.str(v), unicode.IsDigit) == ""
	}),
	"replace": onText("old new count", func(r *run, v any, a arguments) any { return r.replace(v, a, is[markup](v)) }),
	"join":    onText("iterable", func(r *run, v any, a arguments) any { return r.join(r.items(a.need(0)), v, is[markup](v)) }),
	"split":   onText("sep maxsplit", split),
	"splitlines": onText("", func(r *run, v any, _ arguments) any {
		lines := strings.Split(lineEnds.Replace(r.scan(v)), "\n")
		return boxed(lines[:len(lines)-choose(lines[len(lines)-1] == "", 1, 0)], is[markup](v))
	}),
	"format": onText("*", braces),
}

var letters = regexp.MustCompile(`\pL+`)

func toLoop(v any) *loop {
	l, ok := v.(*loop)
	if !ok {
		fail("expected a loop, found %s", kind(v))
	}
	return l
}

func onText(parameters string, do operation) builtin {
	return builtin{parameters, func(r *run, v any, a arguments) any {
		r.needle(v)
		return do(r, v, a)
	}}
}

func (r *run) position(v, wanted any) int {
	if list, ok := asList(v); ok {
		return slices.IndexFunc(list, func(item any) bool { return r.equal(item, wanted, 0) })
	}
	before, _, found := strings.Cut(r.needle(v), r.needle(wanted))
	return choose(found, utf8.RuneCountInString(before), -1)
}

func upper(s string) string { return cases.Upper(language.Und).String(s) }

func lower(s string) string { return strings.ToLower(s) }

func capitalize(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return strings.ToTitle(s[:size]) + lower(s[size:])
}

func recase(change func(string) string) operation {
	return func(r *run, v any, _ arguments) any { return marked(change(r.scan(v)), is[markup](v)) }
}

func strip(trim func(string, func(rune) bool) string) operation {
	return func(r *run, v any, a arguments) any {
		unwanted := unicode.IsSpace
		if a.or(0, nil) != nil {
			chars := r.needle(a.need(0))
			unwanted = func(c rune) bool { r.spend(len(chars)); return strings.ContainsRune(chars, c) }
		}
		return marked(trim(r.str(v), unwanted), is[markup](v))
	}
}

func justify(align byte) operation {
	return func(r *run, v any, a arguments) any {
		fill := r.text(a.or(1, " "), is[markup](v))
		return marked(r.pad(r.str(v), spec{fill: fill, align: align, width: count(a.need(0))}), is[markup](v))
	}
}

func affix(has func(s, part string) bool) operation {
	return func(r *run, v any, a arguments) any {
		parts, ok := asList(a.need(0))
		s := r.str(v)
		return slices.ContainsFunc(r.items(choose(ok, parts, a.list)), func(part any) bool { return has(s, r.needle(part)) })
	}
}

func remove(trim func(s, part string) string) operation {
	return func(r *run, v any, a arguments) any {
		return marked(trim(r.str(v), r.needle(a.need(0))), is[markup](v))
	}
}

func (r *run) replace(v any, a arguments, safe bool) any {
	s, old, with := r.text(v, safe), r.str(a.need(0)), r.text(a.need(1), safe)
	times := strings.Count(s, old)
	if limit := a.or(2, nil); limit != nil && count(limit) >= 0 {
		times = min(times, count(limit))
	}
	r.spend(times * 8)
	r.reserve(len(s) + times*(len(with)-len(old)))
	return marked(strings.Replace(s, old, with, times), safe)
}

func split(r *run, v any, a arguments) any {
	s, splits := r.scan(v), a.count(1, -1)
	if a.or(0, nil) != nil {
		separator := r.needle(a.need(0))
		if separator == "" {
			fail("split's separator is empty")
		}
		return boxed(strings.SplitN(s, separator, choose(splits < 0, -1, splits+1)), is[markup](v))
	}
	var parts []string
	for s = strings.TrimLeftFunc(s, unicode.IsSpace); s != ""; s = strings.TrimLeftFunc(s, unicode.IsSpace) {
		end := strings.IndexFunc(s, unicode.IsSpace)
		if end < 0 || len(parts) == splits {
			end = len(s)
		}
		parts, s = append(parts, s[:end]), s[end:]
	}
	return boxed(parts, is[markup](v))
}
