package jinja

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A spec is how one field of "%" or str.format is written.
type spec struct {
	fill, sign, group string
	align             byte // '<', '>', '^', '=' to pad after the sign, or 'c' to centre as str.center does
	width, precision  int  // a precision of -1 is none
	verb              string
}

var (
	percentField = regexp.MustCompile(`%(?:\(([^()]*)\))?([-+ 0]*)(\d*)(?:\.(\d*))?(?s:(.?))`)
	braceField   = regexp.MustCompile(`\{\{|\}\}|\{([^{}:]*)(?::([^{}]*))?\}|[{}]`)
	braceSpec    = regexp.MustCompile(`^(?:(.)?([<>^=]))?([-+ ])?(0)?(\d*)([,_])?(?:\.(\d+))?([a-zA-Z%])?$`)
)

func readSize(digits string, preset int) int {
	if digits == "" {
		return preset
	}
	n, _ := strconv.Atoi(digits) // on overflow, the largest int
	checkSize(n)
	return n
}

// substitute replaces each field of a format. If the format is markup, what comes in is escaped.
func (r *run) substitute(format any, field *regexp.Regexp, value func(groups []string) any) any {
	var b strings.Builder
	s, done := r.scan(format), 0
	r.spend(8 * stepCost * (strings.Count(s, "%") + strings.Count(s, "{") + strings.Count(s, "}")))
	for _, found := range field.FindAllStringIndex(s, -1) {
		r.write(&b, s[done:found[0]])
		r.write(&b, r.text(value(field.FindStringSubmatch(s[found[0]:found[1]])), is[markup](format)))
		done = found[1]
	}
	r.write(&b, s[done:])
	return marked(b.String(), is[markup](format))
}

// percent is Python's format % values.
func (r *run) percent(format, values any) any {
	rest, many := values.(tuple)
	if !many {
		rest = tuple{values}
	}
	text := r.substitute(format, percentField, func(g []string) any {
		name, flags, verb := g[1], g[2], g[5]
		var v any
		switch {
		case verb == "%":
			return "%"
		case verb == "":
			fail("a format ends in %%: write %%%% for a percent sign")
		case name != "":
			v = defined(r.item(toDict(values), name))
		case len(rest) == 0:
			fail("a format has more fields than values")
		default:
			v, rest = rest[0], rest[1:]
		}
		f := spec{fill: " ", align: '>', width: readSize(g[3], 0), precision: readSize(g[4], -1), verb: verb}
		f.sign = choose(strings.Contains(flags, "+"), "+", choose(strings.Contains(flags, " "), " ", ""))
		if strings.Contains(flags, "-") {
			f.align = '<'
		} else if strings.Contains(flags, "0") && verb != "s" {
			f.fill, f.align = "0", '='
		}
		switch verb {
		case "r":
			v, f.verb = r.repr(v), "s"
		case "d", "i":
			v, f.verb = truncated(v), "d"
		}
		return r.field(v, f)
	})
	if len(rest) > 0 && !is[*dict](values) {
		fail("a format has more values than fields")
	}
	return text
}

// braces is Python's str.format.
func braces(r *run, format any, a arguments) any {
	next, named := 0, arguments{names: a.names, named: a.named}.dict(r)
	return r.substitute(format, braceField, func(g []string) any {
		if g[0] == "{{" || g[0] == "}}" {
			return g[0][:1]
		}
		parts := braceSpec.FindStringSubmatch(g[2])
		if len(g[0]) == 1 || parts == nil {
			fail("cannot read the format's field %.40q", g[0])
		}
		var v any
		if i, err := strconv.ParseUint(cmp.Or(g[1], strconv.Itoa(next)), 10, 16); err == nil {
			v, next = a.need(int(i)), next+1
		} else {
			v = defined(r.follow(named, g[1]))
		}
		zero := parts[4]
		return r.field(v, spec{
			fill: cmp.Or(parts[1], zero, " "), sign: strings.Trim(parts[3], "-"), group: parts[6], verb: parts[8],
			align: cmp.Or(parts[2], choose(isNumber(v), choose(zero == "", ">", "="), "<"))[0],
			width: readSize(parts[5], 0), precision: readSize(parts[7], -1),
		})
	})
}

func (r *run) field(v any, f spec) any {
	if f.verb == "s" || f.verb == "" && !isNumber(v) {
		s := r.str(v)
		if f.precision >= 0 {
			s = r.str(r.slice(s, nil, integer(f.precision), nil))
		}
		return marked(r.pad(s, f), is[markup](v) && (f.fill == " " || f.fill == "0"))
	}
	var s string
	switch places := choose(f.precision < 0, 6, f.precision); f.verb {
	case "":
		if s = r.repr(v); f.precision >= 0 {
			s = r.digits(toFloat(v), 'g', max(places, 1))
		}
	case "d", "x", "X", "o", "b":
		n, ok := asInt(defined(v))
		if !ok {
			fail("the format %q needs an integer, not %s", f.verb, kind(v))
		}
		s = n.Text(map[string]int{"d": 10, "x": 16, "X": 16, "o": 8, "b": 2}[f.verb])
		s = choose(f.verb == "X", strings.ToUpper(s), s)
	case "f", "e", "E", "g", "G":
		s = r.digits(toFloat(v), f.verb[0], places)
	case "%":
		s = r.digits(100*toFloat(v), 'f', places) + "%"
	default:
		fail("the format %q is not supported", f.verb)
	}
	s, negative := strings.CutPrefix(r.scan(s), "-")
	if f.group != "" {
		for end := len(s) - len(strings.TrimLeft(s, "0123456789")); end > 3; end -= 3 {
			s = s[:end-3] + f.group + s[end-3:]
		}
	}
	return r.pad(choose(negative, "-", f.sign)+s, f)
}

func (r *run) digits(f float64, verb byte, places int) string {
	if places > maxDigits {
		exceed("a number has over %d digits", maxDigits)
	}
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return formatFloat(f)
	}
	_, exponent := math.Frexp(f)
	r.spend(stepCost * (places + max(exponent, -exponent)))
	return strconv.FormatFloat(f, verb, places, 64)
}

func (r *run) pad(s string, f spec) string {
	missing := max(f.width-utf8.RuneCountInString(s), 0)
	before, sign := missing, ""
	switch f.align {
	case '<':
		before = 0
	case '^':
		before = missing / 2
	case 'c':
		before = missing/2 + missing&f.width&1
	case '=':
		if strings.IndexAny(s, "+- ") == 0 {
			sign, s = s[:1], s[1:]
		}
	}
	return sign + r.repeat(f.fill, before) + s + r.repeat(f.fill, missing-before)
}
