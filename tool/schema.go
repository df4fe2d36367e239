package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	maxSchemaBytes = 256 << 10
	noParameters   = `{"type":"object","properties":{}}`
)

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
