package shell_test

import (
	"context"
	"fmt"
	"os"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool/shell"
	"github.com/unirealtime/unirealtime/tool/tooltest"
)

func Example() {
	tools, err := shell.Tools(shell.Config{Users: []string{"u1"}, Dir: os.TempDir()})
	if err != nil {
		panic(err)
	}
	user := tooltest.User{Caller: events.Caller{User: "u1"}}
	out := user.Run(context.Background(), tools[0], `{"command": "echo hello"}`)
	fmt.Println(out.Verdict.Summary)
	fmt.Println(out.Text())
	// Output:
	// Run: echo hello
	// hello
	// [exit status 0]
}
