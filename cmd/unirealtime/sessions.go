package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session"
)

const (
	followEvery = 500 * time.Millisecond
	followBack  = 20 // facts
)

type sessionsCommand struct {
	List   listSessionsCommand  `cmd:"" default:"withargs" help:"List a running gateway's live sessions. This is the default."`
	Follow followSessionCommand `cmd:"" help:"Print a session's latest facts, and each new one."`
	Cancel cancelTurnCommand    `cmd:"" help:"Stop the turn under way in a session."`
}

type listSessionsCommand struct {
	JSON bool `help:"Print a JSON array."`
	adminFlags
}

func (c *listSessionsCommand) Run() error {
	var answer struct{ Sessions json.RawMessage }
	if _, err := c.request(http.MethodGet, "/sessions", nil, &answer); err != nil {
		return err
	}
	var list []session.Live
	if json.Unmarshal(answer.Sessions, &list) != nil {
		return errNoGateway
	}
	if c.JSON {
		return printJSONLine(answer.Sessions)
	}
	if len(list) == 0 {
		_, err := fmt.Println("No session has a device attached or a turn under way. --workspace looks in another workspace.")
		return err
	}
	return printLive(list)
}

// printLive gives each field of the API's answer a column of the same name, unless it is empty or 0 in every row.
func printLive(list []session.Live) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	rows := make([][]string, 1+len(list))
	for _, field := range reflect.VisibleFields(reflect.TypeFor[session.Live]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		value := func(live session.Live) reflect.Value { return reflect.ValueOf(live).FieldByIndex(field.Index) }
		if name == "" || !slices.ContainsFunc(list, func(live session.Live) bool { return !value(live).IsZero() }) {
			continue
		}
		rows[0] = append(rows[0], strings.ToUpper(name))
		for i, live := range list {
			rows[i+1] = append(rows[i+1], cell(value(live).Interface()))
		}
	}
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t")) // Flush reports it
	}
	return table.Flush()
}

func cell(value any) string {
	if number, ok := value.(float64); ok {
		return fmt.Sprintf("%.1f", number)
	}
	return cmp.Or(oneLine(fmt.Sprint(value)), "-")
}

// oneLine keeps text from passing for another row or column.
func oneLine(text string) string { return strings.Join(strings.Fields(printable(text)), " ") }

// printJSONLine escapes what JSON lets stand and a terminal would obey, so the value is unchanged.
func printJSONLine(value json.RawMessage) error {
	compact, err := events.JSON(value)
	if err != nil {
		return err
	}
	var out strings.Builder
	for _, r := range string(compact) {
		if printable(string(r)) == string(r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	_, err = fmt.Println(out.String())
	return err
}

// sessionFlags name one session of a running gateway.
type sessionFlags struct {
	Session string `arg:"" optional:"" default:"default" help:"The session's name."`
	User    string `default:"${user}" help:"Whose session it is."`
	adminFlags
}

func (s *sessionFlags) route() string {
	return userRoute(s.User, "/sessions/"+url.PathEscape(s.Session))
}

// head returns the seq of the session's last fact, which is 0 if there is no such session.
func (s *sessionFlags) head() (int64, error) {
	var answer struct{ Sessions []session.Summary }
	_, err := s.request(http.MethodGet, userRoute(s.User, "/sessions"), nil, &answer)
	if i := slices.IndexFunc(answer.Sessions, func(h session.Summary) bool { return h.Session == s.Session }); i >= 0 {
		return answer.Sessions[i].Seq, err
	}
	return 0, err
}

type cancelTurnCommand struct{ sessionFlags }

func (c *cancelTurnCommand) Run() error {
	if head, err := c.head(); err != nil {
		return err
	} else if head == 0 {
		return fmt.Errorf(`user %q has no session %q: "unirealtime sessions" lists the live ones`, c.User, c.Session)
	}
	_, err := c.call(http.MethodPost, c.route()+"/cancel", nil)
	return err
}

type followSessionCommand struct {
	After *int64 `placeholder:"SEQ" help:"Start after this fact. 0 is the whole session, and the default is its last 20 facts."`
	JSON  bool   `help:"Print each fact as a line of JSON."`
	sessionFlags
}

func (c *followSessionCommand) Run() error {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	head, err := c.head()
	if err != nil {
		return err
	}
	if head == 0 {
		fmt.Fprintf(os.Stderr, "unirealtime: user %q has no session %q yet; waiting for it\n", c.User, c.Session)
	}
	c.After = cmp.Or(c.After, new(max(head-followBack, 0)))
	failed := make(chan error, 1)
	go func() { // apart, so that Ctrl-C does not wait for a request
		err := c.poll()
		for ; err == nil; err = c.poll() {
			time.Sleep(followEvery)
		}
		failed <- fmt.Errorf("%w\nTo go on from here, add --after %d", err, *c.After)
	}()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	return err
}

// poll prints the facts past After, and moves it on.
func (c *followSessionCommand) poll() error {
	var answer struct{ Facts []json.RawMessage }
	status, err := c.request(http.MethodGet, fmt.Sprintf("%s?after=%d", c.route(), *c.After), nil, &answer)
	if status == http.StatusNotFound { // it has not begun, or was erased and will count from 1
		*c.After = 0
		return nil
	} else if err != nil {
		return err
	}
	for _, raw := range answer.Facts {
		var fact struct {
			events.Stamp
			Type string
		}
		if err := json.Unmarshal(raw, &fact); err != nil {
			return err
		}
		if c.JSON {
			err = printJSONLine(raw)
		} else {
			_, err = fmt.Printf("%5d  %s  %-15s  %s\n", fact.Seq, fact.Time.Local().Format("15:04:05.000"), oneLine(fact.Type), oneLine(describeFact(raw)))
		}
		if err != nil {
			return err
		}
		*c.After = fact.Seq
	}
	return nil
}

// describeFact says nothing of a type that this version does not know.
func describeFact(raw []byte) string {
	fact, _ := events.Unmarshal(raw)
	switch f := fact.(type) {
	case *events.MessageAdded:
		return string(f.Role) + ": " + f.Text
	case *events.MessageUpdated:
		return string(f.Role) + ": " + f.Text
	case *events.TurnStarted:
		return f.Turn
	case *events.TurnResumed:
		return f.Turn
	case *events.TurnDone:
		return join(" ", f.Turn, string(f.Status), cmp.Or(f.Error, &events.Failure{}).Message)
	case *events.CallRequested:
		return fmt.Sprintf("%s %s %.300s", f.Call, f.Tool, f.Arguments)
	case *events.CallStarted:
		return f.Call + " approved by " + f.ApprovedBy
	case *events.CallDone:
		return fmt.Sprintf("%s %s %.300s", f.Call, f.Status, events.PlainText(f.Content))
	}
	return ""
}
