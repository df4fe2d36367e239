package jinja

import (
	"slices"

	"github.com/nikolalohinski/gonja/v2/tokens"
)

type statement func(*scope)

// block compiles up to one of the tags in ends, whose name it takes and returns; with none, to the end.
func (p *parser) block(ends ...string) (statement, string) {
	defer p.nest()()
	opened := p.line
	var body []statement
	var lines []int
	all := func(s *scope) {
		s.descend()
		for i, do := range body {
			s.line = lines[i]
			s.spend(stepCost)
			do(s)
		}
		s.depth--
	}
	for {
		t := p.next()
		switch t.kind {
		case tokens.EOF:
			if len(ends) > 0 {
				p.line = opened
				fail("this tag is not closed: add {%% %s %%}", ends[len(ends)-1])
			}
			return all, ""
		case tokens.Data:
			body = append(body, func(s *scope) { s.write(s.out, t.text) })
		case tokens.VariableBegin:
			value := p.tuple(p.expression)
			p.expect("}}")
			body = append(body, func(s *scope) { s.print(value(s)) })
		case tokens.BlockBegin:
			name := p.name()
			if slices.Contains(ends, name) {
				return all, name
			}
			body = append(body, p.tag(name, ends))
			p.expect("%}")
		default: // what is left of a comment
			continue
		}
		lines = append(lines, t.line)
	}
}

// body compiles from the end of an opening tag.
func (p *parser) body(ends ...string) (statement, string) {
	p.expect("%}")
	return p.block(ends...)
}

// tag compiles a tag and its body, up to the last "%}".
func (p *parser) tag(name string, ends []string) statement {
	switch name {
	case "if":
		return p.ifTag()
	case "for":
		return p.forTag()
	case "set":
		return p.setTag()
	case "with":
		return p.withTag()
	case "macro":
		name := p.name()
		define := p.macro("endmacro", p.parameters())
		return func(s *scope) { s.names[name] = define(s) }
	case "call":
		return p.callTag()
	case "filter":
		value := p.filteredBody("endfilter", true)
		return func(s *scope) { s.print(value(s)) }
	case "raw":
		body, _ := p.body("endraw")
		return body
	case "include", "import", "from", "extends", "block":
		fail("{%% %s %%} is not allowed: a template stands alone and reads no file; use a macro", name)
	case "autoescape":
		fail("{%% autoescape %%} is not allowed: mark a trusted value with |safe")
	}
	if len(ends) > 0 {
		fail("unexpected tag %.40q: {%% %s %%} is still to come", name, ends[len(ends)-1])
	}
	fail("unexpected tag %.40q", name)
	return nil
}

func (p *parser) ifTag() statement {
	var conditions []expression
	var bodies []statement
	for end := "elif"; end != "endif"; {
		var body statement
		if end == "elif" {
			conditions = append(conditions, p.tuple(p.or))
			body, end = p.body("elif", "else", "endif")
		} else {
			conditions = append(conditions, p.constant(true))
			body, end = p.body("endif")
		}
		bodies = append(bodies, body)
	}
	return func(s *scope) {
		if i := slices.IndexFunc(conditions, func(c expression) bool { return truth(c(s)) }); i >= 0 {
			bodies[i](s)
		}
	}
}

// target compiles the names that a value is given to: "a", "a, b" or "a, (b, c)".
func (p *parser) target() func(*scope, any) {
	defer p.nest()()
	var parts []func(*scope, any)
	for more := true; more; more = p.take(",") {
		if p.take("(") {
			parts = append(parts, p.target())
			p.expect(")")
			continue
		}
		name := p.name()
		parts = append(parts, func(s *scope, v any) { s.spend(stepCost + len(name)); s.names[name] = v })
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return func(s *scope, v any) {
		items := s.items(v)
		if len(items) != len(parts) {
			fail("cannot unpack %d values into %d names", len(items), len(parts))
		}
		for i, assign := range parts {
			assign(s, items[i])
		}
	}
}

func (p *parser) forTag() statement {
	assign := p.target()
	p.expect("in")
	source := p.tuple(p.or)
	var keep expression
	if p.take("if") {
		keep = p.expression()
	}
	if p.at("recursive") {
		fail("a recursive loop is not allowed: use a macro that calls itself")
	}
	body, end := p.body("else", "endfor")
	otherwise := func(*scope) {}
	if end == "else" {
		otherwise, _ = p.body("endfor")
	}
	return func(s *scope) {
		round := func(item any) *scope {
			inner := s.child()
			assign(inner, item)
			return inner
		}
		state := &loop{items: s.items(source(s))}
		if keep != nil {
			state.items = slices.DeleteFunc(slices.Clone(state.items), func(item any) bool { return !truth(keep(round(item))) })
		}
		for i, item := range state.items {
			inner := round(item)
			state.index, inner.names["loop"] = i, state
			body(inner)
		}
		if len(state.items) == 0 {
			otherwise(s.child())
		}
	}
}

func (p *parser) setTag() statement {
	var assign func(*scope, any)
	if p.atName() && p.tokens[1].text == "." {
		owner, _, field := p.name(), p.next(), p.name()
		assign = func(s *scope, v any) {
			space, ok := s.lookup(owner).(namespace)
			if !ok {
				fail("cannot set a field of %.40q: make it with namespace()", owner)
			}
			space.fields.set(s.key(field), field, v)
		}
	} else {
		assign = p.target()
	}
	var value expression
	if p.take("=") {
		value = p.tuple(p.expression)
	} else {
		value = p.filteredBody("endset", false)
	}
	return func(s *scope) { assign(s, value(s)) }
}

// filteredBody compiles a tag's filters and the body that they apply to.
func (p *parser) filteredBody(end string, needsFilter bool) expression {
	var body statement
	value := expression(func(s *scope) any { return s.child().capture(body) })
	for ; needsFilter || p.take("|"); needsFilter = false {
		value = p.filter(value)
	}
	body, _ = p.body(end)
	return value
}

func (p *parser) withTag() statement {
	var assignments []func(outer, inner *scope)
	for more := !p.at("%}"); more; more = p.take(",") {
		assign := p.target()
		p.expect("=")
		value := p.expression()
		assignments = append(assignments, func(outer, inner *scope) { assign(inner, value(outer)) })
	}
	body, _ := p.body("endwith")
	return func(s *scope) {
		inner := s.child()
		for _, assign := range assignments {
			assign(s, inner)
		}
		body(inner)
	}
}

type parameter struct {
	name   string
	preset expression
}

func (p *parser) parameters() (all []parameter) {
	p.expect("(")
	p.commas(")", func() {
		name := p.name()
		preset := p.constant(undefined(name))
		if p.take("=") {
			preset = p.expression()
		}
		all = append(all, parameter{name, preset})
	})
	return all
}

func (p *parser) macro(end string, parameters []parameter) func(*scope) function {
	body, _ := p.body(end)
	var names []string
	for _, param := range parameters {
		names = append(names, param.name)
	}
	return func(home *scope) function {
		return func(r *run, a arguments) any {
			inner := home.child()
			a = a.bind(r, "the macro", names)
			for i, param := range parameters {
				if inner.names[param.name] = a.list[i]; a.list[i] == (absent{}) {
					inner.names[param.name] = param.preset(inner)
				}
			}
			if a.caller != nil {
				inner.names["caller"] = a.caller
			}
			return inner.capture(body)
		}
	}
}

func (p *parser) callTag() statement {
	var parameters []parameter
	if p.at("(") {
		parameters = p.parameters()
	}
	name, args := p.name(), p.arguments()
	define := p.macro("endcall", parameters)
	return func(s *scope) {
		a := args(s)
		a.caller = define(s)
		s.print(s.call(s.lookup(name), a))
	}
}
