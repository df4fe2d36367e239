package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
)

type impulseCommand struct {
	Instruction  []string      `arg:"" optional:"" help:"What the assistant should do, in your own words."`
	User         string        `default:"${user}" help:"Whose assistant it is for."`
	JSON         string        `name:"json" help:"Data for the assistant, as JSON or @FILE. Outside text belongs here."`
	Type         string        `help:"A label, such as doorbell."`
	ID           string        `help:"A second impulse with the same id is ignored."`
	Delivery     string        `default:"when_idle" help:"when_idle, next_turn or interrupt."`
	Session      string        `help:"The session to speak in. The default is the one last used."`
	Device       string        `help:"The device to speak on."`
	DueAfter     when.Duration `placeholder:"DURATION" help:"Send a notification if it still waits then."`
	ExpiresAfter when.Duration `placeholder:"DURATION" help:"Drop it if it still waits then."`
	Withdraw     string        `placeholder:"ID" help:"Take back an impulse that still waits."`
	adminFlags
}

func (c *impulseCommand) Run() error {
	route := userRoute(c.User, "/impulses")
	if (c.Withdraw == "") == (len(c.Instruction) == 0) {
		return errors.New(`give either an instruction, as in: unirealtime impulse "Say that dinner is ready", or --withdraw ID`)
	}
	if c.Withdraw != "" {
		return c.remove(route, c.Withdraw)
	}
	data, err := readJSON(c.JSON)
	if err != nil {
		return fmt.Errorf("--json: %w", err)
	}
	return c.post(route, events.Impulse{
		ID: c.ID, Instruction: strings.Join(c.Instruction, " "), Type: c.Type, Data: data, Session: c.Session, Device: c.Device,
		Delivery: events.Delivery(strings.ReplaceAll(strings.ToLower(c.Delivery), "-", "_")), DueAfter: c.DueAfter, ExpiresAfter: c.ExpiresAfter,
	})
}
