// Package jinja renders Jinja templates over JSON values as Jinja2 does, within fixed limits.
//
// gonja supplies the tokens. Its parser groups tests and comparisons unlike Jinja2, and its
// evaluator cannot be bounded, so the tokens are compiled here, to closures. Nothing in the
// package does I/O, and each closure pays for its work from the budget of one run.
package jinja

import (
	"encoding/json"
	"fmt"
	"strings"
)

// The limits, in bytes.
const (
	MaxSource = 256 << 10
	MaxValues = 2 << 20
	MaxOutput = 2 << 20 // also of any one string on the way
)

const (
	maxNesting = 100     // of tags, brackets and values
	maxDepth   = 2000    // of evaluation, macro calls included
	maxRange   = 100_000 // items
	maxDigits  = 1000    // of an integer

	// A byte that is read or made costs one unit of the budget; a step or an item costs stepCost.
	budget   = 64 << 20
	stepCost = 32
)

// An Error says why a template or its values were refused.
type Error struct {
	Line    int // 0 if no one line is at fault
	Message string
	Limit   bool // the cause is a limit of size, nesting or work
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// fail and exceed unwind to Parse or Render, which add the line.
func fail(format string, a ...any) { panic(&Error{Message: fmt.Sprintf(format, a...)}) }

func exceed(format string, a ...any) {
	panic(&Error{Message: fmt.Sprintf(format, a...), Limit: true})
}

func catch(line *int, err *error) {
	switch cause := recover().(type) {
	case nil:
	case *Error:
		cause.Line, *err = *line, cause
	default:
		*err = fmt.Errorf("line %d: internal error: %v", *line, cause)
	}
}

// A Template is safe for concurrent use.
type Template struct {
	body   statement
	escape bool
}

// Parse compiles a template. With escape, every value that it prints is escaped for HTML.
// A byte order mark is dropped, and line ends become "\n". Its error is an *Error.
func Parse(source string, escape bool) (_ *Template, err error) {
	p := new(parser)
	defer catch(&p.line, &err)
	if len(source) > MaxSource {
		exceed("the template is %d bytes; the limit is %d", len(source), MaxSource)
	}
	p.lex(source)
	body, _ := p.block()
	return &Template{body, escape}, nil
}

// Render takes a JSON object, or nothing. Its error is an *Error.
func (t *Template) Render(values json.RawMessage) (_ string, err error) {
	r := &run{escape: t.escape, left: budget, out: new(strings.Builder)}
	defer catch(&r.line, &err)
	t.body(&scope{run: r, names: decodeValues(values)})
	return r.out.String(), nil
}

// A run is one rendering.
type run struct {
	escape            bool
	left, depth, line int
	out               *strings.Builder
}

func (r *run) spend(units int) {
	if r.left -= units; r.left < 0 {
		exceed("the template does too much work: loop over fewer items, or work the result out in the values")
	}
}

// reserve pays for a string before it is made.
func (r *run) reserve(size int) {
	checkSize(size)
	r.spend(max(size, 0))
}

func checkSize(size int) {
	if size > MaxOutput {
		exceed("the template makes over %d bytes of text", MaxOutput)
	}
}

func checkNesting(depth int) {
	if depth > maxNesting {
		exceed("nested over %d deep", maxNesting)
	}
}

func (r *run) write(to *strings.Builder, s string) {
	checkSize(to.Len() + len(s))
	r.spend(stepCost + len(s))
	to.WriteString(s)
}

// print is the one way from a value to the output.
func (r *run) print(v any) { r.write(r.out, r.text(v, r.escape)) }

// A scope holds the names of the template, a loop's round, a macro's call or a block.
type scope struct {
	*run
	parent *scope
	names  map[string]any
}

func (s *scope) child() *scope {
	s.spend(8 * stepCost)
	return &scope{s.run, s, map[string]any{}}
}

func (s *scope) lookup(name string) any {
	for at := s; at != nil; at = at.parent {
		s.spend(len(name) + 8)
		if v, ok := at.names[name]; ok {
			return v
		}
	}
	if f, ok := functions[name]; ok {
		return f
	}
	return undefined(name)
}

// capture returns what body prints, which is not to be escaped again.
func (s *scope) capture(body statement) any {
	outer := s.out
	s.out = new(strings.Builder)
	body(s)
	text := s.out.String()
	s.out = outer
	return marked(text, s.escape)
}
