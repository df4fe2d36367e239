package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/unirealtime/unirealtime/events"
)

const (
	maxArgumentBytes = 4 << 20
	maxDepth         = 64
	maxDigits        = 400 // in a number, and in its exponent: validation does exact arithmetic
	maxComplaint     = 2000
)

// Check returns arguments as the handler will get them: valid, with defaults
// filled in and every digit kept. Its error is worded for the model.
func (t *Tool) Check(arguments []byte) (json.RawMessage, error) {
	args, err := ParseArguments(arguments)
	if err != nil {
		return nil, err
	}
	complete(t.schema, args)
	if err := t.schema.Validate(args); err != nil {
		_, causes, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("invalid arguments; correct them and call again:\n%s", events.Cut(causes, maxComplaint))
	}
	return events.JSON(args)
}

// ParseArguments reads what a model wrote as arguments, with numbers as json.Number. Nothing at all is the empty object.
func ParseArguments(arguments []byte) (map[string]any, error) {
	if len(arguments) > maxArgumentBytes {
		return nil, fmt.Errorf("the arguments are %d bytes; the limit is %d", len(arguments), maxArgumentBytes)
	}
	arguments = bytes.TrimSpace(arguments)
	if len(arguments) == 0 || string(arguments) == "null" {
		return map[string]any{}, nil
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(arguments))
	if err != nil {
		return nil, fmt.Errorf("the arguments are not valid JSON (%w); they began %.200q", err, arguments)
	}
	args, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New("the arguments must be a JSON object")
	}
	if err := checkShape(args, 0); err != nil {
		return nil, fmt.Errorf("invalid arguments: %w", err)
	}
	return args, nil
}

// checkShape refuses JSON that is small to send and costly to validate.
func checkShape(value any, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("values are nested more than %d deep", maxDepth)
	}
	switch value := value.(type) {
	case map[string]any:
		for _, v := range value {
			if err := checkShape(v, depth+1); err != nil {
				return err
			}
		}
	case []any:
		for _, v := range value {
			if err := checkShape(v, depth+1); err != nil {
				return err
			}
		}
	case json.Number:
		_, exponent, _ := strings.Cut(strings.ToLower(string(value)), "e")
		if n, _ := strconv.Atoi(exponent); len(value) > maxDigits || n > maxDigits || n < -maxDigits {
			return fmt.Errorf("the number %.20s… has more than %d digits", value, maxDigits)
		}
	}
	return nil
}

// complete fills in defaults, and mends two habits of models: null for an
// argument that they mean to leave out, and 5.0 for the integer 5.
func complete(schema *jsonschema.Schema, value any) any {
	for _, s := range inForce(schema, nil) {
		switch v := value.(type) {
		case map[string]any:
			completeObject(s, v)
		case []any:
			items, _ := s.Items.(*jsonschema.Schema)
			if s.Items2020 != nil && s.PrefixItems == nil {
				items = s.Items2020
			}
			for i := range v {
				v[i] = complete(items, v[i])
			}
		case json.Number:
			if strings.ContainsAny(string(v), ".eE") && s.Types != nil && slices.Contains(s.Types.ToStrings(), "integer") {
				if n, ok := new(big.Rat).SetString(string(v)); ok && n.IsInt() {
					value = json.Number(n.Num().String())
				}
			}
		}
	}
	return value
}

func completeObject(s *jsonschema.Schema, object map[string]any) {
	if others, ok := s.AdditionalProperties.(*jsonschema.Schema); ok && s.PatternProperties == nil {
		for name, value := range object {
			if s.Properties[name] == nil {
				object[name] = complete(others, value)
			}
		}
	}
	for name, property := range s.Properties {
		value, given := object[name]
		if given && (value != nil || property.Validate(nil) == nil) {
			object[name] = complete(property, value)
			continue
		}
		delete(object, name)
		for _, p := range inForce(property, nil) {
			if p.Default != nil {
				object[name] = clone(*p.Default)
				break
			}
		}
	}
}

// inForce lists schema and those that it pulls in unconditionally, each once.
func inForce(schema *jsonschema.Schema, found []*jsonschema.Schema) []*jsonschema.Schema {
	if schema == nil || slices.Contains(found, schema) {
		return found
	}
	found = inForce(schema.Ref, append(found, schema))
	for _, part := range schema.AllOf {
		found = inForce(part, found)
	}
	return found
}

// clone copies a decoded JSON value, so that no call can change a schema's default.
func clone(value any) any {
	data, _ := json.Marshal(value)
	value, _ = jsonschema.UnmarshalJSON(bytes.NewReader(data))
	return value
}
