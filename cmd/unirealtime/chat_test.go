package main

import (
	"context"
	"log/slog"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	bin "github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/tool"
)

func TestChatTakesPipedLinesOneAtATime(t *testing.T) {
	t.Parallel()
	g := bin.Serve(t, bin.Command{})
	got := output(t, bin.Command{Args: []string{"chat", "--url", g.URL, "--data", g.Data}, Stdin: "\ufeff5 minute tea timer\r\n\r\nthanks"})
	for _, want := range []string{"[call] set_timer", "[job] tea: running", "[card] tea", "\nYour tea timer is set for 5 minutes.\nYou're welcome.\n"} {
		if strings.Count(got, want) != 1 {
			t.Errorf("want %q once", want)
		}
	}
	if got := output(t, bin.Command{Args: []string{"chat", "--url", g.URL, "--token", g.Token, "thank", "you"}}); got != "You're welcome.\n" {
		t.Errorf("a second run printed %q", got)
	}
}

func TestChatDefusesControlSequences(t *testing.T) {
	t.Parallel()
	g := serveWith(t, standin.NewChat(t, standin.Turns(standin.Script{standin.Text("a\x1b", "[2Jb\a\u009b\r\n\u202e\tc")})))
	if got := output(t, bin.Command{Args: []string{"chat", "--url", g.Link, "hi"}}); got != "a�[2Jb��\n�\tc\n" {
		t.Errorf("printed %q", got)
	}
}

func TestCtrlCCancelsTheTurn(t *testing.T) {
	t.Parallel()
	chat := standin.NewChat(t, standin.Turns(standin.Script{standin.Text("Once upon"), standin.Hold()}))
	p := bin.Command{Args: []string{"chat", "--url", serveWith(t, chat).Link, "A story."}}.Start(t)
	p.Await(&p.Stdout, "Once upon")
	p.Signal(os.Interrupt)
	if code := p.Wait(); code != 1 || p.Stdout.String() != "Once upon\n[turn] cancelled\n" {
		t.Fatalf("exit code %d", code)
	}
	<-chat.Request(0).Cancelled()
}

func TestChatAnswersApprovals(t *testing.T) {
	t.Parallel()
	chat := standin.NewChat(t, func(r *standin.Request) standin.Script {
		if r.Last().Role == "tool" {
			return standin.Script{standin.Text("Settled.")}
		}
		return standin.Script{standin.Call("c1", "unlock", "{}")}
	})
	m, err := modelSettings{Model: "openai/test", BaseURL: chat.URL}.build(nil)
	if err != nil {
		t.Fatal(err)
	}
	var runs atomic.Int64
	tools, _ := tool.NewRegistry(tool.New(tool.Descriptor{Name: "unlock", Description: "Unlock the door."},
		func(context.Context, *tool.Call, struct{}) (string, error) { runs.Add(1); return "open", nil }))
	g, err := gateway.New(t.Context(), gateway.Config{Data: t.TempDir(), Model: m, Tools: tools, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(g)
	defer server.Close()
	defer func() { _ = g.Shutdown(t.Context()) }()
	token, _ := g.Token(gateway.Claims{User: "ann"})
	for stdin, want := range map[string]int64{"Y\n": 1, "no\n": 0, "": 0} {
		got := output(t, bin.Command{Args: []string{"chat", "--url", server.URL, "--token", token, "Let me in."}, Stdin: stdin})
		if ran := runs.Swap(0); ran != want || !strings.Contains(got, "y = allow") || !strings.HasSuffix(got, "Settled.\n") {
			t.Errorf("answering %q ran the tool %d times", stdin, ran)
		}
	}
}

func TestAnOptionIsChosenByItsNumber(t *testing.T) {
	asked := &events.ApprovalRequested{Options: []events.RememberOption{{ID: "always"}}}
	if got := readAnswer(asked, "1"); got.Decision != events.Allow || got.Remember != "always" {
		t.Errorf("got %+v", got)
	}
	for _, text := range []string{"", "0", "2", "yes, but wait"} {
		if got := readAnswer(asked, text); got != nil {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}

func TestAReconnectRepeatsNothingOnTheScreen(t *testing.T) {
	var out strings.Builder
	s, card := newScreen(&out), &events.CardShown{Card: "c", Title: "Tea"}
	for _, e := range []events.Event{
		card, &events.TextDelta{Message: "m", Text: "Mid-wo"}, &events.TextSnapshot{Message: "m", Text: "Mid-word"}, card,
		&events.MessageAdded{Message: "m", Role: events.RoleAssistant, Text: "Mid-word."},
	} {
		s.show(e)
	}
	if out.String() != "[card] Tea\nMid-word.\n" {
		t.Errorf("printed %q", out.String())
	}
}

func TestTheLocalSecretSignsOnlyForThisMachine(t *testing.T) {
	t.Setenv("UNIREALTIME_SECRET", "")
	c := chatCommand{targetFlags: targetFlags{URL: "https://gateway.invalid", dataFlag: dataFlag{t.TempDir()}}}
	if _, err := c.config(); err == nil || !strings.Contains(err.Error(), "needs --token") {
		t.Errorf("got %v", err)
	}
}

func TestOtherLinesWaitForTheEndOfAReply(t *testing.T) {
	for want, end := range map[string]events.Event{
		"Mid-word.\n[card] Tea\n":                  &events.MessageAdded{Message: "m", Role: events.RoleAssistant, Text: "Mid-word."},
		"Mid-word\n[turn] cancelled\n[card] Tea\n": &events.TurnDone{Status: events.StatusCancelled},
	} {
		var out strings.Builder
		s := newScreen(&out)
		for _, e := range []events.Event{
			&events.TextDelta{Message: "m", Text: "Mid-wo"}, &events.CardShown{Card: "c", Title: "Tea"}, &events.TextDelta{Message: "m", Text: "rd"}, end,
		} {
			s.show(e)
		}
		if out.String() != want {
			t.Errorf("printed %q", out.String())
		}
	}
}
