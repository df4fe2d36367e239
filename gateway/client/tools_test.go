package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
)

func TestDeviceToolsAnswerUnlessWithdrawnOrCutOff(t *testing.T) {
	began, ended := make(chan struct{}), make(chan struct{})
	s := start(t, client.Config{Tools: []client.Tool{{
		DeviceTool: events.DeviceTool{Name: "lamp"},
		Run: func(ctx context.Context, arguments json.RawMessage) (any, error) {
			switch string(arguments) {
			case `"fail"`:
				return nil, errors.New("no bulb")
			case `"blocks"`:
				return []events.Block{events.Text("lit")}, nil
			case `"wait"`:
				began <- struct{}{}
				<-ctx.Done()
				ended <- struct{}{}
			}
			return arguments, nil
		},
	}}})
	if len(s.hello.Tools) != 1 || s.hello.Tools[0].Name != "lamp" {
		t.Errorf("hello declares %+v", s.hello.Tools)
	}
	assign := func(arguments string) {
		s.send(&events.CallAssigned{Call: arguments, Tool: "lamp", Arguments: json.RawMessage(arguments)})
	}

	assign(`"wait"`)
	<-began
	s.send(&events.CallWithdrawn{Call: `"wait"`})
	<-ended
	for _, want := range []*events.CallResult{
		{Call: `{"level":3}`, Result: json.RawMessage(`{"level":3}`)},
		{Call: `"fail"`, Error: "no bulb"},
		{Call: `"blocks"`, Content: []events.Block{events.Text("lit")}},
	} {
		assign(want.Call)
		if got := command[*events.CallResult](s); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}

	assign(`"wait"`)
	<-began
	_ = s.socket.CloseNow()
	<-ended
}
