package tool

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"math/big"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	generate "github.com/invopop/jsonschema"
)

// maxTypes bounds the generator, which follows cycles that only a type's methods reveal. No schema within maxSchemaBytes needs more.
const maxTypes = 100_000

// A describer writes a type's schema in place, which more models follow. Only a type that contains itself is a reference.
type describer struct {
	names     map[reflect.Type]string
	referred  []reflect.Type
	expanding reflect.Type // the type whose definition comes next
	visits    int
}

func reflectSchema[A any]() (schema json.RawMessage, err error) {
	t := reflect.TypeFor[A]()
	defer func() {
		if cause := recover(); cause != nil { // the generator's way to refuse a type
			err = fmt.Errorf("%v has no JSON Schema: %v", t, cause)
		}
	}()
	d := &describer{names: map[reflect.Type]string{}}
	root := d.describe(t)
	root.Definitions = generate.Definitions{}
	for len(root.Definitions) < len(d.referred) { // describing one type may refer to more
		next := d.referred[len(root.Definitions)]
		root.Definitions[d.names[next]] = d.describe(next)
	}
	return json.Marshal(root)
}

func (d *describer) describe(t reflect.Type) *generate.Schema {
	if d.expanding = t; t.Kind() == reflect.Pointer {
		d.expanding = t.Elem()
	}
	generator := generate.Reflector{Anonymous: true, DoNotReference: true, Mapper: d.special, Lookup: d.count, AdditionalFields: shadowing}
	schema := generator.ReflectFromType(t)
	schema.Version, schema.Definitions = "", nil
	typeDefaults(schema)
	return schema
}

func (d *describer) count(reflect.Type) generate.ID {
	if d.visits++; d.visits > maxTypes {
		panic("it is endless, or too large")
	}
	return generate.EmptyID
}

// integerBounds let a model be told the range of a small or unsigned integer, before anyone is asked to approve the call.
var integerBounds = map[reflect.Kind][2]json.Number{
	reflect.Int8: {"-128", "127"}, reflect.Int16: {"-32768", "32767"}, reflect.Int32: {"-2147483648", "2147483647"},
	reflect.Uint8: {"0", "255"}, reflect.Uint16: {"0", "65535"}, reflect.Uint32: {"0", "4294967295"}, reflect.Uint: {"0"}, reflect.Uint64: {"0"},
}

// special describes the types that the generator would get wrong, and returns nil for the rest.
func (d *describer) special(t reflect.Type) *generate.Schema {
	expanding := d.expanding == t
	d.expanding = nil
	_, custom := t.MethodByName("JSONSchema")
	_, extended := t.MethodByName("JSONSchemaExtend")
	switch {
	case custom, t == reflect.TypeFor[time.Time]():
		return nil
	case t == reflect.TypeFor[json.Number]():
		return &generate.Schema{Type: "number"}
	case t == reflect.TypeFor[big.Int]():
		return &generate.Schema{Type: "integer"}
	case t == reflect.TypeFor[url.URL]():
		panic("url.URL cannot be read from JSON; use a string with format=uri")
	case !extended && reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &generate.Schema{Type: "string"}
	}
	if bounds, ok := integerBounds[t.Kind()]; ok && !extended {
		return &generate.Schema{Type: "integer", Minimum: bounds[0], Maximum: bounds[1]}
	}
	refuseEmbeddingCycle(t, nil)
	if expanding || t.Name() == "" && t.Kind() != reflect.Struct || !leadsTo(t, t, map[reflect.Type]bool{}) {
		return nil
	}
	if d.names[t] == "" {
		stem, _, _ := strings.Cut(cmp.Or(t.Name(), "object"), "[")
		name := stem
		for n := 2; slices.ContainsFunc(d.referred, func(other reflect.Type) bool { return d.names[other] == name }); n++ {
			name = fmt.Sprint(stem, n)
		}
		d.names[t], d.referred = name, append(d.referred, t)
	}
	return &generate.Schema{Ref: "#/$defs/" + d.names[t]}
}

func leadsTo(from, to reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[from] {
		return from == to
	}
	seen[from] = true
	switch from.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return leadsTo(from.Elem(), to, seen)
	case reflect.Struct:
		for f := range from.Fields() {
			if (f.IsExported() || f.Anonymous) && f.Tag.Get("json") != "-" && leadsTo(f.Type, to, seen) {
				return true
			}
		}
	}
	return false
}

func refuseEmbeddingCycle(t reflect.Type, path []reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return
	}
	if slices.Contains(path, t) {
		panic(fmt.Sprintf("%v embeds itself; give that field a name", t))
	}
	for f := range t.Fields() {
		if jsonName(f) == "" {
			refuseEmbeddingCycle(f.Type, append(path, t))
		}
	}
}

// jsonName is empty for a field whose own fields take its place.
func jsonName(f reflect.StructField) string {
	tag := strings.Split(f.Tag.Get("json"), ",")
	if f.Anonymous && tag[0] == "" || slices.Contains(tag[1:], "inline") {
		return ""
	}
	return cmp.Or(tag[0], f.Name)
}

// shadowing lists the fields that hide an embedded one. The generator lets the last of a name win, so it gets these again.
func shadowing(t reflect.Type) (fields []reflect.StructField) {
	for f := range t.Fields() {
		if name := jsonName(f); name != "" && embeds(t, name, false) {
			fields = append(fields, f)
		}
	}
	return fields
}

func embeds(t reflect.Type, name string, inside bool) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return false
	}
	for f := range t.Fields() {
		if own := jsonName(f); inside && own == name || own == "" && embeds(f.Type, name, true) {
			return true
		}
	}
	return false
}

// typeDefaults mends the defaults of arrays, whose items the generator reads as strings whatever their type.
func typeDefaults(s *generate.Schema) {
	if s == nil {
		return
	}
	if items, ok := s.Default.([]any); ok && s.Items != nil && slices.Contains([]string{"integer", "number", "boolean"}, s.Items.Type) {
		for i, item := range items {
			if text, ok := item.(string); ok {
				items[i] = json.RawMessage(text)
			}
		}
	}
	for _, child := range slices.Concat(s.OneOf, []*generate.Schema{s.Items, s.AdditionalProperties}) {
		typeDefaults(child)
	}
	for p := s.Properties.Oldest(); p != nil; p = p.Next() {
		typeDefaults(p.Value)
	}
}
