package gateway_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
)

const module = "github.com/unirealtime/unirealtime/"

var layers = map[string]int{"events": 1, "tool": 2, "cards": 2, "background": 2, "session": 3, "gateway": 4, "cmd": 5, "examples": 5}

func TestImportsPointLeft(t *testing.T) {
	listing := Must(exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output())(t)
	for line := range strings.Lines(strings.ReplaceAll(string(listing), module, "./")) {
		deps := strings.Fields(line)
		from := strings.Split(deps[0], "/")[1:]
		if layers[from[0]] == 0 {
			equal(t, slices.Contains([]string{"internal", "web", "deploy"}, from[0]), true)
			continue
		}
		for _, dep := range deps[1:] {
			to := strings.Split(dep, "/")
			inside := to[0] == "."
			switch {
			case from[0] == "events" && (strings.Contains(to[0], ".") && !inside || inside && to[1] != "events"):
				t.Errorf("%s imports %s, and may use only the standard library", deps[0], dep)
			case !inside || to[1] == from[0] && layers[from[0]] != 3:
			case layers[to[1]] > layers[from[0]], layers[to[1]] == 2 && layers[from[0]] == 2 && len(from) == 1:
				t.Errorf("%s imports %s", deps[0], dep)
			case layers[from[0]] < 5 && strings.HasPrefix(dep, "./session/model/") && !strings.HasPrefix(deps[0], "./session/model/"):
				t.Errorf("%s imports the provider adapter %s", deps[0], dep)
			}
		}
	}
}
