package gemini_test

import (
	"fmt"
	"log"

	"github.com/unirealtime/unirealtime/session/model/gemini"
)

func ExampleNew() {
	m, err := gemini.New(gemini.Config{Name: "gemini-3.8-live", APIKey: "your key", Voice: "Kore"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Info(), m.Info().Listens) // give it to the gateway as Config.Model
	// Output: gemini-live/gemini-3.8-live 16000
}
