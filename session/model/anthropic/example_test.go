package anthropic_test

import (
	"fmt"
	"log"

	"github.com/unirealtime/unirealtime/session/model/anthropic"
)

// Give the model to a gateway's Config.
func Example() {
	m, err := anthropic.New(anthropic.Config{
		Name:   "claude-sonnet-5-5",
		APIKey: "your-key",
		Extra:  map[string]any{"max_tokens": 2048},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Info())
	// Output: anthropic/claude-sonnet-5-5
}
