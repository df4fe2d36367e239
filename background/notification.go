package background

import (
	"context"
	"time"

	"github.com/unirealtime/unirealtime/events"
)

// A Notification says that an impulse has waited for its DueAfter, and should reach its user some other way.
type Notification struct {
	// ID is the same each time that one notification is sent.
	ID        string         `json:"id"`
	Workspace string         `json:"workspace"`
	User      string         `json:"user"`
	Impulse   events.Impulse `json:"impulse"`
	QueuedAt  time.Time      `json:"queued_at"`
}

// A Notifier reaches a user whose devices are away, as a push service does. After
// an error it is called again, for about a day or until the impulse leaves the queue.
type Notifier interface {
	Notify(context.Context, Notification) error
}
