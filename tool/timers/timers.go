// Package timers holds the built-in timer tools.
package timers

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/tool"
)

// Tools returns the timer tools, to be registered.
func Tools() []*tool.Tool {
	return []*tool.Tool{tool.New(tool.Descriptor{
		Name: "set_timer", Title: "Set a timer", AutoApprove: true,
		Description: "Start a countdown timer. You will be told when it is done.",
	}, set)}
}

type setArgs struct {
	Duration string `json:"duration" jsonschema_description:"How long, as the user said it, such as '5 minutes' or 'an hour and a half'."`
	Name     string `json:"name,omitempty" jsonschema:"maxLength=100" jsonschema_description:"What the timer is for, such as 'tea'."`
}

func set(_ context.Context, call *tool.Call, args setArgs) (tool.Result, error) {
	length, err := when.ParseDuration(args.Duration)
	if err != nil {
		return tool.Result{}, err
	}
	if length == 0 {
		return tool.Result{}, errors.New("a timer must be longer than zero")
	}
	name, said, due := strings.TrimSpace(args.Name), when.Say(length), time.Now().Add(length)
	title := cmp.Or(name, "Timer")
	data, _ := events.JSON(map[string]string{"name": name, "duration": said})
	result := tool.JSON(map[string]string{"name": name, "duration": said, "due": due.In(call.Location()).Format(time.RFC3339)})
	result.Timer = &events.Timer{
		Title: title, Due: due,
		Card:    &events.Card{Title: title, Footer: said, Countdown: due},
		Alarm:   &events.Card{Title: title, Message: "Time is up.", Footer: said, Alarm: true},
		Impulse: &events.Impulse{Type: "timer", Instruction: "A timer is done. Tell the user.", Data: data},
	}
	return result, nil
}
