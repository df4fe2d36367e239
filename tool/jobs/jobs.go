// Package jobs holds the built-in tools by which the model lists and cancels the user's background jobs.
package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
)

// Tools returns list_jobs and cancel_job, to be registered.
func Tools() []*tool.Tool {
	return []*tool.Tool{
		tool.New(tool.Descriptor{
			Name: "list_jobs", Title: "List jobs", AutoApprove: true, Scope: tool.Read, ConcurrencySafe: true, Repeatable: true,
			Description: "List the user's background jobs, with their progress.",
		}, list),
		tool.New(tool.Descriptor{
			Name: "cancel_job", Title: "Cancel a job", AutoApprove: true,
			Description: "Stop a background job. What it has already done is not undone.",
		}, cancel),
	}
}

type view struct {
	Job      string          `json:"job"`
	Title    string          `json:"title"`
	Tool     string          `json:"tool,omitempty"`
	Progress json.RawMessage `json:"progress,omitempty"`
	Due      time.Time       `json:"due,omitzero"`
}

func list(_ context.Context, call *tool.Call, _ struct{}) (any, error) {
	jobs, err := call.Jobs()
	views := make([]view, len(jobs))
	for i, j := range jobs {
		views[i] = view{j.Job, j.Title, j.Tool, j.Progress, j.DueAt.Truncate(time.Second).In(call.Location())}
	}
	return map[string]any{"jobs": views}, err
}

type cancelArgs struct {
	Job string `json:"job,omitempty" jsonschema:"maxLength=500" jsonschema_description:"Its id, title or tool. Leave it out if only one is at work."`
}

func cancel(_ context.Context, call *tool.Call, args cancelArgs) (any, error) {
	jobs, err := call.Jobs()
	if err != nil {
		return nil, err
	}
	job, err := find(jobs, args.Job)
	if err != nil {
		return nil, err
	}
	return map[string]any{"job": job.Job, "title": job.Title, "status": events.StatusCancelled}, call.CancelJob(job.Job)
}

// find takes an id, or else a title or tool. No name means the only job at work, and never a timer or a schedule.
func find(jobs []events.JobUpdated, name string) (none events.JobUpdated, err error) {
	key := func(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), "")) }
	if i := slices.IndexFunc(jobs, func(j events.JobUpdated) bool { return j.Job == strings.TrimSpace(name) }); i >= 0 {
		return jobs[i], nil
	}
	want := key(name)
	found := slices.DeleteFunc(slices.Clone(jobs), func(j events.JobUpdated) bool {
		if want == "" {
			return !j.DueAt.IsZero()
		}
		return key(j.Title) != want && key(j.Tool) != want
	})
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return none, fmt.Errorf("it is not clear which is meant: %s", candidates(found))
	case len(jobs) == 0:
		return none, errors.New("no job is running")
	}
	return none, fmt.Errorf("no such job is running. There are: %s", candidates(jobs))
}

func candidates(jobs []events.JobUpdated) string {
	said := make([]string, len(jobs))
	for i, j := range jobs {
		said[i] = fmt.Sprintf("%q (id %s)", j.Title, j.Job)
	}
	return strings.Join(said, ", ")
}
