package core

import (
	"cmp"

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
		if c.turn == nil {
			continue
		}
		if c.turn.reply != nil {
			wanted = append(wanted, Work{Request, c.turn.reply.id, c.Name})
		}
		for _, call := range c.turn.calls {
			switch {
			case call.done != nil:
			case call.started:
				wanted = append(wanted, Work{Run, call.id, c.Name})
			case call.judging:
				wanted = append(wanted, Work{Judge, call.id, c.Name})
			}
		}
	}
	for _, j := range s.jobs.All() {
		if j.Kind == background.Working {
			wanted = append(wanted, Work{Run, j.id(), j.Session})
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
	if session, c := s.openCall(id); c != nil {
		return c.tool, &tool.Call{ID: id, Tool: c.name, Arguments: c.arguments, Caller: session.turn.caller}
	}
	j := s.jobs.Get(id)
	return j.tool, &tool.Call{ID: id, Tool: j.Tool, Arguments: j.Arguments, Caller: j.Caller, Resumed: j.Checkpoint}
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
				continue
			}
			if c.tool = running(Work{Run, c.id, s.Name}); c.tool == nil {
				c.tool = st.toolsFor(s.turn.caller).Get(c.name)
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
		if j.tool = running(Work{Run, j.id(), j.Session}); j.tool == nil && j.Checkpoint != nil {
			j.tool = st.toolsFor(j.Caller).Get(j.Tool)
		}
		if j.tool == nil {
			st.endJob(j, events.StatusUnknown, lost)
		}
	}
}
