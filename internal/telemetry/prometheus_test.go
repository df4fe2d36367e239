package telemetry_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	bin "github.com/unirealtime/unirealtime/internal/binarytest"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/need"
)

const deploy = "../../deploy/"

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), need.Program(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, out)
	}
}

func read(t *testing.T, path string) string { return string(Must(os.ReadFile(path))(t)) }

func TestEachAlertFiresOverItsLimitAndSaysWhatToDo(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "config", deploy+"prometheus/prometheus.yml")
	promtool(t, "", "test", "rules", deploy+"prometheus/alerts_test.yml")
	tests := read(t, deploy+"prometheus/alerts_test.yml")
	for _, rule := range strings.Split(read(t, deploy+"prometheus/alerts.yml"), "- alert: ")[1:] {
		if name, _, _ := strings.Cut(rule, "\n"); !strings.Contains(rule, "action: ") || !strings.Contains(tests, "alertname: "+name+"\n") {
			t.Errorf("%s lacks an action or a test", name)
		}
	}
}

// startPrometheus scrapes g under the shipped configuration, but for its pace and the look-up of nodes.
// It returns a function that gives a query's values.
func startPrometheus(t *testing.T, g *bin.Gateway) func(query string) []string {
	config := strings.NewReplacer("10s", "250ms", "alerts.yml", Must(filepath.Abs(deploy+"prometheus/alerts.yml"))(t)).Replace(read(t, deploy+"prometheus/prometheus.yml"))
	config, _, _ = strings.Cut(config, "dns_sd_configs:")
	config += fmt.Sprintf("static_configs: [{targets: [%q]}]\n", strings.TrimPrefix(g.OpsURL, "http://"))
	address := startPeer(t, `(?s)"Listening on" address=(\S+).*Server is ready`, need.Program(t, "prometheus"),
		"--config.file", tempFile(t, config), "--storage.tsdb.path", t.TempDir(), "--web.listen-address", "127.0.0.1:0")
	return func(query string) (values []string) {
		var answer struct {
			Error string
			Data  struct{ Result []struct{ Value [2]any } }
		}
		if err := json.Unmarshal([]byte(get(t, address+"/api/v1/query?query="+url.QueryEscape(query))), &answer); err != nil || answer.Error != "" {
			t.Fatalf("%s: %v %s", query, err, answer.Error)
		}
		for _, r := range answer.Data.Result {
			values = append(values, r.Value[1].(string))
		}
		return values
	}
}

// panelQueries returns the dashboards' PromQL, with variables filled in as Grafana would.
func panelQueries(t *testing.T) (queries []string) {
	for _, path := range Must(filepath.Glob(deploy + "grafana/dashboards/*.json"))(t) {
		var board struct {
			Templating struct {
				List []struct{ Name, Type, Query, AllValue string }
			}
			Panels []struct{ Targets []struct{ Expr string } }
		}
		if err := json.Unmarshal([]byte(read(t, path)), &board); err != nil {
			t.Fatal(err)
		}
		values := map[string]string{"__rate_interval": "5m", "__range": "30m"}
		for _, v := range board.Templating.List {
			if values[v.Name] = v.AllValue; v.Type == "textbox" {
				values[v.Name] = v.Query
			}
		}
		for _, p := range board.Panels {
			for _, target := range p.Targets {
				if target.Expr != "" {
					queries = append(queries, os.Expand(target.Expr, func(name string) string { return values[name] }))
				}
			}
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboards have no queries")
	}
	return queries
}

func TestUnderLoadEveryPanelHasDataAndTheCountsAreTheClients(t *testing.T) {
	t.Parallel()
	need.Program(t, "prometheus")
	g := bin.Serve(t, bin.Command{})
	ask := startPrometheus(t, g)
	poll(t, "Prometheus scrapes", func() bool { return slices.Equal(ask("up"), []string{"1"}) })

	load := bin.Command{Args: []string{"load", "--duration", "4s", "--pause", "50ms", "--url", g.URL, "--data", g.Data}}.Start(t)
	if load.Wait() != 0 {
		t.Fatal("load failed")
	}
	ended := time.Now().Unix() + 1
	poll(t, "Prometheus scrapes again", func() bool { return len(ask(fmt.Sprint("timestamp(up) > ", ended))) > 0 })

	for what, series := range map[string]string{
		"turns completed": `turns_total{status="completed"}`, "turns cancelled": `turns_total{status="cancelled"}`,
		"tokens input": `tokens_total{kind="input", use="turn"}`, "tokens output": `tokens_total{kind="output", use="turn"}`,
		"calls ok": `calls_total{status="ok"}`, "calls background": `calls_total{status="background"}`,
		"approvals allow": `approvals_total{decision="allow"}`, "jobs completed": `jobs_total{status="completed"}`,
		"impulses delivered": `impulses_settled_total{outcome="delivered"}`, "drafts sent": "drafts_total",
		"cards shown": "cards_shown_total", "cards dismissed": "cards_dismissed_total",
	} {
		seen := load.Await(&load.Stdout, what+` +(\d+)\n`)[1]
		equal(t, what, strings.Join(ask("sum(unirealtime_"+series+")"), " "), seen)
	}
	open := `{__name__=~"unirealtime_(connections|attached_devices|.+_in_flight|approvals_waiting|jobs_running)"}`
	equal(t, "what is left open", strings.Join(ask(open), " "), "0 0 0 0 0 0")

	for _, query := range panelQueries(t) {
		values := ask(query)
		silent := strings.Contains(query, "first_audio") // the demo has no voice, and a quantile of nothing is NaN
		if len(values) == 0 || slices.Contains(values, "NaN") != silent {
			t.Errorf("%s gives %v", query, values)
		}
	}
	for _, series := range regexp.MustCompile(`(unirealtime|process)_\w+`).FindAllString(read(t, deploy+"prometheus/alerts.yml"), -1) {
		if len(ask(series)) == 0 {
			t.Errorf("an alert reads %s, which is not there", series)
		}
	}
	exposed, manual := get(t, g.OpsURL+"/metrics"), read(t, "../../docs/observability.md")
	promtool(t, exposed, "check", "metrics")
	for _, name := range regexp.MustCompile(`# TYPE unirealtime_(\w+)`).FindAllStringSubmatch(exposed, -1) {
		if !strings.Contains(manual, "`"+name[1]+"`") {
			t.Errorf("docs/observability.md leaves out %s", name[1])
		}
	}
}
