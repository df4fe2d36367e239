package cards

import (
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/record"
)

// maxBoardBytes keeps all of a board well inside a socket's queue, since a device gets it at once when it attaches.
const maxBoardBytes = 6 << 20

// A Board holds the live cards of one user, or those for everyone in a workspace.
// Its cards never change: a replacement is a new *Live.
type Board struct{ record.Table[Live] }

// Fits refuses a card that would take the board past limit cards, or past its size.
func (b *Board) Fits(card *Live, limit int) error {
	count, size := 1, card.size()
	for _, c := range b.All() {
		if c.Card != card.Card {
			count, size = count+1, size+c.size()
		}
	}
	if count > limit {
		return events.Errorf(events.CodeOverLimit, "there are already %d live cards: dismiss some, or give cards a timeout", limit)
	}
	if size > maxBoardBytes {
		return events.Errorf(events.CodeOverLimit, "the live cards would hold over %d bytes: dismiss some, or use smaller images", maxBoardBytes)
	}
	return nil
}
