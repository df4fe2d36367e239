package tool_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
)

func described(d tool.Descriptor) *tool.Tool {
	return tool.Dynamic(d, func(context.Context, *tool.Call) (tool.Result, error) { panic("a secret") })
}

func named(name string) *tool.Tool { return described(tool.Descriptor{Name: name}) }

func TestAPanicBecomesAResultAndLeaksNothing(t *testing.T) {
	var log bytes.Buffer
	tl, call := named("a"), &tool.Call{Logger: slog.New(slog.NewTextHandler(&log, nil))}
	result, err := tl.Run(t.Context(), call)
	refused(t, err, "panicked")
	tl.Approve = func(context.Context, *tool.Call) (tool.Verdict, error) { panic("a secret") }
	verdict, err := tl.Judge(t.Context(), call)
	refused(t, err, "panicked")
	if !result.IsError || verdict.Decision == events.Allow || log.Len() == 0 || strings.Contains(log.String()+events.PlainText(result.Content), "secret") {
		t.Errorf("%v, %v, %s", result, verdict, &log)
	}
}

func TestAHugeResultIsCutBetweenCharacters(t *testing.T) {
	for pad := range 4 {
		text := strings.Repeat("a", pad) + strings.Repeat("😀", tool.MaxResultText)
		for _, result := range []tool.Result{tool.Text(text), tool.JSON(text)} {
			c := result.Bounded().Content
			if n := len(c[0].Text); !utf8.ValidString(c[0].Text) || n > tool.MaxResultText || n < tool.MaxResultText-3 || !strings.Contains(c[1].Text, "was cut") {
				t.Errorf("kept %d bytes, then %q", n, c[1].Text)
			}
		}
	}
	if c := tool.Image("image/png", make([]byte, tool.MaxResultMedia+1)).Bounded().Content; len(c) != 1 || !strings.Contains(c[0].Text, "was cut") {
		t.Error("a huge image was kept")
	}
	if c := tool.Component("card", []int{1}, "one").Bounded().Content[0]; c.Template != "card" || string(c.JSON) != "[1]" || c.Text != "one" {
		t.Errorf("%+v", c)
	}
	if !tool.JSON(func() {}).IsError {
		t.Error("a function passed as JSON")
	}
}

func TestRegistrationIsAllOrNothing(t *testing.T) {
	r, _ := tool.NewRegistry(named("b"), named("a.x"))
	for want, tl := range map[string]*tool.Tool{
		"a name is": named("a b"), "is nil": nil, "no handler": tool.Dynamic(tool.Descriptor{Name: "x"}, nil),
		"use read": described(tool.Descriptor{Name: "x", Scope: "all"}), "negative": described(tool.Descriptor{Name: "x", Timeout: -1}),
		"choose one": described(tool.Descriptor{Name: "x", AutoApprove: true, BackendApproves: true}),
		"a proposal": described(tool.Descriptor{Name: "x", AutoApprove: true, Scope: tool.Propose}),
		"not valid":  dynamic(`{"type":"object","required":1}`), "cannot be read": dynamic(`{`),
	} {
		refused(t, r.Register(named("new"), tl), want)
	}
	_, err := r.Get("new")
	if !errors.Is(err, tool.ErrNotFound) || !errors.Is(r.Remove("new"), tool.ErrNotFound) || !errors.Is(r.Register(named("b")), tool.ErrDuplicate) {
		t.Error("an error is not typed")
	}
	if list, err := json.Marshal(r.List()); err != nil || !strings.HasPrefix(string(list), `[{"name":"a.x"`) {
		t.Errorf("%s, %v", list, err)
	}
}

func TestTheRegistryChangesWhileItIsRead(t *testing.T) {
	var r tool.Registry
	var wg sync.WaitGroup
	for i := range 8 {
		tl := named(fmt.Sprint("t.", i))
		wg.Go(func() {
			for range 100 {
				added := r.Register(tl)
				set := r.For(nil)
				if err := errors.Join(added, r.Remove(tl.Name)); err != nil || set.Get(tl.Name) != tl || r.For(nil).Get(tl.Name) != nil || r.Has(tl.Name) || len(r.List()) > 7 {
					t.Errorf("%s: %v", tl.Name, err)
				}
			}
		})
	}
	wg.Wait()
}

func TestScopesChooseTheTools(t *testing.T) {
	r, _ := tool.NewRegistry(named("w"), described(tool.Descriptor{Name: "r", Scope: tool.Read}),
		described(tool.Descriptor{Name: "p", Scope: tool.Propose}), described(tool.Descriptor{Name: "s", RequiredScope: "staff"}))
	for scopes, want := range map[string]string{"": "prw", "admin": "prw", "staff": "prsw", "tools:read staff": "r", "tools:write tools:propose": "pw"} {
		got := ""
		for _, tl := range r.For(strings.Fields(scopes)).Tools() {
			got += tl.Name
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", scopes, got, want)
		}
	}
	r.For(nil).Memo("k", func() any { return 1 })
	if r.For([]string{"other"}).Memo("k", func() any { return 2 }) != 1 {
		t.Error("tokens with the same rights do not share a set")
	}
}

func TestAliasesAreValidDistinctAndReversible(t *testing.T) {
	valid := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	bare := func(name string) *tool.Tool { return &tool.Tool{Descriptor: tool.Descriptor{Name: name}} }
	name := rapid.StringMatching(`(x{62})?[a1._-]{1,3}`)
	rapid.Check(t, func(t *rapid.T) {
		var tools []*tool.Tool
		for _, n := range rapid.SliceOfN(name, 1, 20).Draw(t, "names") {
			tools = append(tools, bare(n))
		}
		for range 2 { // names that are, or flatten to, the aliases of others
			set := tool.NewSet(tools...)
			for _, tl := range set.Tools() {
				tools = append(tools, bare(strings.Replace(set.Alias(tl.Name), "_", ".", rapid.IntRange(0, 1).Draw(t, "dots"))))
			}
		}
		set := tool.NewSet(tools...)
		for _, tl := range tools {
			if alias := set.Alias(tl.Name); !valid.MatchString(alias) || set.Resolve(alias) != tl.Name || valid.MatchString(tl.Name) && alias != tl.Name {
				t.Fatalf("%s is %s, which is %s", tl.Name, alias, set.Resolve(alias))
			}
		}
		if gone := name.Draw(t, "gone"); set.Get(gone) == nil && set.Get(set.Resolve(set.Alias(gone))) != nil {
			t.Fatalf("%s, which is gone, passes for a tool", gone)
		}
	})
}
