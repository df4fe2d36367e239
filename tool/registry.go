package tool

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// The errors of a [Registry], for errors.Is.
var (
	ErrDuplicate = errors.New("a tool of that name is already registered")
	ErrNotFound  = errors.New("no tool of that name is registered")
)

// A Registry holds a gateway's tools. It is safe to change while serving: a
// model request keeps the [Set] that it began with. The zero value is empty.
type Registry struct {
	mu    sync.Mutex
	tools map[string]*Tool
	// What follows is derived from tools, and dropped when they change.
	sets   map[string]*Set // by the scopes that matter
	matter map[string]bool // the scopes that some tool depends on
}

// NewRegistry returns a registry that holds tools.
func NewRegistry(tools ...*Tool) (*Registry, error) {
	r := &Registry{}
	return r, r.Register(tools...)
}

// Register adds all of tools or, on an error, none.
func (r *Registry) Register(tools ...*Tool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	added := map[string]*Tool{}
	for _, t := range tools {
		if err := t.Err(); err != nil {
			return err
		}
		if r.tools[t.Name] != nil || added[t.Name] != nil {
			return fmt.Errorf("tool %q: %w", t.Name, ErrDuplicate)
		}
		added[t.Name] = t
	}
	if r.tools == nil {
		r.tools = map[string]*Tool{}
	}
	maps.Copy(r.tools, added)
	r.sets = nil
	return nil
}

// Replace puts a tool in the place of the registered one of its name, with no moment between.
func (r *Registry) Replace(t *Tool) error {
	if err := t.Err(); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tools[t.Name] == nil {
		return fmt.Errorf("tool %q: %w", t.Name, ErrNotFound)
	}
	r.tools[t.Name], r.sets = t, nil
	return nil
}

// Remove takes a tool out. Calls that are running go on.
func (r *Registry) Remove(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tools[name] == nil {
		return fmt.Errorf("tool %q: %w", name, ErrNotFound)
	}
	delete(r.tools, name)
	r.sets = nil
	return nil
}

// Get returns the tool with a name.
func (r *Registry) Get(name string) (*Tool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.tools[name]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("tool %q: %w", name, ErrNotFound)
}

// Has says whether a tool is registered.
func (r *Registry) Has(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tools[name] != nil
}

// List describes every tool, by name.
func (r *Registry) List() []Descriptor {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := make([]Descriptor, 0, len(r.tools))
	for _, name := range slices.Sorted(maps.Keys(r.tools)) {
		list = append(list, r.tools[name].Descriptor)
	}
	return list
}

// For returns the tools that a token with these scopes may use. Until the
// registry changes, tokens with the same rights get the same *Set.
func (r *Registry) For(scopes []string) *Set {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sets == nil {
		r.sets = map[string]*Set{}
		r.matter = map[string]bool{"tools:read": true, "tools:write": true, "tools:propose": true}
		for _, t := range r.tools {
			r.matter[t.RequiredScope] = true
		}
	}
	scopes = slices.DeleteFunc(slices.Clone(scopes), func(s string) bool { return !r.matter[s] })
	slices.Sort(scopes)
	key := strings.Join(slices.Compact(scopes), " ")
	if r.sets[key] == nil {
		permitted := slices.DeleteFunc(slices.Collect(maps.Values(r.tools)), func(t *Tool) bool { return !t.Permits(scopes) })
		r.sets[key] = NewSet(permitted...)
	}
	return r.sets[key]
}
