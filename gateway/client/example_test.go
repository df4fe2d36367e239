package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
)

// Ask a question, and print the reply as it streams.
func Example() {
	ctx := context.Background()
	c, err := client.Dial(ctx, client.Config{
		URL:         "http://127.0.0.1:8080",
		Token:       client.StaticToken(os.Getenv("UNIREALTIME_TOKEN")), // from `unirealtime token`
		SkipHistory: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	if _, err := c.Say("What can you do?"); err != nil {
		log.Print(err)
		return
	}
	for e, err := range c.Events(ctx) {
		if err != nil {
			log.Print(err)
		}
		switch e := e.(type) {
		case *events.TextDelta:
			fmt.Print(e.Text)
		case *events.TurnDone:
			return
		}
	}
}
