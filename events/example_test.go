package events_test

import (
	"fmt"

	"github.com/unirealtime/unirealtime/events"
)

func Example() {
	data, _ := events.Marshal(&events.TextDelta{Message: "m1", Text: "Hel"})
	fmt.Println(string(data))

	e, _ := events.Unmarshal(data)
	if delta, ok := e.(*events.TextDelta); ok {
		fmt.Println(delta.Text)
	}
	// Output:
	// {"type":"text.delta","message":"m1","text":"Hel"}
	// Hel
}
