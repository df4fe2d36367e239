package jinja_test

import (
	"encoding/json"
	"errors"
	"html"
	"os"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/unirealtime/unirealtime/internal/jinja"
)

func render(source string, escape bool, values string) (string, error) {
	template, err := jinja.Parse(source, escape)
	if err != nil {
		return "", err
	}
	return template.Render(json.RawMessage(values))
}

type expected struct{ Template, Escaped, Plain string }

// jinja2 returns what Jinja2 itself produced; testdata/expected.py asks it again.
func jinja2(t testing.TB) (cases []expected, values string) {
	table, err := os.ReadFile("testdata/expected.json")
	given, err2 := os.ReadFile("testdata/values.json")
	var file struct{ Cases []expected }
	if err := errors.Join(err, err2, json.Unmarshal(table, &file)); err != nil || len(file.Cases) == 0 {
		t.Fatal("no cases:", err)
	}
	return file.Cases, string(given)
}

func TestRendersAsJinja2(t *testing.T) {
	cases, values := jinja2(t)
	for _, c := range cases {
		for escape, want := range map[bool]string{true: c.Escaped, false: c.Plain} {
			saved := "\ufeff" + strings.ReplaceAll(c.Template, "\n", "\r\n")
			for _, source := range []string{c.Template, saved} {
				if got, err := render(source, escape, values); got != want || err != nil {
					t.Errorf("%q, escape %v: %v\n got %q\nwant %q", source, escape, err, got, want)
					break
				}
			}
		}
	}
}

func TestAKeyWinsOverAMethodThatIsNotCalled(t *testing.T) {
	if got, err := render(`{{ order.items }} {{ order.items()|length }}`, true, `{"order": {"items": [1, 2]}}`); got != "[1, 2] 1" {
		t.Error(got, err)
	}
}

func TestParseNamesTheFaultAndItsLine(t *testing.T) {
	for source, want := range map[string]string{
		`{% include "other.html" %}`:  "include %} is not allowed",
		`{% extends "base" %}`:        "extends %} is not allowed",
		`{% import "a" as a %}`:       "import %} is not allowed",
		`{% from "a" import b %}`:     "from %} is not allowed",
		`{% autoescape false %}`:      "autoescape %} is not allowed",
		`{% for x in y recursive %}`:  "recursive loop",
		`{{ x|urlize }}`:              `filter "urlize"`,
		`{{ x is prime }}`:            `test "prime"`,
		`{{ x.append(x) }}`:           `method "append"`,
		"{% if x %}\n\n":              "add {% endif %}",
		`{% for x in y %}{% endif %}`: "endfor %} is still to come",
		`{% endfor %}`:                `unexpected tag "endfor"`,
		`{{ x`:                        "the template ends",
		`{{ }}`:                       "expected a value",
		`{{ a b }}`:                   `found "b"`,
		`{{ a $ }}`:                   "$",
		`{{ a && b }}`:                "&&",
		`{{ !a }}`:                    "!",
		"{{ 'open }}\n\nx":            "not closed",
		`{{ (1 }}`:                    `expected ")"`,
		`{# open`:                     "not closed",
	} {
		_, err := jinja.Parse("one\r\n{# two #}\n"+source, true)
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want line 3 and %q", source, err, want)
		}
	}
}

func TestRenderNamesTheFaultAndGivesNoHalf(t *testing.T) {
	for _, c := range [][3]string{
		{"a\n{{ 1 % 0 }}", ``, "line 2: division by zero"},
		{"a\n{{ a.b.c }}", `{"a": {}}`, `line 2: "b" is undefined`},
		{"{{ a + 1 }}", `{"a": "x"}`, "line 1: cannot use + on a string and an integer"},
		{"{% for x in a %}{% endfor %}", `{"a": null}`, "line 1: cannot loop over None"},
		{"{{ a|sort }}", `{"a": ["a", null]}`, "line 1: cannot order"},
		{"{{ 1|round(places=1) }}", ``, `line 1: round has no argument "places"`},
		{"x", `[1]`, "the values must be a JSON object, not a list"},
		{"x", `{} {}`, "the values are not valid JSON"},
	} {
		if got, err := render(c[0], true, c[1]); got != "" || err == nil || !strings.HasPrefix(err.Error(), c[2]) {
			t.Errorf("%q: got %q, %v; want %q", c[0], got, err, c[2])
		}
	}
}

func grown(start, step, use string) string {
	return "{% set n = namespace(v=" + start + ") %}{% for i in range(90) %}{% set n.v = " + step + " %}{% endfor %}" + use
}

var runaways = []string{
	`{% for i in range(300000) %}{% endfor %}`,
	`{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% for c in r %}{% endfor %}{% endfor %}{% endfor %}`,
	`{% for i in range(99999) %}{{ "x" * 100 }}{% endfor %}`,
	`{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}`,
	`{% macro m(a=m()) %}{% endmacro %}{{ m() }}`,
	`{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(60) }}`,
	`{{ "x" * 50000000 }}`, `{{ [1] * 10 ** 30 }}`, `{{ 9 ** (9 ** 9) }}`,
	`{{ "x"|center(10 ** 9) }}`, `{{ "x".zfill(10 ** 9) }}`, `{{ "a\nb"|indent(10 ** 9) }}`, `{{ [[1]]|tojson(10 ** 9) }}`,
	`{{ "%999999999999999999999d" % 1 }}`, `{{ "%.999999f" % 1 }}`, `{{ "{:>999999999}".format(1) }}`,
	`{{ [1]|batch(10 ** 9, 0) }}`, `{{ [1]|slice(10 ** 9) }}`,
	`{% set s = "x" * 99999 %}{{ s|replace("", s) }}`,
	`{% set s = "x" * 99999 %}{{ s|join(s) }}`,
	`{% set s = "x" * 999999 %}{% for i in range(99999) %}{{ "y" in s }}{% endfor %}`,
	`{{ ([[1] * 999] * 99999)|sum(start=[]) }}`,
	grown(`"x"`, `n.v ~ n.v`, ``), grown(`[1]`, `n.v + n.v`, ``), grown(`9`, `n.v * n.v`, ``), grown(`'"'`, `[n.v]|string|tojson`, ``),
	grown(`1`, `[n.v, n.v]`, `{{ n.v }}`), grown(`1`, `[n.v, n.v]`, `{{ n.v == n.v }}`), grown(`1`, `[n.v, n.v]`, `{{ n.v|tojson }}`),
	grown(`1`, `[[n.v]]`, `{{ n.v }}`),
	`{{ "a"|map(` + strings.Repeat(`"map",`, 9999) + `) }}`,
	"{{ " + strings.Repeat("(", 50000) + "1" + strings.Repeat(")", 50000) + " }}",
	"{{ " + strings.Repeat("-", 99999) + "1 }}",
	"{{ " + strings.Repeat("not ", 50000) + "1 }}",
	"{{ 1" + strings.Repeat("+1", 50000) + " }}",
	"{{ " + strings.Repeat("9", 99999) + " }}",
	strings.Repeat("{% if 1 %}", 9999),
	strings.Repeat("x", jinja.MaxSource+1),
}

func TestRunawaysAreRefusedInBoundedMemory(t *testing.T) {
	refused := func(source, values string) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := render(source, true, values)
		runtime.ReadMemStats(&after)
		if cause, ok := errors.AsType[*jinja.Error](err); !ok || !cause.Limit {
			t.Errorf("%.100s: got %v, want a limit", source, err)
		}
		if total := (after.TotalAlloc - before.TotalAlloc) >> 20; total > 200 {
			t.Errorf("%.100s: allocated %d MiB in all", source, total)
		}
	}
	for _, source := range runaways {
		refused(source, "")
	}
	refused("x", `{"v": `+strings.Repeat("[", 5000)+strings.Repeat("]", 5000)+"}")
	refused("x", `{"v": `+strings.Repeat("9", 1<<20)+"}")
	refused("x", `{"v": "`+strings.Repeat("x", jinja.MaxValues)+`"}`)
}

func TestLargeHonestCardsFit(t *testing.T) {
	rows := strings.Repeat(`{"name": "a row", "n": 2.5},`, 10_000)
	got, err := render(`<img src="{{ image }}">{% for r in rows|sort(attribute="n") %}<li>{{ loop.index }}/{{ rows|length }} {{ r.name|title }} {{ "%.1f"|format(r.n) }}</li>{% endfor %}`,
		true, `{"image": "`+strings.Repeat("A", 1_400_000)+`", "rows": [`+strings.TrimSuffix(rows, ",")+`]}`)
	if !strings.HasSuffix(got, "<li>10000/10000 A Row 2.5</li>") {
		t.Error(len(got), err)
	}
}

func TestNoValueReachesThePageAsMarkup(t *testing.T) {
	uses := []string{
		`v`, `[v]`, `{v: v}`, `v|upper`, `v|e|replace("a", v)`, `[v, ""|safe]|join(v)`, `v ~ ""|safe`, `""|safe + v`, `"%s"|safe % [v]`,
		`("{}"|safe).format(v)`, `v|e|indent(v, true)`, `(v * 9)|e|truncate(v|length + 1, end=v, leeway=0)`, `v|e|striptags`, `m(v)`, `(""|safe).center(3, v)`,
	}
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.StringOf(rapid.RuneFrom([]rune("<>&\"'a \n{}%é"))).Draw(t, "v")
		values, _ := json.Marshal(map[string]string{"v": v})
		for _, use := range uses {
			got, err := render(`{% macro m(x) %}{{ x }}{% endmacro %}{{ `+use+` }}`, true, string(values))
			if err != nil || strings.ContainsAny(got, `<>"'`) || use == "v" && html.UnescapeString(got) != v {
				t.Fatalf("%s: %q, %v", use, got, err)
			}
		}
	})
}

func FuzzTemplate(f *testing.F) {
	cases, values := jinja2(f)
	for _, c := range cases {
		for tag := range strings.SplitAfterSeq(c.Template, "}} ") {
			f.Add(tag)
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		got, err := render(source, true, values)
		// Any other error is a panic that was caught.
		if _, ok := errors.AsType[*jinja.Error](err); err != nil && !ok || len(got) > jinja.MaxOutput {
			t.Fatalf("%d bytes, %v", len(got), err)
		}
	})
}
