package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	generate "github.com/invopop/jsonschema"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const maxSchemaBytes = 256 << 10

// reflectSchema describes A with no references, which more models follow, unless A contains itself.
func reflectSchema[A any]() (schema json.RawMessage, err error) {
	t := reflect.TypeFor[A]()
	defer func() {
		if cause := recover(); cause != nil { // the generator's way to refuse a type
			err = fmt.Errorf("%v has no JSON Schema: %v", t, cause)
		}
	}()
	recursive := contains(t, map[reflect.Type]bool{})
	root := (&generate.Reflector{Anonymous: true, DoNotReference: !recursive}).ReflectFromType(t)
	if root.Ref != "" {
		// Providers want an object at the root. The definition stays, for the references to it.
		expanded := *root.Definitions[root.Ref[len("#/$defs/"):]]
		expanded.Definitions = root.Definitions
		root = &expanded
	}
	root.Version = ""
	return json.Marshal(root)
}

// contains says whether t leads back to itself or to a type on the path to it.
func contains(t reflect.Type, path map[reflect.Type]bool) bool {
	if path[t] {
		return true
	}
	path[t] = true
	defer delete(path, t)
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return contains(t.Elem(), path)
	case reflect.Struct:
		for f := range t.Fields() {
			if (f.IsExported() || f.Anonymous) && contains(f.Type, path) {
				return true
			}
		}
	}
	return false
}

func compile(schema json.RawMessage) (*jsonschema.Schema, error) {
	if len(schema) > maxSchemaBytes {
		return nil, fmt.Errorf("its schema is %d bytes; the limit is %d", len(schema), maxSchemaBytes)
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err == nil {
		err = checkShape(doc, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("its schema cannot be read: %w", err)
	}
	if root, _ := doc.(map[string]any); root["type"] != "object" {
		return nil, errors.New(`its arguments must be an object: a struct in Go, or "type": "object" in a schema`)
	}
	const location = "tool:///parameters"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a $ref reads no file and no URL
	compiler.AssertFormat()
	if err := compiler.AddResource(location, doc); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		return nil, fmt.Errorf("its schema is not valid: %w", err)
	}
	return compiled, nil
}
