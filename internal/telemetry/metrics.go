// Package telemetry holds the gateway's Prometheus series. No label takes a
// value that a user or a model can invent.
package telemetry

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/unirealtime/unirealtime/events"
)

// Metrics are one gateway's series, in a registry of their own.
type Metrics struct {
	Connections prometheus.Gauge
	AwakeUsers  prometheus.Gauge
	Requests    prometheus.Gauge
	SlowClients prometheus.Counter

	logger        *slog.Logger
	registry      *prometheus.Registry
	turns         *prometheus.CounterVec
	calls         *prometheus.CounterVec
	tokens        *prometheus.CounterVec
	commits       prometheus.Histogram
	commitsFailed prometheus.Counter
}

// NewMetrics registers the series, with those of the process and the Go runtime.
func NewMetrics(logger *slog.Logger) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(prometheus.WrapRegistererWithPrefix("unirealtime_", registry))
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Metrics{
		registry: registry, logger: logger,
		Connections:   gauge("connections", "Open WebSockets."),
		AwakeUsers:    gauge("awake_users", "Users whose state is in memory."),
		Requests:      gauge("model_requests_in_flight", "Model requests that have not ended."),
		SlowClients:   counter("slow_clients_total", "Sockets closed for not reading.").WithLabelValues(),
		turns:         counter("turns_total", "Turns, by how they ended.", "status"),
		calls:         counter("calls_total", "Tool calls, by how they ended.", "status"),
		tokens:        counter("tokens_total", "Model tokens. Input includes cached.", "kind"),
		commitsFailed: counter("store_commit_failures_total", "Group commits that failed.").WithLabelValues(),
		commits: with.NewHistogram(prometheus.HistogramOpts{
			Name: "store_commit_seconds", Help: "Time to write and sync one group of steps.", Buckets: prometheus.ExponentialBuckets(0.00025, 2, 15),
		}),
	}
}

// Handler serves the series.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *Metrics) observe(e events.Event) {
	switch e := e.(type) {
	case *events.TurnDone:
		m.turns.WithLabelValues(string(e.Status)).Inc()
		m.tokens.WithLabelValues("input").Add(float64(max(e.Usage.InputTokens, 0)))
		m.tokens.WithLabelValues("output").Add(float64(max(e.Usage.OutputTokens, 0)))
		m.tokens.WithLabelValues("cached").Add(float64(max(e.Usage.CachedTokens, 0)))
	case *events.CallDone:
		m.calls.WithLabelValues(string(e.Status)).Inc()
	}
}

// Committed counts one group commit.
func (m *Metrics) Committed(_ int, took time.Duration, err error) {
	m.commits.Observe(took.Seconds())
	if err != nil {
		m.commitsFailed.Inc()
	}
}
