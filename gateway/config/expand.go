package config

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)\}|\$\{`)

// expand replaces ${VAR} in the values under n, once, however many aliases lead to them.
func (f *File) expand(n *yaml.Node) error {
	if f.expanded[n] {
		return nil
	}
	f.expanded[n] = true
	if n.Kind == yaml.AliasNode {
		return f.expand(n.Alias)
	}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			continue
		}
		if err := f.expand(child); err != nil {
			return err
		}
	}
	if n.Kind != yaml.ScalarNode || !strings.Contains(n.Value, "${") {
		return nil
	}
	return f.substitute(n)
}

func (f *File) substitute(n *yaml.Node) error {
	var out strings.Builder
	end := 0
	for _, at := range reference.FindAllStringSubmatchIndex(n.Value, -1) {
		line := n.Line
		if n.Style&yaml.LiteralStyle != 0 {
			line += 1 + strings.Count(n.Value[:at[0]], "\n")
		}
		out.WriteString(n.Value[end:at[0]])
		end = at[1]
		switch n.Value[at[0]:end] {
		case "$${":
			out.WriteString("${")
		case "${":
			return f.errorf(line, "a variable is written ${NAME}, with nothing else in the braces; write $${ for a literal ${")
		default:
			name := n.Value[at[2]:at[3]]
			value, ok := os.LookupEnv(name)
			if !ok {
				return f.errorf(line, "the environment variable %s is not set: set it, or write $${ for a literal ${", name)
			}
			out.WriteString(value)
		}
	}
	n.Value = out.String() + n.Value[end:]
	// An unquoted value may now be a number or a boolean.
	var document yaml.Node
	if n.Style == 0 && yaml.Unmarshal([]byte(n.Value), &document) == nil && len(document.Content) == 1 {
		if read := document.Content[0]; read.Value == n.Value && slices.Contains([]string{"!!int", "!!float", "!!bool"}, read.Tag) {
			n.Tag = read.Tag
		}
	}
	return nil
}
