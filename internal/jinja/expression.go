package jinja

import (
	"slices"
	"strings"

	"github.com/nikolalohinski/gonja/v2/tokens"
)

type expression func(*scope) any

func (r *run) descend() {
	if r.depth++; r.depth > maxDepth {
		exceed("macros call each other too deeply, or an expression is too long")
	}
}

// step makes an expression pay for itself, and bounds the stack under it.
func (p *parser) step(e expression) expression {
	line := p.line
	return func(s *scope) any {
		s.line = line
		s.spend(stepCost)
		s.descend()
		v := e(s)
		s.depth--
		return v
	}
}

func (p *parser) constant(v any) expression { return p.step(func(*scope) any { return v }) }

func evaluate(s *scope, all []expression) []any {
	values := make([]any, len(all))
	for i, e := range all {
		values[i] = e(s)
	}
	return values
}

// commas calls item for each entry up to end, which it takes.
func (p *parser) commas(end string, item func()) {
	for !p.take(end) {
		if item(); !p.take(",") {
			p.expect(end)
			return
		}
	}
}

func (p *parser) tuple(item func() expression) expression {
	all := []expression{item()}
	if !p.at(",") {
		return all[0]
	}
	for p.take(",") && !p.at(")") && !p.at("}}") && !p.at("%}") {
		all = append(all, item())
	}
	return p.step(func(s *scope) any { return tuple(evaluate(s, all)) })
}

func (p *parser) expression() expression {
	defer p.nest()()
	e := p.or()
	for p.take("if") {
		then, condition, otherwise := e, p.or(), p.constant(undefined("else"))
		if p.take("else") {
			otherwise = p.expression()
		}
		e = p.step(func(s *scope) any {
			if truth(condition(s)) {
				return then(s)
			}
			return otherwise(s)
		})
	}
	return e
}

func (p *parser) or() expression {
	return p.logic("or", func() expression { return p.logic("and", p.not) })
}

func (p *parser) logic(word string, operand func() expression) expression {
	e := operand()
	for p.take(word) {
		left, right := e, operand()
		e = p.step(func(s *scope) any {
			if v := left(s); truth(v) == (word == "or") {
				return v
			}
			return right(s)
		})
	}
	return e
}

func (p *parser) not() expression {
	if !p.take("not") {
		return p.comparison()
	}
	defer p.nest()()
	e := p.not()
	return p.step(func(s *scope) any { return !truth(e(s)) })
}

var comparisons = []string{"==", "!=", "<", "<=", ">", ">=", "in"}

func (p *parser) comparison() expression {
	first := p.arithmetic(0)
	var operators []string
	var operands []expression
	for p.at("not", "in") || slices.Contains(comparisons, p.tokens[0].text) {
		if p.take("not", "in") {
			operators = append(operators, "not in")
		} else {
			operators = append(operators, p.next().text)
		}
		operands = append(operands, p.arithmetic(0))
	}
	if operators == nil {
		return first
	}
	return p.step(func(s *scope) any {
		left := first(s)
		for i, operator := range operators {
			right := operands[i](s)
			if !s.holds(operator, left, right) {
				return false
			}
			left = right
		}
		return true
	})
}

var precedence = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}

func (p *parser) arithmetic(level int) expression {
	if level == len(precedence) {
		return p.filtered(p.signed())
	}
	e := p.arithmetic(level + 1)
	for slices.Contains(precedence[level], p.tokens[0].text) {
		left, operator, right := e, p.next().text, p.arithmetic(level+1)
		e = p.step(func(s *scope) any { return s.operate(operator, left(s), right(s)) })
	}
	return e
}

func (p *parser) signed() expression {
	sign := integer(1)
	if p.take("-") {
		sign = integer(-1)
	} else if !p.take("+") {
		return p.postfix(p.primary())
	}
	defer p.nest()()
	e := p.signed()
	return p.step(func(s *scope) any { return s.calculate("*", sign, e(s)) })
}

var constants = map[string]any{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil}

func (p *parser) primary() expression {
	var all []expression
	switch kind := p.tokens[0].kind; {
	case kind == tokens.String:
		var text strings.Builder
		for p.tokens[0].kind == tokens.String {
			text.WriteString(unquote(p.next().text))
		}
		return p.constant(text.String())
	case kind == tokens.Integer || kind == tokens.Float:
		return p.constant(parseNumber(p.next().text))
	case p.take("(", ")"):
		return p.constant(tuple{})
	case p.take("("):
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	case p.take("["):
		p.commas("]", func() { all = append(all, p.expression()) })
		return p.step(func(s *scope) any { return evaluate(s, all) })
	case p.take("{"):
		p.commas("}", func() {
			key := p.expression()
			p.expect(":")
			all = append(all, key, p.expression())
		})
		return p.step(func(s *scope) any {
			d := new(dict)
			for pair := range slices.Chunk(evaluate(s, all), 2) {
				d.set(s.key(pair[0]), pair[0], pair[1])
			}
			return d
		})
	case !p.atName():
		p.unexpected("a value")
	}
	name := p.name()
	if v, ok := constants[name]; ok {
		return p.constant(v)
	}
	return p.step(func(s *scope) any { return s.lookup(name) })
}

func (p *parser) postfix(e expression) expression {
	for {
		switch owner := e; {
		case p.take("."):
			e = p.attribute(owner)
		case p.take("["):
			e = p.subscript(owner)
		case p.at("("):
			args := p.arguments()
			e = p.step(func(s *scope) any { return s.call(owner(s), args(s)) })
		default:
			return e
		}
	}
}

func (p *parser) attribute(owner expression) expression {
	if kind := p.tokens[0].kind; kind == tokens.Integer || kind == tokens.Float {
		path := p.next().text // in rows.0.1, the lexer sees one number
		return p.step(func(s *scope) any { return s.follow(owner(s), path) })
	}
	name := p.name()
	if !p.at("(") {
		return p.step(func(s *scope) any { return s.item(owner(s), name) })
	}
	method, args := find(methods, "method", name), p.arguments()
	return p.step(func(s *scope) any { return method(s.run, defined(owner(s)), args(s)) })
}

func (p *parser) subscript(owner expression) expression {
	var parts []expression
	for more := true; more; more = len(parts) < 3 && p.take(":") {
		if p.at(":") || p.at("]") && parts != nil {
			parts = append(parts, p.constant(nil))
		} else {
			parts = append(parts, p.expression())
		}
	}
	p.expect("]")
	if len(parts) == 1 {
		return p.step(func(s *scope) any { return s.item(owner(s), parts[0](s)) })
	}
	return p.step(func(s *scope) any {
		v, bounds := owner(s), append(evaluate(s, parts), nil)
		return s.slice(v, bounds[0], bounds[1], bounds[2])
	})
}

// arguments compiles a list in parentheses, if one comes.
func (p *parser) arguments() func(*scope) arguments {
	var list, named []expression
	var names []string
	if p.take("(") {
		p.commas(")", func() {
			if p.atName() && p.tokens[1].text == "=" {
				names = append(names, p.name())
				p.next()
				named = append(named, p.expression())
			} else {
				list = append(list, p.expression())
			}
		})
	}
	return func(s *scope) arguments {
		return arguments{list: evaluate(s, list), names: names, named: evaluate(s, named)}
	}
}

func (p *parser) filtered(e expression) expression {
	for {
		switch {
		case p.take("|"):
			e = p.filter(e)
		case p.take("is"):
			e = p.test(e)
		default:
			return e
		}
	}
}

func (p *parser) filter(e expression) expression {
	filter, args := find(filters, "filter", p.name()), p.arguments()
	return p.step(func(s *scope) any { return filter(s.run, e(s), args(s)) })
}

func (p *parser) test(e expression) expression {
	want := !p.take("not")
	test := find(tests, "test", p.name())
	var args func(*scope) arguments
	literal := slices.Contains([]tokens.Type{tokens.String, tokens.Integer, tokens.Float, tokens.LeftBracket, tokens.LeftBrace}, p.tokens[0].kind)
	if literal || p.atName() && !slices.Contains([]string{"else", "or", "and", "if", "is"}, p.tokens[0].text) {
		only := p.postfix(p.primary())
		args = func(s *scope) arguments { return arguments{list: []any{only(s)}} }
	} else {
		args = p.arguments()
	}
	return p.step(func(s *scope) any { return test(s.run, e(s), args(s)) == want })
}
