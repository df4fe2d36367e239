package gateway_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/session"
	"github.com/unirealtime/unirealtime/tool"
)

var backup = tool.Descriptor{Name: "backup", AutoApprove: true, Background: true}

func ended(j *events.JobUpdated) bool { return j.Status != events.StatusRunning }

func TestAJobReportsProgressAndItsResultGetsPastAFullQueue(t *testing.T) {
	job := newProbe(backup)
	s := New(t, gateway.Config{Limits: session.Limits{Impulses: 1, Jobs: 1}}, obey, job.Tool)
	a, elsewhere := s.Dial("ann"), s.Dial("ann", events.Hello{Session: "other"})
	a.Turn("backup {}\nbackup {}")
	equal(t, a.Story(), "user: backup {}\nbackup {} | call backup | call backup | result background | result error | assistant: Okay. | completed")
	call := Receive(t, job.started)

	const reports = 5000
	for i := range reports + 1 {
		equal(t, call.Report(i, &events.Card{Title: fmt.Sprint(i)}), nil)
	}
	Await(elsewhere, func(j *events.JobUpdated) bool { return string(j.Progress) == fmt.Sprint(reports) })
	equal(t, len(All[*events.JobUpdated](elsewhere)) < reports/10, true)
	equal(t, showing(a)+", "+showing(elsewhere), fmt.Sprint(reports, ", "))

	a.Send(&events.CardDismiss{Card: call.ID})
	Await[*events.CardDismissed](a)
	equal(t, call.Report("more", &events.Card{Title: "revived"}), nil)
	Await(a, func(j *events.JobUpdated) bool { return string(j.Progress) == `"more"` })
	equal(t, showing(a), "")

	prompt(s, events.Impulse{Instruction: "Later", Session: "away"})
	s.Admin(429, "POST", "/v1/users/ann/impulses", events.Impulse{Instruction: "One too many"})
	job.release <- tool.Text("42 files")
	equal(t, Await(a, ended).Status, events.StatusCompleted)
	Await[*events.TurnDone](a)
	contains(t, s.Chat.Request(2).Last().Text(), "42 files")
}

func TestAJobIsCancelledByTheUserTheAPIOrItsDeadlineAndNotByAnInterruption(t *testing.T) {
	limited := backup
	limited.Name, limited.JobTimeout = "limited", when.Duration(50*time.Millisecond)
	job, brief := newProbe(backup), newProbe(limited)
	s := New(t, gateway.Config{}, obey, job.Tool, brief.Tool)
	a := s.Dial("ann")
	for _, cancel := range []func(id string){
		func(id string) { a.Send(&events.JobCancel{Job: id}) },
		func(id string) { s.Admin(204, "DELETE", "/v1/users/ann/jobs/"+id, nil) },
	} {
		a.Say("backup {}")
		id := Receive(t, job.started).ID
		a.Send(&events.TurnCancel{})
		Await[*events.TurnDone](a)
		contains(t, s.Admin(200, "GET", "/v1/users/ann/jobs", nil), id)
		cancel(id)
		equal(t, Await(a, ended).Status, events.StatusCancelled)
		Receive(t, job.cancelled)
	}
	a.Say("limited {}")
	equal(t, Await(a, ended).Status, events.StatusUnknown)
}

func TestAfterARestartOnlyAJobWithACheckpointResumes(t *testing.T) {
	job := newProbe(backup)
	s := New(t, gateway.Config{}, obey, job.Tool)
	s.Dial("ann").Turn("backup {}\nbackup {}")
	saved, lost := Receive(t, job.started), Receive(t, job.started)
	equal(t, saved.Checkpoint(map[string]int{"done": 7}), nil)

	s.Restart()
	resumed := Receive(t, job.started) // with nobody connected
	equal(t, resumed.ID+string(resumed.Resumed), saved.ID+`{"done":7}`)
	Await[*events.TurnDone](s.Dial("ann"))
	contains(t, s.Chat.Request(2).Last().Text(), lost.ID, `"status":"unknown"`)
	equal(t, job.runs.Load(), 3)
}

func TestAJobOutsideReportsWithItsOwnToken(t *testing.T) {
	hand := newProbe(tool.Descriptor{Name: "hand_over", AutoApprove: true})
	s := New(t, gateway.Config{}, obey, hand.Tool)
	const user = "../ann é"
	a := s.Dial(user)
	start := func() func(body string) int {
		a.Say("hand_over {}")
		url, token := Receive(t, hand.started).Callback()
		equal(t, s.Request(token, "POST", strings.TrimPrefix(url, s.URL)+"x", `{"result":1}`).Status, 403)
		equal(t, s.Request(token, "GET", "/v1/me/sessions", nil).Status, 401)
		return func(body string) int { return s.Request(token, "POST", strings.TrimPrefix(url, s.URL), body).Status }
	}

	report := start()
	equal(t, report(`{"progress":0.5}`), 204) // before the call has become a job
	hand.release <- tool.Result{Await: true}
	equal(t, string(Await[*events.JobUpdated](a).Progress), "0.5")
	Await[*events.TurnDone](a)
	s.Restart()
	a = s.Dial(user)
	equal(t, fmt.Sprint(report(`{}`), report(`{"result":{"n":1},"error":null}`), report(`{"result":{"n":2}}`)), "400 204 204")
	Await[*events.TurnDone](a)
	equal(t, strings.Count(a.Story(), "impulse:"), 1)

	report = start()
	equal(t, report(`{"error":"Out of stock."}`), 204)
	equal(t, events.PlainText(Await[*events.CallDone](a).Content), "Out of stock.")
	Await[*events.TurnDone](a)
	Receive(t, hand.cancelled)

	report = start()
	hand.release <- tool.Result{Await: true}
	a.Send(&events.JobCancel{Job: Await[*events.JobUpdated](a).Job})
	Await(a, ended)
	equal(t, fmt.Sprint(report(`{"progress":1}`), report(`{"result":1}`)), "409 409")
}

func TestAScheduleRunsItsToolAndSpeaksOnlyWithAResult(t *testing.T) {
	t.Parallel()
	var runs atomic.Int32
	check := tool.Dynamic(tool.Descriptor{Name: "check", RequiredScope: "schedule"}, func(context.Context, *tool.Call) (tool.Result, error) {
		if runs.Add(1) == 2 {
			return tool.Text("It will rain."), nil
		}
		return tool.Result{}, nil
	})
	s := New(t, gateway.Config{}, nil, check)
	schedule := background.Schedule{ID: "rain", Every: when.Duration(time.Second), Tool: "check"}
	equal(t, s.Gateway().User("", "ann").Schedule(t.Context(), schedule), nil)
	schedule.Tool = "missing"
	contains(t, s.Gateway().User("", "ann").Schedule(t.Context(), schedule).Error(), "missing")
	s.Restart()
	a := s.Dial("ann")
	Await[*events.TurnDone](a)
	contains(t, s.Chat.Request(0).Last().Text(), "It will rain.")
	a.Send(&events.JobCancel{Job: "rain"})
	Await(a, func(j *events.JobUpdated) bool { return j.Job == "rain" && ended(j) })
}

func TestARequestStaysWithinTheTokenBudgetAndNothingStoredIsTrimmed(t *testing.T) {
	const budget = 600
	s := New(t, gateway.Config{TokenBudget: budget, Instructions: strings.Repeat("Be kind. ", 50)}, obey, constant("read", tool.Text(strings.Repeat("page ", 2000))))
	a := s.Dial("ann")
	for i := range 12 {
		equal(t, a.Turn(map[bool]string{true: "read {}", false: strings.Repeat("word ", 80)}[i%3 == 0]).Status, events.StatusCompleted)
	}
	for _, r := range s.Chat.Requests() {
		characters := 0
		for _, m := range r.Messages {
			characters += len(m.Text())
		}
		equal(t, characters <= 4*budget, true)
	}
	equal(t, strings.Count(s.Admin(200, "GET", "/v1/users/ann/sessions/default", nil), "page "), 4*2000)

	s.Config.TokenBudget = 50
	s.Restart()
	contains(t, s.Dial("ann").Turn("Hi").Error.Message, "raise token_budget")
}
