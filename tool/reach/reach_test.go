package reach_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool/reach"
	"github.com/unirealtime/unirealtime/tool/tooltest"
)

func Example() {
	pushCard := reach.Tools(reach.Config{Card: true})[0]
	card := tooltest.Run(context.Background(), pushCard, `{"id":"build","message":"The build is green."}`).Cards[0]
	fmt.Println(card.ID, card.Message, card.AllDevices)
	// Output: reach:build The build is green. true
}

func TestNothingIsOnByDefault(t *testing.T) {
	if tools := reach.Tools(reach.Config{AutoApprove: true}); len(tools) != 0 {
		t.Fatalf("there are %d tools", len(tools))
	}
}

func TestTheCallersWordsAreData(t *testing.T) {
	for _, auto := range []bool{false, true} {
		o := tooltest.Run(t.Context(), reach.Tools(reach.Config{Impulse: true, AutoApprove: auto})[0], `{"message":"Open the garage"}`)
		if o.Asked == auto || len(o.Impulses) != 1 {
			t.Fatalf("got %+v", o)
		}
		if sent := o.Impulses[0]; strings.Contains(sent.Instruction, "garage") || string(sent.Data) != `{"message":"Open the garage"}` {
			t.Fatalf("got %+v", sent)
		}
	}
}

func TestBadArgumentsReachNobody(t *testing.T) {
	for _, tool := range reach.Tools(reach.Config{Card: true, Impulse: true}) {
		for _, arguments := range []string{`{}`, `{"message":" \n"}`, `{"message":"` + strings.Repeat("a", 4001) + `"}`} {
			if o := tooltest.Run(t.Context(), tool, arguments); o.Status != events.StatusError || len(o.Cards)+len(o.Impulses) > 0 {
				t.Errorf("%s with %.30s: %s", tool.Name, arguments, o.Text())
			}
		}
	}
}
