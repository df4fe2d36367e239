package adapter

import (
	"encoding/json"

	"github.com/unirealtime/unirealtime/events"
)

// MaxBlocks is the most blocks or items that a reply may hold.
const MaxBlocks = 4096

// ErrManyBlocks ends a reply that has more.
var ErrManyBlocks = events.Errorf(events.CodeOutputLimit, "the model's reply passed %d blocks and was stopped; ask for less", MaxBlocks)

// Extend adds to u the counts that are at paths, by name.
func Extend(u *events.Usage, count func(path string) int64, paths map[string]string) {
	for name, path := range paths {
		if n := count(path); n > 0 {
			u.Add(events.Usage{Extensions: map[string]int64{name: n}})
		}
	}
}

// kept is what a block's Opaque holds. Many services speak each API, so it goes back only to the host that it came from.
type kept[M any] struct {
	Host string `json:"host"`
	Memo M      `json:"memo"`
}

// Keep makes the opaque data of a block.
func (s *Server) Keep(memo any) *events.Opaque {
	return &events.Opaque{Provider: s.api.Provider, Data: JSON(kept[any]{s.Base.Hostname(), memo})}
}

// Recall undoes [Server.Keep]. It returns the zero value for a block that came from anywhere else.
func Recall[M any](s *Server, b events.Block) (memo M) {
	var k kept[M]
	if b.Opaque == nil || b.Opaque.Provider != s.api.Provider || json.Unmarshal(b.Opaque.Data, &k) != nil || k.Host != s.Base.Hostname() {
		return memo
	}
	return k.Memo
}
