package cards_test

import (
	"fmt"
	"log"

	"github.com/unirealtime/unirealtime/cards"
	"github.com/unirealtime/unirealtime/events"
)

func ExampleTemplates() {
	templates := new(cards.Templates) // for gateway.Config.Templates
	err := templates.Register("shopping", cards.Template{
		HTML: `<h4>{{ title }}</h4><ul>{% for item in items %}<li>{{ item }}</li>{% endfor %}</ul>`,
	})
	if err != nil {
		log.Fatal(err)
	}
	// The gateway does this for each card that is pushed.
	card, err := templates.Prepare(events.Card{
		Template:   "shopping",
		HTMLValues: cards.Values(map[string]any{"title": "Fish & chips", "items": []string{"cod", "<salt>"}}),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(card.HTML)
	fmt.Println(card.Fallback)
	// Output:
	// <h4>Fish &amp; chips</h4><ul><li>cod</li><li>&lt;salt&gt;</li></ul>
	// Fish & chips
	// cod
	// <salt>
}
