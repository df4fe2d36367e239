package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr/funcr"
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

func otelSwitch(name string) (bool, error) {
	on, err := strconv.ParseBool(cmp.Or(otelChoice(name), "false"))
	if err != nil {
		return false, fmt.Errorf("%s is %q: use true or false", name, os.Getenv(name))
	}
	return on, nil
}

// startTraces gives cfg a tracer provider, if the OTEL_* variables ask for one. It waits for
// no collector. Flush sends the last spans, and belongs after the gateway's shutdown.
func startTraces(ctx context.Context, cfg *gateway.Config) (flush func(), err error) {
	var misread []error // the SDK reports a variable that it cannot read, and goes on without it
	otel.SetLogger(funcr.New(func(_, line string) { otel.Handle(errors.New(line)) }, funcr.Options{}))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { misread = append(misread, err) }))
	exporter, err := traceExporter(ctx)
	if exporter == nil || err != nil {
		return func() {}, err
	}
	about, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "unirealtime")),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES must look like key=value,key=value: %w", err)
	}
	content, err := otelSwitch("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
	if err != nil {
		return nil, err
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(about))
	if len(misread) > 0 {
		return nil, fmt.Errorf("an OTEL_* variable cannot be read: %w", misread[0])
	}
	logger, seldom := cfg.Logger, &rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		seldom.Do(func() {
			logger.Warn("traces are being lost: check the collector and the OTEL_* variables", "error", err)
		})
	}))
	logger.Info("traces are on", "content", content)
	cfg.TracerProvider, cfg.TraceContent = provider, content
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
	if kind == "none" || kind+endpoint == "" {
		return nil, nil
	}
	if off, err := otelSwitch("OTEL_SDK_DISABLED"); off || err != nil {
		return nil, err
	}
	if kind != "" && kind != "otlp" {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q: use otlp or none", kind)
	}
	// Given such a value, the exporter would quietly send elsewhere.
	if u, err := url.Parse(endpoint); endpoint != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT and OTEL_EXPORTER_OTLP_TRACES_ENDPOINT must look like http://127.0.0.1:4318")
	} else if u.User != nil {
		return nil, errors.New("the exporter sends no credentials from its endpoint's URL: put them in OTEL_EXPORTER_OTLP_HEADERS")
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
