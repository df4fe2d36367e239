package cards

import (
	"encoding/json"

	"github.com/unirealtime/unirealtime/events"
)

// MaxActionData is the most bytes that a card's script can send at once.
const MaxActionData = 16 << 10

// A Dismissal tells the dismiss hook that a card has gone.
type Dismissal struct {
	// ID is the same each time that one dismissal is sent.
	ID        string `json:"id"`
	Workspace string `json:"workspace"`
	// User is empty if a card for everyone timed out, or the server dismissed it.
	User   string           `json:"user"`
	Card   events.CardShown `json:"card"`
	Reason events.Reason    `json:"reason"`
}

// An Action is what a card's script sent with uni.card.send. The user controls Action and Data.
type Action struct {
	// ID is the same each time that one action is sent.
	ID        string          `json:"id"`
	Workspace string          `json:"workspace"`
	User      string          `json:"user"`
	Session   string          `json:"session"`
	Device    string          `json:"device"`
	Card      string          `json:"card"`
	Everyone  bool            `json:"everyone,omitempty"`
	Action    string          `json:"action"`
	Data      json.RawMessage `json:"data,omitempty"`
}

// A Reply answers an [Action] with a card, an impulse, both or neither.
type Reply struct {
	// Card goes to the audience of the card that acted, unless it names its own. With
	// that card's id it replaces it, unless it has been dismissed meanwhile.
	Card *events.Card `json:"card,omitempty"`
	// Impulse goes to the session of the device that acted, unless it names another.
	Impulse *events.Impulse `json:"impulse,omitempty"`
}
