package config

import (
	"encoding/json"

	"go.yaml.in/yaml/v4"

	"github.com/unirealtime/unirealtime/tool"
)

// JSON converts a value that [File.Take] put in a yaml.Node. Its numbers keep every digit.
func (f *File) JSON(n *yaml.Node) (json.RawMessage, error) { return f.appendJSON(nil, n, 0) }

// ToolChoice reads such a value as auto, required, none or the name of a tool in registry.
func (f *File) ToolChoice(n *yaml.Node, registry *tool.Registry) (tool.Choice, error) {
	return f.choice(resolve(n), registry)
}
