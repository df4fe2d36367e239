package tool_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/tool"
)

func TestDefaultsAreFoundEverywhere(t *testing.T) {
	calls(t, dynamic(`{"type":"object","$defs":{"n":{"type":"integer","default":1},"o":{"properties":{"n":{"$ref":"#/$defs/n"}}}},
		"properties":{"preset":{"$ref":"#/$defs/o","default":{}},"wrong":{"type":"string","default":null},
		"pair":{"prefixItems":[{},{"$ref":"#/$defs/o"}]},
		"shape":{"oneOf":[{"properties":{"kind":{"const":"dot"},"r":{"default":1}}},{"properties":{"kind":{"const":"box"},"w":{"default":2}}}]}},
		"patternProperties":{"^x":{"allOf":[{"$ref":"#/$defs/o"}]}}}`),
		`{}`, `{"preset":{"n":1}}`,
		`{"pair":[{},{}],"shape":{"kind":"box"},"x1":{}}`, `{"pair":[{},{"n":1}],"preset":{"n":1},"shape":{"kind":"box","w":2},"x1":{"n":1}}`)
}

func TestCyclicReferencesEnd(t *testing.T) {
	calls(t, dynamic(`{"type":"object","properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"$ref":"#/$defs/b"},"b":{"anyOf":[{"$ref":"#/$defs/a"}]}}}`),
		`{}`, `{}`, `{"a":1}`, `!cycle`)
	calls(t, dynamic(`{"type":"object","properties":{"next":{"$ref":"#","default":{}}}}`), `{}`, `{"next":{}}`)
}

func TestAReferenceReadsNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(path, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, target := range []string{server.URL, "file://" + filepath.ToSlash(path), path} {
		for _, keyword := range []string{"$ref", "$schema"} {
			refused(t, dynamic(fmt.Sprintf(`{"type":"object",%q:%q}`, keyword, target)).Err(), "not valid")
		}
	}
}

func TestCostlyArgumentsAreRefused(t *testing.T) {
	nested := func(n int) string { return strings.Repeat(`{"a":`, n) + `{}` + strings.Repeat(`}`, n) }
	calls(t, dynamic(`{"type":"object"}`), nested(64), nested(64), nested(65), `!nested more than 64`, strings.Repeat(" ", 5<<20), `!the limit is`)
	calls(t, dynamic(`{"type":"object","oneOf":[{"properties":{"a":{"$ref":"#"}},"required":["b"]},{"properties":{"a":{"$ref":"#"}}}]}`),
		nested(8), nested(8), nested(60), `!too complex`)
	calls(t, dynamic(`{"type":"object","properties":{"a":{"items":{"properties":{"b":{"default":"`+strings.Repeat("x", 100_000)+`"}}}}}}`),
		`{"a":[`+strings.Repeat(`{},`, 100_000)+`{}]}`, `!their defaults come to`)
}

func TestCheckCostsInProportionToItsInput(t *testing.T) {
	tl := echo[folder]()
	for item, valid := range map[string]bool{`{"tags":["a"]}`: true, `{"name":1}`: false} {
		cost := func(n int) float64 {
			args := []byte(`{"folders":[` + strings.Repeat(item+",", n) + `{}]}`)
			return testing.AllocsPerRun(1, func() {
				if _, err := tl.Check(args); (err == nil) != valid || err != nil && len(err.Error()) > 2200 {
					t.Errorf("%.3000v", err)
				}
			})
		}
		if small, large := cost(300), cost(3000); large > 12*small {
			t.Errorf("%s: %v allocations, then %v for ten times the input", item, small, large)
		}
	}
}

func TestComplaintsAreTheSameEachTime(t *testing.T) {
	tl, seen := echo[search](), map[string]bool{}
	for range 30 {
		_, err := tl.Check([]byte(`{"query":1,"sort":2,"limit":"x","a":1,"b":1}`))
		seen[err.Error()] = true
	}
	if len(seen) != 1 {
		t.Errorf("%d wordings", len(seen))
	}
	_, err := (&tool.Tool{}).Check(nil)
	refused(t, err, "a name is")
}
