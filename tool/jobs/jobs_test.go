package jobs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/session/model/demo"
	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/jobs"
	"github.com/unirealtime/unirealtime/tool/timers"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func ExampleTools() {
	registry, _ := tool.NewRegistry(jobs.Tools()...) // for gateway.Config.Tools
	fmt.Println(registry.Has("cancel_job"))
	// Output: true
}

func TestTheModelListsAndCancelsOnlyItsUsersJobs(t *testing.T) {
	s := New(t, gateway.Config{Model: demo.New()}, nil, slices.Concat(jobs.Tools(), timers.Tools(), demo.Tools())...)
	ann, bo := s.Dial("ann"), s.Dial("bo")
	expect := func(d *Socket, said, want string) string {
		t.Helper()
		d.Turn(said)
		messages, calls := All[*events.MessageAdded](d), All[*events.CallDone](d)
		if got := messages[len(messages)-1].Text; !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", said, got, want)
		}
		return calls[len(calls)-1].Call
	}
	expect(ann, "tea timer for an hour", "is set")
	expect(ann, "cancel the job", `no such job is running. There are: "tea"`)
	first := expect(ann, `call run_backup {"duration":"1h"}`, "started")
	expect(ann, `call run_backup {"duration":"1h"}`, "started")
	expect(ann, "list my jobs", "tea, Backup (0%) and Backup (0%)")
	expect(ann, "stop the backup", first)
	expect(bo, `call cancel_job {"job":"`+first+`"}`, "no job is running")
	expect(ann, `call cancel_job {"job":"`+first+`"}`, `I cancelled "Backup"`)
	expect(ann, `call cancel_job {"job":" BACK up"}`, `I cancelled "Backup"`)
	expect(ann, "what is running?", "Running now: tea.")
}
