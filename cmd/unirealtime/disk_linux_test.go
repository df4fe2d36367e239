package main

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
	"github.com/unirealtime/unirealtime/internal/binarytest"
)

func TestAFullDiskIsToldLosesNothingAndHeals(t *testing.T) {
	t.Parallel()
	g := binarytest.Serve(t, binarytest.Command{})
	limitFiles := func(bytes uint64) {
		if err := unix.Prlimit(g.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	d := g.Dial(client.Config{})
	say := func(text string) {
		if _, err := d.Say(text); err != nil {
			t.Fatal(err)
		}
	}
	say("set a timer for 2 seconds")
	binarytest.Until[*events.TurnDone](d)

	limitFiles(1)
	say("thanks")
	if refusal := binarytest.Until[*events.Error](d); refusal.Code != events.CodeUnavailable || !strings.Contains(refusal.Message, "disk is full") {
		t.Fatalf("a message to a full disk got %+v", refusal)
	}
	for range 3 { // the timer comes due meanwhile
		binarytest.Until[*client.Disconnected](d)
	}

	limitFiles(unix.RLIM_INFINITY)
	said := map[string]int{}
	for said["thanks"] == 0 || said["A timer is done. Tell the user."] == 0 {
		said[binarytest.Until[*events.MessageAdded](d).Text]++
	}
	var seq int64
	for _, e := range d.Seen {
		if fact, ok := e.(events.Fact); ok {
			if seq++; fact.Position().Seq != seq {
				t.Fatalf("fact %d has seq %d", seq, fact.Position().Seq)
			}
		}
	}
}
