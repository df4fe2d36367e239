package tool

import "encoding/json"

// A Descriptor is what can be said of a tool without its code.
type Descriptor struct {
	Name        string          `json:"name"`
	Title       string          `json:"title,omitempty"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// A Tool is something that a model can call.
type Tool struct {
	Descriptor
}
