// Package todo holds the built-in to-do list, which is kept with the session and shown as a card.
package todo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
)

// Config says how the list is shown.
type Config struct {
	// Title heads the card. The default is "To do".
	Title string `yaml:"title"`
}

const (
	key      = "todo"
	maxTitle = 200 // bytes

	html = `<h2>{{ title }} <small>{{ done }} of {{ total }} done</small></h2>
<ul>{% for task in tasks %}<li class="{{ task.status }}"><span role="img" aria-label="{{ task.label }}">{{ task.mark }}</span> <span>{{ task.text }}</span></li>{% endfor %}</ul>`
	css = `h2 { margin: 0 0 .5em; font-size: 1.1em }
small { font-weight: normal }
ul { margin: 0; padding: 0; list-style: none }
li { display: flex; gap: .5em; padding: .15em 0; overflow-wrap: anywhere }
.in_progress { font-weight: bold }
.done span + span { text-decoration: line-through }`
)

// statuses has each one's mark on the card, and its box in plain text.
var statuses = map[string]struct{ mark, box string }{
	"pending": {"○", "[ ]"}, "in_progress": {"◐", "[~]"}, "done": {"✓", "[x]"},
}

type list struct {
	Items []item `json:"items" jsonschema:"maxItems=50" jsonschema_description:"The whole list, in order. An empty one clears it."`
}

type item struct {
	Text   string `json:"text" jsonschema:"minLength=1,maxLength=200"`
	Status string `json:"status,omitempty" jsonschema:"enum=pending,enum=in_progress,enum=done,default=pending"`
}

// Tools returns write_todos and read_todos.
func Tools(c Config) ([]*tool.Tool, error) {
	if c.Title = cmp.Or(strings.TrimSpace(c.Title), "To do"); len(c.Title) > maxTitle {
		return nil, fmt.Errorf("todo: the title is over %d bytes; shorten it", maxTitle)
	}
	return []*tool.Tool{
		tool.New(tool.Descriptor{
			Name: "write_todos", Title: "Update the to-do list", AutoApprove: true, Repeatable: true,
			Description: "Replace this conversation's to-do list, which the user sees as a card. Send every item each time, with its status.",
		}, c.write),
		tool.New(tool.Descriptor{
			Name: "read_todos", Title: "Read the to-do list", Description: "Read this conversation's to-do list.",
			Scope: tool.Read, AutoApprove: true, ConcurrencySafe: true, RollbackSafe: true, Repeatable: true,
		}, read),
	}, nil
}

func read(_ context.Context, call *tool.Call, _ struct{}) (list, error) {
	l := list{Items: []item{}}
	err := call.Recall(key, &l)
	return l, err
}

func (c Config) write(_ context.Context, call *tool.Call, l list) (tool.Result, error) {
	for i := range l.Items {
		if l.Items[i].Text = strings.Join(strings.Fields(l.Items[i].Text), " "); l.Items[i].Text == "" {
			return tool.Result{}, fmt.Errorf("item %d has no text", i+1)
		}
	}
	if err := call.Keep(key, l); err != nil {
		return tool.Result{}, err
	}
	// A card's id is unique for the user, whose sessions each have a list.
	id := fmt.Sprintf("todo-%.12x", sha256.Sum256([]byte(call.Session)))
	if len(l.Items) == 0 {
		err := call.DismissCard(id)
		if refusal, ok := errors.AsType[*events.Error](err); ok && refusal.Code == events.CodeNotFound {
			err = nil
		}
		return tool.Text("The list is empty."), err
	}
	card := c.card(id, l.Items)
	if _, err := call.PushCard(card); err != nil {
		return tool.Result{}, fmt.Errorf("the list is saved, but cannot be shown: %w", err)
	}
	return tool.Text(card.Fallback), nil
}

func (c Config) card(id string, items []item) events.Card {
	var tasks []map[string]string
	var lines strings.Builder
	done := 0
	for _, it := range items {
		if it.Status == "done" {
			done++
		}
		look := statuses[it.Status]
		tasks = append(tasks, map[string]string{"text": it.Text, "status": it.Status, "mark": look.mark, "label": strings.ReplaceAll(it.Status, "_", " ")})
		fmt.Fprintf(&lines, "\n%s %s", look.box, it.Text)
	}
	values, _ := events.JSON(map[string]any{"title": c.Title, "done": done, "total": len(items), "tasks": tasks})
	return events.Card{
		ID: id, HTML: html, CSS: css, HTMLValues: values,
		Fallback: fmt.Sprintf("%s: %d of %d done%s", c.Title, done, len(items), &lines),
	}
}
