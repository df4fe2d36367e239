// Package record keeps a part of a user's state in memory, in the order in which it was
// added, and notes what changed, so that a step stores its changes and nothing else.
package record

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/unirealtime/unirealtime/events"
)

// A Table holds values of one kind by id. The zero value is empty.
type Table[T any] struct {
	values  []*T // oldest first; replaced on delete, so that callers can delete as they range
	rows    map[string]row[T]
	last    int64
	changed []string
}

// A row is also the stored form.
type row[T any] struct {
	Order int64 `json:"n"`
	Value *T    `json:"v"`
}

// All lists the values, oldest first.
func (t *Table[T]) All() []*T { return t.values }

// Len counts the values.
func (t *Table[T]) Len() int { return len(t.values) }

// Get returns the value with an id, or nil.
func (t *Table[T]) Get(id string) *T { return t.rows[id].Value }

// Put adds a value, or replaces one in its place. A value changed through its
// pointer must be put again to be stored.
func (t *Table[T]) Put(id string, value *T) {
	t.touch(id)
	old, ok := t.rows[id]
	if !ok {
		t.insert(id, row[T]{t.last + 1, value})
		return
	}
	t.values[slices.Index(t.values, old.Value)] = value
	t.rows[id] = row[T]{old.Order, value}
}

// Delete removes the value with an id, if there is one.
func (t *Table[T]) Delete(id string) {
	old, ok := t.rows[id]
	if !ok {
		return
	}
	t.touch(id)
	delete(t.rows, id)
	t.values = slices.DeleteFunc(slices.Clone(t.values), func(v *T) bool { return v == old.Value })
}

// Restore adds values as [Table.Drain] gave them out, by id, to an empty table.
func (t *Table[T]) Restore(stored map[string][]byte) error {
	type entry struct {
		id string
		row[T]
	}
	entries := make([]entry, 0, len(stored))
	for id, data := range stored {
		e := entry{id: id}
		if err := json.Unmarshal(data, &e.row); err != nil {
			return err
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.Order, b.Order) })
	for _, e := range entries {
		t.insert(e.id, e.row)
	}
	return nil
}

// Drain gives out each change since the last Drain. Data is nil for a deleted value.
func (t *Table[T]) Drain(change func(id string, data []byte)) (err error) {
	for _, id := range t.changed {
		var data []byte
		if r, ok := t.rows[id]; ok {
			if data, err = events.JSON(r); err != nil {
				return err
			}
		}
		change(id, data)
	}
	t.changed = nil
	return nil
}

// Value returns the JSON of the value in what [Table.Drain] gave out.
func Value(data []byte) json.RawMessage {
	r := row[json.RawMessage]{Value: new(json.RawMessage("null"))}
	_ = json.Unmarshal(data, &r) // the table wrote it
	return *r.Value
}

func (t *Table[T]) insert(id string, r row[T]) {
	if t.rows == nil {
		t.rows = map[string]row[T]{}
	}
	t.rows[id], t.values, t.last = r, append(t.values, r.Value), r.Order
}

func (t *Table[T]) touch(id string) {
	if !slices.Contains(t.changed, id) {
		t.changed = append(t.changed, id)
	}
}
