package session

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/unirealtime/unirealtime/cards"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/store"
	"github.com/unirealtime/unirealtime/session/internal/core"
)

// Everyone pushes cards to every device in a workspace. Each user dismisses them for themselves.
type Everyone struct{ owner User }

// Everyone returns the handle for a workspace.
func (h *Hub) Everyone(workspace string) Everyone {
	return Everyone{User{hub: h, key: store.Key{Workspace: workspace}}}
}

// PushCard shows a card, and returns its id once it is stored.
func (e Everyone) PushCard(ctx context.Context, card events.Card) (string, error) {
	if card.Session+card.Device != "" {
		return "", events.Errorf(events.CodeInvalid, "a card for everyone cannot name a session or a device")
	}
	return e.owner.PushCard(ctx, card)
}

// DismissCard removes a card from every device.
func (e Everyone) DismissCard(ctx context.Context, id string) error {
	return e.owner.DismissCard(ctx, id)
}

// A workspace fans the cards for everyone out to its peers, without waking any
// user. The cards are stepped and stored as those of the user with no name.
type workspace struct {
	hub  *Hub
	name string

	counting sync.Mutex // guards the tally
	tally    tally

	mu             sync.Mutex // guards what follows
	loaded         bool
	version        int64 // of the cards
	peersElsewhere int
	cards          []sharedCard // as stored, and as the peers know them
	peers          []*Device    // roughly in the order of their memory, which makes a round faster
	sent           int          // events that every peer has had
	unsent         [][]byte     // those that follow
	flushing       bool         // a goroutine is sending them
}

type sharedCard struct {
	*cards.Live
	shown []byte
}

func (w *workspace) load() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.loaded {
		return nil
	}
	version, live, err := w.read()
	for _, card := range live {
		w.cards = append(w.cards, sharedCard{card, core.Encode(&card.CardShown)})
	}
	w.version, w.loaded = version, err == nil
	return err
}

func (w *workspace) read() (version int64, live []*cards.Live, err error) {
	key := store.Key{Workspace: w.name}
	stored, err := w.hub.store.Load(w.hub.ctx, key)
	if err != nil {
		return 0, nil, err
	}
	state, err := core.Load(w.hub.policy, key, stored.Records)
	if err != nil {
		return 0, nil, err
	}
	return stored.Version, state.LiveCards(), nil
}

// Refresh shows what another node has changed of a workspace's cards for everyone, if anything.
func (h *Hub) Refresh(workspace string) {
	h.mu.Lock()
	w := h.workspaces[workspace]
	h.mu.Unlock()
	if w == nil {
		return
	}
	w.mu.Lock()
	loaded, known := w.loaded, w.version
	w.mu.Unlock()
	if !loaded {
		return
	}
	if version, err := h.store.Version(h.ctx, store.Key{Workspace: workspace}); err == nil && version > known {
		if version, live, err := w.read(); err == nil { // or the next poll tries again
			w.show(version, live)
		}
	}
}

func expired(card *cards.Live) bool {
	return !card.ExpiresAt.IsZero() && !card.ExpiresAt.After(time.Now())
}

// show makes live the cards that the peers know. It sends the difference, so it also mends a write whose fate was in doubt.
func (w *workspace) show(version int64, live []*cards.Live) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if version < w.version {
		return
	}
	w.version = version
	stays, old := make(map[string]bool, len(live)), make(map[string]sharedCard, len(w.cards))
	for _, card := range live {
		stays[card.Card] = true
	}
	for _, card := range w.cards {
		if old[card.Push] = card; !stays[card.Card] {
			gone := &events.CardDismissed{Card: card.Card, Everyone: true, Reason: events.ByServer}
			if expired(card.Live) {
				gone.Reason = events.ByTimeout
			}
			w.broadcast(core.Encode(gone))
		}
	}
	w.cards = make([]sharedCard, len(live))
	for i, card := range live {
		if known, ok := old[card.Push]; ok {
			w.cards[i] = known
			continue
		}
		w.cards[i] = sharedCard{card, core.Encode(&card.CardShown)}
		w.broadcast(w.cards[i].shown)
	}
}

// broadcast adds an event to those that every peer has yet to be sent. That is left
// to one goroutine, so that the cards which come while it goes round leave together on its next round.
func (w *workspace) broadcast(event []byte) {
	if w.unsent = append(w.unsent, event); !w.flushing {
		w.flushing = true
		go w.flush()
	}
}

// CatchUp sends a device the cards for everyone that are on their way to it, so that what it is sent next follows them.
func (d *Device) CatchUp() {
	w := d.user.space
	w.mu.Lock()
	defer w.mu.Unlock()
	w.catchUp(d)
}

func (w *workspace) catchUp(d *Device) {
	if d.place == 0 {
		return
	}
	for _, event := range w.unsent[d.shared-w.sent:] {
		d.peer.Send(event)
	}
	d.shared = w.sent + len(w.unsent)
}

func (w *workspace) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.unsent) > 0 {
		w.gather()
		round := len(w.unsent)
		for _, d := range slices.Clone(w.peers) {
			w.catchUp(d)
			w.mu.Unlock()
			d.peer.Flush()
			w.mu.Lock()
		}
		w.sent, w.unsent = w.sent+round, slices.Delete(w.unsent, 0, round)
	}
	w.flushing = false
}

// gather lets a burst of cards come in, since a round costs one write for each peer however
// many there are. It waits while they keep coming, each time for a small part of what the round will take.
func (w *workspace) gather() {
	const perPeer, mostWaits = 400 * time.Nanosecond, 25
	for seen, waits := 0, 0; seen < len(w.unsent) && waits < mostWaits; waits++ {
		seen = len(w.unsent)
		wait := time.Duration(len(w.peers)) * perPeer
		w.mu.Unlock()
		time.Sleep(wait)
		w.mu.Lock()
	}
}

// join ends a device's greeting with the live cards, and has it get those that follow.
func (w *workspace) join(d *Device, g *core.Greeting) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, card := range w.cards {
		if !g.Hides(card.Live) && !expired(card.Live) {
			d.peer.Send(card.shown)
		}
	}
	d.peer.Send(synced)
	w.peers = append(w.peers, d)
	d.place, d.shared = len(w.peers), w.sent+len(w.unsent)
	w.hub.metrics.Attached.Inc()
}

func (w *workspace) leave(d *Device) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if d.place == 0 {
		return
	}
	last := w.peers[len(w.peers)-1]
	w.peers[d.place-1], last.place = last, d.place
	w.peers, d.place = slices.Delete(w.peers, len(w.peers)-1, len(w.peers)), 0
	w.hub.metrics.Attached.Dec()
}

func (w *workspace) live() []*cards.Live {
	w.mu.Lock()
	defer w.mu.Unlock()
	live := make([]*cards.Live, len(w.cards))
	for i, card := range w.cards {
		live[i] = card.Live
	}
	return live
}

// while runs fn if a card has not been pushed again or removed, and keeps it so meanwhile. Devices have had the card by then.
func (w *workspace) while(card *cards.Live, devices []*Device, fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.ContainsFunc(w.cards, func(c sharedCard) bool { return c.Push == card.Push }) {
		return
	}
	for _, d := range devices {
		w.catchUp(d)
	}
	fn()
}
