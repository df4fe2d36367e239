package events

import (
	"encoding/json"
	"time"

	"github.com/unirealtime/unirealtime/events/when"
)

// A Card is what a tool, a Go program or the HTTP API pushes to devices.
type Card struct {
	// ID is generated if empty. Pushing the same id replaces the card and restarts its timeout.
	ID      string        `json:"id,omitempty"`
	Timeout when.Duration `json:"timeout,omitempty"`
	Alarm   bool          `json:"alarm,omitempty"` // the device rings until the card is dismissed

	// Session or Device narrows the audience from all of the user's devices.
	// A tool's card goes to the calling session, unless it sets one of them or AllDevices.
	Session    string `json:"session,omitempty"`
	Device     string `json:"device,omitempty"`
	AllDevices bool   `json:"all_devices,omitempty"`

	Title     string    `json:"title,omitempty"`
	Message   string    `json:"message,omitempty"`
	Footer    string    `json:"footer,omitempty"`
	Image     string    `json:"image,omitempty"` // a data: URL
	Countdown time.Time `json:"countdown,omitzero"`

	// An HTML card has, in place of those, a Jinja template as HTML or the name of a registered one as Template.
	HTML       string          `json:"html,omitempty"`
	Template   string          `json:"template,omitempty"`
	HTMLValues json.RawMessage `json:"html_values,omitempty"` // an object; cards.Values makes one
	CSS        string          `json:"css,omitempty"`
	Script     string          `json:"script,omitempty"`
	Fallback   string          `json:"fallback,omitempty"` // text for devices that show no HTML
}

// A Delivery says when an impulse enters the conversation.
type Delivery string

// The ways to deliver an impulse.
const (
	WhenIdle  Delivery = "when_idle" // as soon as a session with a device rests; the default
	NextTurn  Delivery = "next_turn" // with the user's next message, or when they ask for it
	Interrupt Delivery = "interrupt" // at once, cutting off the running turn
)

// An Impulse prompts the assistant to speak first.
type Impulse struct {
	// ID is generated if empty. A second impulse with the same id is ignored.
	ID string `json:"id,omitempty"`
	// Instruction tells the assistant what to do. Write it yourself, and put outside text in Data.
	Instruction string          `json:"instruction"`
	Type        string          `json:"type,omitempty"`
	Data        json.RawMessage `json:"data,omitempty"` // reaches the model marked as data
	Session     string          `json:"session,omitempty"`
	Device      string          `json:"device,omitempty"`
	Delivery    Delivery        `json:"delivery,omitempty" jsonschema:"enum=when_idle,enum=next_turn,enum=interrupt"`
	// DueAfter sends a notification if the impulse still waits then.
	DueAfter when.Duration `json:"due_after,omitempty"`
	// ExpiresAfter drops the impulse if it still waits then.
	ExpiresAfter when.Duration `json:"expires_after,omitempty"`
}

// A Timer is a job with a due time and no worker.
type Timer struct {
	Title string    `json:"title"`
	Due   time.Time `json:"due"`
	// Card is shown until the timer is due or cancelled. Dismissing it does not stop the timer.
	Card *Card `json:"card,omitempty"`
	// Alarm is shown when the timer is due: on the device that set it or, if that is away, on all.
	Alarm *Card `json:"alarm,omitempty"`
	// Impulse is sent when the timer is due.
	Impulse *Impulse `json:"impulse,omitempty"`
}

// A Caller says on whose behalf a turn runs.
type Caller struct {
	Workspace string `json:"workspace"`
	User      string `json:"user"`
	Session   string `json:"session"`
	Device    string `json:"device"`
	Timezone  string `json:"timezone,omitempty"`
	Agent     string `json:"agent,omitempty"`
	// Claims is the JSON payload of the device's token, and Scopes its "scope" claim, split.
	Claims json.RawMessage `json:"claims,omitempty"`
	Scopes []string        `json:"scopes,omitempty"`
	// Context is the device's context object. The user controls it.
	Context json.RawMessage `json:"context,omitempty"`
}

// Location is the caller's time zone, or the gateway's if the device stated none.
func (c Caller) Location() *time.Location {
	if zone, err := when.Zone(c.Timezone); err == nil {
		return zone
	}
	return time.Local
}
