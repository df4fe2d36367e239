package model

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// Each piece is sent only once the last has been delivered, so any that pacing held back for good would hang the test.
func TestPacedTextArrivesThoughNothingFollowsIt(t *testing.T) {
	pieces := []string{"a\n", "b\nc\n", strings.Repeat("d", 4096-9) + "\n", strings.Repeat("e\n", 50_000), strings.Repeat("f", 1<<20) + "\n", "g\n"}
	for _, protocol := range []string{"plain", "TLS", "HTTP2"} {
		t.Run(protocol, func(t *testing.T) {
			next := make(chan string)
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				for piece := <-next; piece != ""; piece = <-next {
					_, _ = io.WriteString(w, piece)
					w.(http.Flusher).Flush()
				}
			}))
			client := HTTPClient()
			if server.EnableHTTP2 = protocol == "HTTP2"; protocol == "plain" {
				server.Start()
			} else {
				server.StartTLS()
				client.Transport.(pacedTransport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
			}
			defer server.Close()
			defer client.CloseIdleConnections()
			defer close(next)

			outputs := make(chan Output, 1024)
			conn := FromStreamer(streamFunc(func(ctx context.Context, _ *Request, sink *Sink) (Reply, error) {
				req, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
				res, err := client.Do(req) //nolint:bodyclose // the sink closes it
				if err != nil {
					return Reply{}, err
				}
				sink.Own(res.Body)
				if sink.paced != (protocol != "HTTP2") {
					t.Errorf("paced is %v over %s", sink.paced, res.Proto)
				}
				for lines := bufio.NewReader(res.Body); err == nil; {
					var line string
					line, err = lines.ReadString('\n')
					sink.Text(line)
				}
				return Reply{}, nil
			}), Timeouts{Stall: 10 * time.Second}).Connect(func(o Output) { outputs <- o })
			defer conn.Close()

			for range 2 { // the second time, on the same connection
				conn.Send(&Request{MergeWindow: 10 * time.Millisecond, Logger: slog.Default()})
				for _, piece := range pieces {
					next <- piece
					var got string
					for len(got) < len(piece) {
						o := <-outputs
						delta, ok := o.(Delta)
						if !ok {
							t.Fatalf("got %v while waiting for %.10q", o, piece)
						}
						got += delta.Text
					}
					if got != piece {
						t.Fatalf("%.10q arrived changed", piece)
					}
				}
				next <- ""
				if done := (<-outputs).(Done); done.Err != nil {
					t.Fatal(done.Err)
				}
			}
		})
	}
}
