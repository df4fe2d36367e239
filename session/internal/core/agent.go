package core

import (
	"path"
	"slices"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/tool"
)

// DefaultAgent is the agent of a device that names none.
const DefaultAgent = "default"

// An Agent is a model with what it is told and offered. The rules read only the model's Info.
type Agent struct {
	Model        model.Model
	Instructions func(events.Caller, time.Time) (string, error)
	Tools        []string // patterns; nil is all
	ToolChoice   tool.Choice
	TokenBudget  int
}

// Agent returns the agent with a name. A stored turn may name one that has since been removed: that one has no tools, and fails.
func (p *Policy) Agent(name string) *Agent {
	if name == "" {
		name = DefaultAgent
	}
	if a := p.Agents[name]; a != nil {
		return a
	}
	return &Agent{Model: p.Agents[DefaultAgent].Model, Tools: []string{}, Instructions: func(events.Caller, time.Time) (string, error) {
		return "", events.Errorf(events.CodeNotFound, "the agent %q is no longer configured: send the message again", name)
	}}
}

// narrow leaves the tools that the agent may use.
func (a *Agent) narrow(set *tool.Set) *tool.Set {
	switch {
	case a.Tools == nil:
		return set
	case len(a.Tools) == 0:
		return nil
	}
	return set.Memo(a, func() any {
		return tool.NewSet(slices.DeleteFunc(slices.Clone(set.Tools()), func(t *tool.Tool) bool {
			return !slices.ContainsFunc(a.Tools, func(pattern string) bool { ok, _ := path.Match(pattern, t.Name); return ok })
		})...)
	}).(*tool.Set)
}
