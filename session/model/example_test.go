package model_test

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/model"
)

type counter struct{}

func (counter) Info() model.Info { return model.Info{Provider: "counter"} }

func (counter) Stream(_ context.Context, _ *model.Request, sink *model.Sink) (model.Reply, error) {
	for _, word := range []string{"one", " two", " three"} {
		sink.Text(word)
	}
	return model.Reply{Content: []events.Block{events.Text("one two three")}}, nil
}

func ExampleFromStreamer() {
	outputs := make(chan model.Output, 8)
	conn := model.FromStreamer(counter{}, model.Timeouts{}).Connect(func(o model.Output) { outputs <- o })
	defer conn.Close()
	conn.Send(&model.Request{ID: "r1", MergeWindow: time.Minute, Logger: slog.Default()})
	for o := range outputs {
		delta, ok := o.(model.Delta)
		if !ok {
			break
		}
		fmt.Printf("%q\n", delta.Text)
	}
	// Output:
	// "one"
	// " two three"
}
