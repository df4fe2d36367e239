package gateway

import (
	"bytes"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"
)

func TestSocketsShareTheCutOfAnEventUntilItIsGone(t *testing.T) {
	event := []byte(`{"type":"card.shown","card":"a","message":"` + strings.Repeat("x", 5000) + `"}`)
	first, second := (&shape{maxBytes: 300}).apply(event), (&shape{maxBytes: 300}).apply(event)
	if len(first) != 300 || &first[0] != &second[0] {
		t.Errorf("two sockets of one shape got %d and %d bytes, which must be the same 300", len(first), len(second))
	}
	if wider := (&shape{maxBytes: 400}).apply(event); len(wider) != 400 {
		t.Errorf("a socket that takes 400 bytes got %d", len(wider))
	}
	if !bytes.Equal((&shape{plain: true}).apply(event), event) {
		t.Error("a text card was changed for a socket that takes no HTML")
	}
	held := weak.Make(&event[0])
	for _, f := range []form{{maxBytes: 300}, {plain: true}} {
		for deadline := time.Now().Add(20 * time.Second); ; runtime.GC() {
			if _, kept := cuts.Load(cutKey{f, held}); !kept {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("the cut %+v outlived its event", f)
			}
		}
	}
}
