//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"
)

// telemetry measures what exporting every turn's trace, and serving metrics, add to the CPU for a token.
func telemetry(ctx context.Context, b *bench) error {
	var exported atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		exported.Add(n)
	}))
	defer collector.Close()
	// Both come every second, which is more often than is usual, so that a short run pays for them.
	on := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL, "OTEL_BSP_SCHEDULE_DELAY=1000"}
	m, err := b.inTurn([]contender{{name: "off"}, {name: "on", env: on}}, func(c contender) (figures, error) {
		load := tokenLoad{sessions: 100, rate: 150, turns: 3}
		if c.env != nil {
			load.scrape = time.Second
		}
		exported.Store(0)
		measured, err := load.measure(ctx, b, c)
		if err == nil && c.env != nil && exported.Load() == 0 {
			err = errors.New("the collector got no trace")
		}
		return measured, err
	})
	if err != nil {
		return err
	}
	return printTable("Traces exported and metrics scraped", [][]string{
		{"", "CPU/token", "more"},
		{"off", m[0].show("CPU µs")},
		{"on", m[1].show("CPU µs"), b.atMost("%+.1f%%", 100*(m[1]["CPU µs"]/m[0]["CPU µs"]-1), 5)},
	})
}

// scrape reads the metrics at an interval until ctx ends. An interval of 0 is never.
func (s *server) scrape(ctx context.Context, interval time.Duration) error {
	for tick := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
			if _, err := s.inspect("/metrics"); err != nil {
				return err
			}
		}
	}
}
