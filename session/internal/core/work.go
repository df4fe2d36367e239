package core

import (
	"cmp"
	"slices"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
)

// A WorkKind says what a [Work] is, and which input reports its end.
type WorkKind int

// The kinds of work. All but a Request must wait until the step that wanted them is stored.
const (
	Request WorkKind = iota // [State.Request], ended by [Step.Replied]
	Judge                   // a tool's approval function on [State.Call], ended by [Step.Judged]
	Run                     // a tool's handler on [State.Call], ended by [Step.Ended]
	Deliver                 // [State.Hook], ended by [Step.Delivered]
)

// A Work is something that should be running. A call keeps its Work when it becomes a job.
type Work struct {
	Kind    WorkKind
	ID      string
	Session string
}

// Wanted lists the work that should be running.
func (s *State) Wanted() (wanted []Work) {
	for _, c := range s.sessions {
		if c = c.current(); c.turn == nil {
			continue
		}
		if c.turn.reply != nil {
			wanted = append(wanted, Work{Request, c.turn.reply.id, c.Name})
		}
		for _, call := range c.turn.calls {
			switch {
			case call.done != nil, call.held != nil:
			case call.started:
				wanted = append(wanted, Work{Run, call.id, c.Name})
			case call.judging:
				wanted = append(wanted, Work{Judge, call.id, c.Name})
			}
		}
	}
	for _, j := range s.jobs.All() {
		if j.Kind == background.Working {
			wanted = append(wanted, Work{Run, j.id(), j.Caller.Session})
		}
	}
	for _, h := range s.hooks.All() {
		if h.sending {
			wanted = append(wanted, Work{Kind: Deliver, ID: h.Key})
		}
	}
	return wanted
}

// Call returns the tool and the call that a [Work] of kind Judge or Run names.
func (s *State) Call(id string) (*tool.Tool, *tool.Call) {
	if _, c := s.openCall(id); c != nil {
		return c.tool, &tool.Call{ID: id, Tool: c.name, Arguments: c.arguments, Caller: c.caller}
	}
	j := s.jobs.Get(id)
	return j.tool, &tool.Call{ID: id, Tool: j.Tool, Arguments: j.Arguments, Caller: j.Caller, Resumed: j.Checkpoint}
}

// A Status says what a session's supervisor is doing.
type Status struct {
	Turn string `json:"turn,omitempty"`
	// Phase is "idle", "replying", "calling", "approval", or "waiting" for a device or a retry.
	Phase string `json:"phase"`
	Agent string `json:"agent,omitempty"`
	Calls int    `json:"open_calls"`
}

// Statuses describes the sessions that have a turn under way, by name.
func (s *State) Statuses() map[string]Status {
	statuses := map[string]Status{}
	for _, c := range s.sessions {
		if c.turn == nil {
			continue
		}
		open := c.turn.open()
		status := Status{Turn: c.turn.id, Phase: "waiting", Agent: c.turn.caller.Agent, Calls: len(open)}
		switch {
		case c.turn.reply != nil:
			status.Phase = "replying"
		case slices.ContainsFunc(open, func(c *call) bool { return c.started || c.judging }):
			status.Phase = "calling"
		case len(open) > 0:
			status.Phase = "approval"
		}
		statuses[c.Name] = status
	}
	return statuses
}

// Talking says whether a model request or a call that it waits for is under way.
func (s *State) Talking() bool {
	for _, w := range s.Wanted() {
		if _, c := s.openCall(w.ID); w.Kind == Request || c != nil {
			return true
		}
	}
	return false
}

// Recover settles the work that a freshly loaded state says had started. Running
// gives the tool of a call whose handler is alive, as it is after a failed write, or nil.
func (st *Step) Recover(running func(Work) *tool.Tool) {
	lost := say("The gateway restarted while this was running. It is not known whether it took effect.")
	for _, s := range st.sessions {
		if s.turn == nil {
			continue
		}
		for _, c := range s.turn.open() {
			if !c.started {
				if s.hosted() { // its host has gone
					st.interruptCall(s, c)
				}
				continue
			}
			if c.tool = running(Work{Run, c.id, s.Name}); c.tool == nil {
				c.tool = st.toolsFor(c.caller).Get(c.name)
				if c.tool == nil || !c.tool.Repeatable {
					st.endCall(s, c, events.CallDone{Status: events.StatusUnknown, Content: lost})
					continue
				}
			}
			c.deadline = after(st.now, cmp.Or(c.tool.Timeout, st.ToolTimeout))
		}
		s.turn.lost = len(s.turn.open()) == 0
	}
	for _, j := range st.jobs.All() {
		if j.Kind != background.Working {
			continue
		}
		if j.tool = running(Work{Run, j.id(), j.Caller.Session}); j.tool == nil && j.Checkpoint != nil {
			j.tool = st.toolsFor(j.Caller).Get(j.Tool)
		}
		if j.tool == nil {
			st.endJob(j, events.StatusUnknown, lost)
		}
	}
}
