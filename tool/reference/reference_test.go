package reference_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/reference"
	"github.com/unirealtime/unirealtime/tool/tooltest"
)

func Example() {
	tools, err := reference.Tools(reference.Config{Entries: []reference.Entry{{URI: "doc://hours", Description: "Opening hours", Text: "9 to 5"}}})
	if err != nil {
		panic(err)
	}
	fmt.Println(tools[0].Description)
	fmt.Println(tooltest.Run(context.Background(), tools[0], `{"uri": "doc://hours"}`).Text())
	// Output:
	// Fetch the content that a URI refers to.
	// - doc://hours: Opening hours
	// 9 to 5
}

type remote struct{}

func (remote) Resolve(_ context.Context, call *tool.Call, uri string) ([]events.Block, error) {
	switch uri {
	case "a", "me":
		return []events.Block{events.Text(call.User)}, nil
	case "down":
		return nil, errors.New("the server is down")
	}
	return nil, fmt.Errorf("not here: %w", fs.ErrNotExist)
}

func TestTheFirstResolverThatKnowsAURIAnswers(t *testing.T) {
	var last reference.Memory
	tools, err := reference.Tools(reference.Config{Entries: []reference.Entry{{URI: "a", Text: "config"}}}, remote{}, &last)
	if err != nil {
		t.Fatal(err)
	}
	for _, uri := range []string{"b", "down", "gone"} {
		last.Set(uri, events.Text("last"))
	}
	last.Set("gone")
	for uri, want := range map[string]string{
		"a": "ok config", "me": "ok user", "b": "ok last", "down": "error the server is down", "gone": `error Nothing is known by the URI " gone".`,
	} {
		if o := tooltest.Run(t.Context(), tools[0], map[string]string{"uri": " " + uri}); string(o.Status)+" "+o.Text() != want || o.Asked {
			t.Errorf("%s: %+v", uri, o)
		}
	}
}

func TestABadConfigNamesTheCause(t *testing.T) {
	for why, entries := range map[string][]reference.Entry{
		"nothing to look up": nil, "needs a uri": {{Text: "x"}}, "two entries": {{URI: "a", Text: "x"}, {URI: "a", Text: "y"}},
		"split it": {{URI: "a", Text: strings.Repeat("x", tool.MaxResultText+1)}},
	} {
		if _, err := reference.Tools(reference.Config{Entries: entries}); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: %v", why, err)
		}
	}
}
