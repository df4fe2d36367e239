package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"

	"github.com/unirealtime/unirealtime/gateway"
)

// flushTimeout is all that a dead collector can add to a shutdown.
const flushTimeout = time.Second

func otelChoice(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

// startTraces gives cfg a tracer provider, if the OTEL_* variables ask for one. It waits for
// no collector. Flush sends the last spans, and belongs after the gateway's shutdown.
func startTraces(ctx context.Context, cfg *gateway.Config) (flush func(), err error) {
	exporter, err := traceExporter(ctx)
	if exporter == nil || err != nil {
		return func() {}, err
	}
	about, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "unirealtime")),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES must look like key=value,key=value: %w", err)
	}
	logger, seldom := cfg.Logger, &rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		seldom.Do(func() {
			logger.Warn("traces are being lost: check the collector and the OTEL_* variables", "error", err)
		})
	}))
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(about))
	cfg.TracerProvider, cfg.TraceContent = provider, otelChoice("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT") == "true"
	return func() {
		patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(patience); err != nil {
			otel.Handle(err)
		}
	}, nil
}

// traceExporter returns nil if traces are off. The exporters read the other variables themselves.
func traceExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	kind := otelChoice("OTEL_TRACES_EXPORTER")
	endpoint := cmp.Or(otelChoice("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), otelChoice("OTEL_EXPORTER_OTLP_ENDPOINT"))
	if otelChoice("OTEL_SDK_DISABLED") == "true" || kind == "none" || kind+endpoint == "" {
		return nil, nil
	}
	if kind != "" && kind != "otlp" {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q: use otlp or none", kind)
	}
	// Given such a value, the exporter would quietly send elsewhere.
	if u, err := url.Parse(endpoint); endpoint != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT and OTEL_EXPORTER_OTLP_TRACES_ENDPOINT must look like http://127.0.0.1:4318")
	}
	switch protocol := cmp.Or(otelChoice("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), otelChoice("OTEL_EXPORTER_OTLP_PROTOCOL")); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q: use http/protobuf or grpc", protocol)
	}
}
