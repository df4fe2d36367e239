package telemetry_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
	bin "github.com/unirealtime/unirealtime/internal/binarytest"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
)

const collectorConfig = `yaml:
receivers: {otlp: {protocols: {http: {endpoint: "127.0.0.1:0"}, grpc: {endpoint: "127.0.0.1:0"}}}}
exporters: {file: {path: %q, flush_interval: 50ms}}
service:
  telemetry: {metrics: {level: none}}
  pipelines: {traces: {receivers: [otlp], exporters: [file]}}
`

type exportedSpan struct {
	TraceID, SpanID, ParentSpanID, Name string
	Attributes                          json.RawMessage
}

// exported reads the spans in a Collector's file, by name. A line may be half written.
func exported(path string) map[string][]exportedSpan {
	data, _ := os.ReadFile(path)
	spans := map[string][]exportedSpan{}
	for line := range bytes.Lines(data) {
		var batch struct {
			ResourceSpans []struct {
				ScopeSpans []struct{ Spans []exportedSpan }
			}
		}
		_ = json.Unmarshal(line, &batch)
		for _, resource := range batch.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, s := range scope.Spans {
					spans[s.Name] = append(spans[s.Name], s)
				}
			}
		}
	}
	return spans
}

func converse(t *testing.T, d *bin.Device, text string) *events.TurnDone {
	t.Helper()
	Must(d.Say(text))(t)
	return bin.Until[*events.TurnDone](d)
}

func TestACollectorReceivesATurnsTrace(t *testing.T) {
	t.Parallel()
	collector := filepath.Join(t.TempDir(), "collector")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-C", "collector", "-race=false", "-buildvcs=false", "-o", collector).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for protocol, server := range map[string]string{"http/protobuf": "HTTP", "grpc": "GRPC"} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			file, withContent := filepath.Join(t.TempDir(), "traces.json"), protocol == "grpc"
			endpoint := startPeer(t, `Starting `+server+` server.*"endpoint": "(\S+?)"`, collector, "--config", fmt.Sprintf(collectorConfig, file))
			env := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol, "OTEL_SERVICE_NAME=kitchen-gateway"}
			if withContent {
				env = append(env, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=True")
			}
			parents := make(chan string, 1)
			backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				parents <- r.Header.Get("traceparent")
				_, _ = io.WriteString(w, "private-result")
			}))
			defer backend.Close()
			config := tempFile(t, "tools: [{name: refund, description: Refund., parameters: {type: object, properties: {why: {type: string}}}, webhook: '"+backend.URL+"'}]")
			g := bin.Serve(t, bin.Command{Env: env, Args: []string{"--config", config, "--log-level", "debug"}})

			d := g.Dial(client.Config{Session: "kitchen"})
			Must(d.Say(`call refund {"why": "private-argument"}`))(t)
			asked := bin.Until[*events.ApprovalRequested](d)
			equal(t, "answering", d.Send(&events.ApprovalAnswer{Call: asked.Call, Decision: events.Allow}), nil)
			done := bin.Until[*events.TurnDone](d)
			g.Signal(os.Interrupt) // which sends the last spans
			equal(t, "the exit code", g.Wait(), 0)
			poll(t, "the trace is written", func() bool { return len(exported(file)["invoke_agent"]) > 0 })

			spans := exported(file)
			turn := spans["invoke_agent"][0]
			var tree []string
			names := map[string]string{}
			for name, all := range spans {
				for _, s := range all {
					names[s.SpanID] = name
				}
			}
			for name, all := range spans {
				for _, s := range all {
					tree = append(tree, names[s.ParentSpanID]+" > "+name)
					equal(t, name+" is in the turn's trace", s.TraceID, turn.TraceID)
					equal(t, name+" has the session's id", bytes.Contains(s.Attributes, []byte(`{"key":"gen_ai.conversation.id","value":{"stringValue":"default/me/kitchen"}}`)), true)
				}
			}
			slices.Sort(tree)
			equal(t, "the tree", strings.Join(tree, ", "),
				" > invoke_agent, execute_tool refund > approval refund, invoke_agent > chat demo, invoke_agent > chat demo, invoke_agent > execute_tool refund")
			equal(t, "the webhook's traceparent", Receive(t, parents)[:52], "00-"+turn.TraceID+"-"+spans["execute_tool refund"][0].SpanID)
			g.Await(&g.Stderr, "conversation=default/me/kitchen turn="+done.Turn+" trace_id="+turn.TraceID+" span_id="+turn.SpanID)

			all := read(t, file)
			equal(t, "the service's name is sent", strings.Contains(all, "kitchen-gateway"), true)
			for _, content := range []string{"private-argument", "private-result"} {
				equal(t, content+" is in the trace", strings.Contains(all, content), withContent)
				equal(t, content+" is in the log", strings.Contains(g.Stderr.String(), content), false)
			}
		})
	}
}

func TestTurnsAndShutdownDoNotWaitForACollectorThatHangs(t *testing.T) {
	t.Parallel()
	reached := make(chan struct{}, 1)
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case reached <- struct{}{}:
		default:
		}
		<-r.Context().Done()
	}))
	t.Cleanup(hung.Close)
	// An export would take an hour to fail, and the queue is full after one span.
	g := bin.Serve(t, bin.Command{Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + hung.URL, "OTEL_EXPORTER_OTLP_TIMEOUT=3600000",
		"OTEL_BSP_EXPORT_TIMEOUT=3600000", "OTEL_BSP_MAX_QUEUE_SIZE=1", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=1"}})
	d := g.Dial(client.Config{})
	converse(t, d, "Thanks")
	Receive(t, reached)
	for range 5 {
		equal(t, "a turn", converse(t, d, "Thanks").Status, events.StatusCompleted)
	}
	g.Signal(os.Interrupt)
	equal(t, "the exit code", g.Wait(), 0)
	g.Await(&g.Stderr, "traces are being lost")
}

func TestAWrongOTELVariableStopsStartUpAndIsNamed(t *testing.T) {
	t.Parallel()
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	for setting, cause := range map[string]string{
		"OTEL_TRACES_EXPORTER=zipkin":                                                       "OTEL_TRACES_EXPORTER",
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.Listener.Addr().String():                 "must look like",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://u:SECRET@" + collector.Listener.Addr().String(): "OTEL_EXPORTER_OTLP_HEADERS",
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/json":                                             "OTEL_EXPORTER_OTLP_PROTOCOL",
		"OTEL_EXPORTER_OTLP_HEADERS=Authorization: Bearer SECRET":                           "headers",
		"OTEL_EXPORTER_OTLP_HEADERS=Authorization: Bearer SECRET==":                         "header",
		"OTEL_EXPORTER_OTLP_HEADERS=Authorization=SECRET%zz":                                "header",
		"OTEL_EXPORTER_OTLP_CERTIFICATE=missing.pem":                                        "missing.pem",
		"OTEL_TRACES_SAMPLER=sometimes":                                                     "sampler",
		"OTEL_SDK_DISABLED=ture":                                                            "true or false",
	} {
		p := bin.Command{Args: []string{"--listen", "127.0.0.1:0", "--ops-listen", "127.0.0.1:0"}, Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL, setting}}.Start(t)
		if code, said := p.Wait(), p.Stderr.String(); code != 1 || !strings.Contains(said, cause) || strings.Contains(said, "SECRET") {
			t.Errorf("with %s the gateway ended with %d, saying %q", setting, code, said)
		}
	}
}
