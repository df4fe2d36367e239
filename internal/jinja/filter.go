package jinja

var methods, tests map[string]builtin
var filters = map[string]builtin{
	"safe":   {"", func(r *run, v any, _ arguments) any { return markup(r.str(v)) }},
	"length": {"", func(r *run, v any, _ arguments) any { return integer(len(r.view(v))) }},
	"default": {"default_value boolean", func(_ *run, v any, a arguments) any {
		return choose(is[undefined](v) || a.flag(1) && !truth(v), a.or(0, ""), v)
	}},
}

func (r *run) percent(_, _ any) any { fail("%% on a string is not supported"); return nil }
