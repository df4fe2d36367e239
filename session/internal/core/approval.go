package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
)

const (
	maxGrants = 1000
	// maxAsked bounds the arguments of the calls that wait for an answer, which each device gets when it attaches.
	maxAsked = 8 << 20
)

// An approval is a question to the user. Once allowed, it is kept until its call's turn comes to start.
type approval struct {
	events.ApprovalRequested
	// Scope and RequiredScope are the tool's, which the token that allows the call must permit.
	Scope         tool.Scope `json:"scope"`
	RequiredScope string     `json:"required_scope,omitempty"`
	ApprovedBy    string     `json:"approved_by,omitempty"`
}

// approve moves a call toward approval, and says whether it has it.
func (st *Step) approve(s *session, c *call) bool {
	a := st.approvals.Get(c.id)
	if c.judging || a != nil && a.ApprovedBy == "" {
		return false
	}
	// The tool may have been replaced, or its device may have reconnected. Only a person's answer carries over.
	if t := st.toolsFor(c.caller).Get(c.name); t != c.tool {
		c.tool, c.approvedBy = t, ""
	}
	switch {
	case c.tool == nil:
		st.endCall(s, c, events.CallDone{Status: events.StatusError, Content: say("The tool is no longer available, and did not run.")})
	case a != nil:
		c.approvedBy = a.ApprovedBy
	case c.approvedBy != "", s.draft != nil && !mayRunAhead(c.tool):
	case c.tool.Approve != nil:
		c.judging = true
	case c.tool.AutoApprove:
		c.approvedBy = "auto"
	default:
		st.ask(s, c, tool.Verdict{})
	}
	return c.approvedBy != ""
}

// Judged takes the answer of a tool's approval function.
func (st *Step) Judged(id string, verdict tool.Verdict, err error) {
	s, c := st.openCall(id)
	if c == nil || !c.judging {
		return
	}
	c.judging = false
	switch {
	case err != nil:
		st.endCall(s, c, events.CallDone{Status: events.StatusError, Content: say("The tool did not run, because its approval check failed: %.2000v", err)})
	case verdict.Decision == events.Allow && c.tool.Scope != tool.Propose:
		c.approvedBy = "policy"
	case verdict.Decision == events.Allow || verdict.Decision == "":
		st.ask(s, c, verdict)
	default:
		st.endCall(s, c, events.CallDone{Status: events.StatusDenied, DeniedBy: "policy", Content: say("The call is not allowed. %.2000s", verdict.Summary)})
	}
}

func (st *Step) ask(s *session, c *call, verdict tool.Verdict) {
	a := &approval{Scope: c.tool.Scope, RequiredScope: c.tool.RequiredScope, ApprovalRequested: events.ApprovalRequested{
		Call: c.id, Session: s.Name, Tool: c.name, Arguments: c.arguments,
		Summary: events.Cut(cmp.Or(verdict.Summary, c.tool.Title, c.name), 4<<10), Options: []events.RememberOption{},
		ExpiresAt: after(st.now, st.Approval), Backend: c.tool.BackendApproves, Proposal: c.tool.Scope == tool.Propose,
	}}
	if !a.Backend && !a.Proposal {
		a.Options = append(a.Options, verdict.Options...)
	}
	for _, option := range a.Options {
		if st.granted(c.name, option.ID) {
			c.approvedBy = "grant:" + option.ID
			return
		}
	}
	asked := len(a.Arguments)
	for _, waiting := range st.approvals.All() {
		asked += len(waiting.Arguments)
	}
	if asked > maxAsked {
		st.failCall(s, c, fmt.Errorf("the calls that wait for approval would hold over %d MiB of arguments: have the user answer some first", maxAsked>>20))
		return
	}
	if a.Proposal {
		if err := st.roomForJob(); err != nil {
			st.failCall(s, c, err)
			return
		}
		a.ExpiresAt = after(st.now, st.Proposal)
		st.propose(s, c)
	}
	st.approvals.Put(c.id, a)
	st.notify(&a.ApprovalRequested)
}

// Answer takes a decision from a device or, if d is nil, from the operator's backend. The first answer wins.
func (st *Step) Answer(d *Device, answer *events.ApprovalAnswer) error {
	a := st.approvals.Get(answer.Call)
	if answer.Decision != events.Allow && answer.Decision != events.Deny {
		return events.Errorf(events.CodeInvalid, `the decision is %.32q; use "allow" or "deny"`, answer.Decision)
	}
	if a == nil || a.ApprovedBy != "" || !a.ExpiresAt.After(st.now) {
		return events.Errorf(events.CodeNotFound, "call %.64q is not waiting for approval: it may have been answered already", answer.Call)
	}
	by := "backend"
	if d != nil {
		if err := a.answerableBy(d); err != nil {
			return err
		}
		by = "device:" + d.Device
	}
	if answer.Remember != "" {
		if err := st.remember(a, answer); err != nil {
			return err
		}
	}
	if answer.Decision == events.Deny {
		st.deny(a, events.Deny, by, "Approval was refused, so the tool did not run. Do not try again unless the user asks.")
		return nil
	}
	st.resolve(a.Call, events.Allow)
	if a.Proposal {
		st.record(st.session(a.Session), &events.ProposalDecided{Call: a.Call, Decision: events.Allow, DecidedBy: by}, secret{})
		st.applyProposal(st.jobs.Get(a.Call), by)
	} else {
		a.ApprovedBy = by
		st.approvals.Put(a.Call, a)
	}
	return nil
}

func (a *approval) answerableBy(d *Device) error {
	needs := tool.Descriptor{Scope: a.Scope, RequiredScope: a.RequiredScope}
	switch {
	case a.Backend:
		return events.Errorf(events.CodeForbidden, "only the operator's backend can answer for this tool")
	case !d.Approve:
		return events.Errorf(events.CodeForbidden, "this device said in its hello that it may not approve: answer on another")
	case !needs.Permits(d.Scopes):
		return events.Errorf(events.CodeForbidden, "this device's token does not permit the tool: answer on another")
	}
	return nil
}

func (st *Step) deny(a *approval, decision events.Decision, by, reason string) {
	st.resolve(a.Call, decision)
	if j := st.jobs.Get(a.Call); j != nil && j.Kind == background.Proposal {
		st.record(st.session(a.Session), &events.ProposalDecided{Call: a.Call, Decision: decision, DecidedBy: by}, secret{})
		j.DecidedBy = by
		st.endJob(j, events.StatusCancelled, say("%s", reason))
	} else if s, c := st.openCall(a.Call); c != nil {
		st.endCall(s, c, events.CallDone{Status: events.StatusDenied, DeniedBy: by, Content: say("%s", reason)})
	}
}

// resolve removes a call's approval, if it has one, and tells the devices that still show it.
func (st *Step) resolve(call string, decision events.Decision) {
	if a := st.approvals.Get(call); a != nil && a.ApprovedBy == "" {
		st.notify(&events.ApprovalResolved{Call: call, Session: a.Session, Decision: decision})
	}
	st.approvals.Delete(call)
}

func (st *Step) expireApprovals() {
	for _, a := range st.approvals.All() {
		if a.ApprovedBy == "" && st.due(a.ExpiresAt) {
			st.deny(a, events.Expired, "expiry", "Nobody approved the call in time, so the tool did not run.")
		}
	}
}

func (st *Step) remember(a *approval, answer *events.ApprovalAnswer) error {
	i := slices.IndexFunc(a.Options, func(o events.RememberOption) bool { return o.ID == answer.Remember })
	switch {
	case i < 0:
		return events.Errorf(events.CodeInvalid, "%.64q is not one of this approval's options", answer.Remember)
	case answer.Decision != events.Allow:
		return events.Errorf(events.CodeInvalid, `only "allow" can be remembered`)
	case st.grants.Len() >= maxGrants:
		return events.Errorf(events.CodeOverLimit, "%d grants are already remembered: revoke some", maxGrants)
	case !st.granted(a.Tool, answer.Remember):
		grant := &tool.Grant{ID: "grant_" + st.NewID(), Tool: a.Tool, Option: answer.Remember, Label: a.Options[i].Label, GrantedAt: st.now}
		st.grants.Put(grant.ID, grant)
	}
	return nil
}

func (s *State) granted(name, option string) bool {
	return slices.ContainsFunc(s.grants.All(), func(g *tool.Grant) bool { return g.Tool == name && g.Option == option })
}

// Asking names the sessions with an approval pending. They must have been added, as a decision goes in their log.
func (s *State) Asking() (sessions []string) {
	for _, a := range s.approvals.All() {
		sessions = append(sessions, a.Session)
	}
	return sessions
}

// Grants lists what the user has asked to be remembered, oldest first.
func (s *State) Grants() []tool.Grant {
	grants := make([]tool.Grant, s.grants.Len())
	for i, g := range s.grants.All() {
		grants[i] = *g
	}
	return grants
}

// Revoke forgets a grant.
func (st *Step) Revoke(id string) error {
	if st.grants.Get(id) == nil {
		return events.Errorf(events.CodeNotFound, "there is no grant %.64q", id)
	}
	st.grants.Delete(id)
	return nil
}
