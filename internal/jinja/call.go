package jinja

import (
	"math/big"
	"slices"
	"strings"
)

type arguments struct {
	list   []any
	names  []string
	named  []any    // in the order of names
	caller function // the body of {% call %}
}

// absent stands in a bound list for an argument that was not given.
type absent struct{}

// bind returns the arguments as a list in the order of parameters.
func (a arguments) bind(r *run, what string, parameters []string) arguments {
	if len(a.list) > len(parameters) {
		fail("%s takes at most %d arguments", what, len(parameters))
	}
	for _, name := range parameters {
		r.spend((stepCost + len(name)) * (1 + len(a.names)))
	}
	list := slices.Concat(a.list, slices.Repeat([]any{absent{}}, len(parameters)-len(a.list)))
	for i, name := range a.names {
		place := slices.Index(parameters, name)
		if place < len(a.list) {
			fail("%s has no argument %.40q, or got it twice", what, name)
		}
		list[place] = a.named[i]
	}
	return arguments{list: list, caller: a.caller}
}

func (a arguments) or(i int, preset any) any {
	if i >= len(a.list) || is[absent](a.list[i]) {
		return preset
	}
	return a.list[i]
}

func (a arguments) need(i int) any {
	v := a.or(i, absent{})
	if is[absent](v) {
		fail("argument %d is missing", i+1)
	}
	return v
}

func (a arguments) flag(i int) bool { return truth(a.or(i, false)) }

func (a arguments) count(i, preset int) int { return count(a.or(i, integer(preset))) }

// dict returns the named arguments, after the entries of a dict that comes first.
func (a arguments) dict(r *run) *dict {
	d := new(dict)
	if first, ok := a.or(0, nil).(*dict); ok {
		for i, key := range first.keys {
			d.set(r.key(key), key, first.values[i])
		}
	}
	for i, name := range a.names {
		d.set(r.key(name), name, a.named[i])
	}
	return d
}

func (r *run) call(v any, a arguments) any {
	f, ok := defined(v).(function)
	if !ok {
		fail("cannot call %s", kind(v))
	}
	return f(r, a)
}

// An operation is a filter, a test or a method, on the value v.
type operation func(r *run, v any, a arguments) any

// A builtin names an operation's parameters. With "*", it gets the arguments as they were written.
type builtin struct {
	parameters string
	do         operation
}

func find(table map[string]builtin, what, name string) operation {
	b, ok := table[name]
	if !ok {
		fail("the %s %.40q is unknown or not allowed", what, name)
	}
	parameters := strings.Fields(b.parameters)
	return func(r *run, v any, a arguments) any {
		if b.parameters != "*" {
			a = a.bind(r, name, parameters)
		}
		result := b.do(r, v, a)
		if s, ok := asString(result); ok {
			checkSize(len(s))
		}
		return result
	}
}

var functions = map[string]function{
	"dict":      func(r *run, a arguments) any { return a.dict(r) },
	"namespace": func(r *run, a arguments) any { return namespace{a.dict(r)} },
	"range": func(r *run, a arguments) any {
		if len(a.list) == 1 {
			a.list = []any{integer(0), a.list[0]}
		}
		a = a.bind(r, "range", []string{"start", "stop", "step"})
		next, stop, step := a.need(0), a.need(1), a.or(2, integer(1))
		if count(next); count(step) == 0 {
			fail("a range's step cannot be zero")
		}
		size := -count(r.calculate("//", r.calculate("-", next, stop), step))
		if size > maxRange {
			exceed("a range has over %d items", maxRange)
		}
		r.spend(max(size, 0) * (2*stepCost + (truncated(next).BitLen()+truncated(stop).BitLen())/8))
		items := make([]any, max(size, 0))
		for i := range items {
			items[i], next = next, new(big.Int).Add(truncated(next), truncated(step))
		}
		return items
	},
}
