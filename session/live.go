package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/store"
	"github.com/unirealtime/unirealtime/internal/telemetry"
	"github.com/unirealtime/unirealtime/session/internal/core"
)

// Live describes a session that has a device attached or a turn under way.
type Live struct {
	User    string `json:"user"`
	Session string `json:"session"`
	Devices int    `json:"devices"`
	core.Status
	telemetry.Figures
}

// Live lists a workspace's live sessions on all nodes, by user and name. It wakes nobody.
func (h *Hub) Live(ctx context.Context, workspace string) ([]Live, error) {
	elsewhere, err := gather[[]Live](ctx, h, question{Method: "live", Key: store.Key{Workspace: workspace}})
	if err != nil {
		return nil, events.Errorf(events.CodeUnavailable, "a node did not answer, so the list would not be whole: try again shortly")
	}
	list := append(h.liveHere(workspace), slices.Concat(elsewhere...)...)
	slices.SortFunc(list, func(a, b Live) int { return cmp.Or(cmp.Compare(a.User, b.User), cmp.Compare(a.Session, b.Session)) })
	return list, nil
}

func (h *Hub) liveHere(workspace string) []Live {
	list := []Live{}
	h.each(func(u *user) {
		if u.key.Workspace != workspace {
			return
		}
		var busy map[string]core.Status
		if u.awake != nil {
			busy = u.awake.state.Statuses()
		}
		devices := map[string]int{}
		for name := range busy {
			devices[name] = 0
		}
		for _, d := range u.devices {
			devices[d.Session]++
		}
		for name, n := range devices {
			live := Live{User: u.key.User, Session: name, Devices: n, Status: cmp.Or(busy[name], core.Status{Phase: "idle"})}
			if u.awake != nil {
				live.Figures = u.awake.watch.Figures(name)
			}
			list = append(list, live)
		}
	})
	return list
}

// CancelTurn stops the turn under way in a session, if there is one.
func (u User) CancelTurn(ctx context.Context, session string) error {
	err := u.do(ctx, func(_ *user, st *core.Step) error { st.Cancel(session, ""); return nil })
	return u.orRelay(ctx, err, "CancelTurn", nil, session)
}
