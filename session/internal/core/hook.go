package core

import (
	"encoding/json"
	"time"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/events"
)

const (
	maxHooks     = 1000
	maxHookBytes = 32 << 20
	// A hook is retried after 1 s, 2 s, 4 s… up to 17 minutes, which makes about a day.
	maxAttempts = 96
	maxDoubling = 10
)

// A HookKind says what a [Hook] carries. The kinds are part of the store's format.
type HookKind string

// The kinds of hook, each with its payload.
const (
	Notify    HookKind = "notification"   // background.Notification
	Dismissed HookKind = "card.dismissed" // cards.Dismissal
	Acted     HookKind = "card.action"    // CardAction
)

// A Hook is an event for the operator's code. It is stored with the change that
// caused it, and kept until it has been taken, so it is sent at least once.
type Hook struct {
	Key      string          `json:"key"`
	ID       string          `json:"id"` // by which the receiver knows a repeat
	Kind     HookKind        `json:"kind"`
	Payload  json.RawMessage `json:"payload"`
	Attempts int             `json:"attempts,omitempty"`
	Next     time.Time       `json:"next"`

	sending bool
}

func notificationID(w *background.Waiting) string { return "impulse:" + w.ID }

func (st *Step) addHook(key string, kind HookKind, payload any) {
	if !st.Hooks[kind] {
		return
	}
	for st.hooksFull() { // the receiver has been down for long: the newest events matter most
		st.hooks.Delete(st.hooks.All()[0].Key)
	}
	data, err := events.JSON(payload)
	if err != nil {
		panic(err)
	}
	h := &Hook{Key: key, ID: "evt_" + st.NewID(), Kind: kind, Payload: data, Next: st.now}
	if key == "" {
		h.Key = h.ID
	}
	st.hooks.Put(h.Key, h)
}

func (s *State) hooksFull() bool {
	size := 0
	for _, h := range s.hooks.All() {
		size += len(h.Payload)
	}
	return s.hooks.Len() >= maxHooks || size >= maxHookBytes
}

// advanceHooks sends one hook at a time, the oldest that is due.
func (st *Step) advanceHooks() {
	busy := false
	for _, h := range st.hooks.All() {
		busy = busy || h.sending
	}
	for _, h := range st.hooks.All() {
		if st.due(h.Next) && !busy {
			h.sending, busy = true, true
		}
	}
}

// Hook returns the hook that a [Work] of kind Deliver names.
func (s *State) Hook(key string) Hook { return *s.hooks.Get(key) }

// Delivered takes the end of an attempt to send a hook.
func (st *Step) Delivered(key string, taken bool) {
	h := st.hooks.Get(key)
	if h == nil {
		return
	}
	if taken || h.Attempts+1 >= maxAttempts {
		st.hooks.Delete(key)
		return
	}
	h.sending, h.Next = false, st.now.Add(time.Second<<min(h.Attempts, maxDoubling))
	h.Attempts++
	st.hooks.Put(key, h)
}
