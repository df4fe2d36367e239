package cascade_test

import (
	"fmt"
	"log"

	"github.com/unirealtime/unirealtime/session/model/cascade"
	"github.com/unirealtime/unirealtime/session/model/demo"
)

func ExampleNew() {
	const local = "http://127.0.0.1:8178/v1"
	voiced, err := cascade.New(demo.New(), cascade.Config{
		Transcription: cascade.Transcription{BaseURL: local, Language: "en"},
		Speech:        cascade.Speech{BaseURL: local},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(voiced.Info(), "listens at", voiced.Info().Listens) // give it to gateway.Config as Model
	// Output: demo listens at 16000
}
