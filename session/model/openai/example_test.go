package openai_test

import (
	"fmt"
	"log"

	"github.com/unirealtime/unirealtime/session/model/openai"
)

// A local server needs no key. Give the model to a gateway's Config.
func Example() {
	m, err := openai.New(openai.Config{
		Name:    "llama3.2",
		BaseURL: "http://127.0.0.1:11434/v1",
		Extra:   map[string]any{"temperature": 0.2},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Info())
	// Output: openai/llama3.2
}
