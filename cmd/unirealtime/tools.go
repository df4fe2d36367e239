package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/unirealtime/unirealtime/gateway"
	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/webhook"
)

type toolsCommand struct {
	JSON   bool          `name:"json" help:"Print the descriptors as JSON."`
	Schema *tool.Dialect `enum:"2020-12,draft-07,openai-strict" placeholder:"DIALECT" help:"Print JSON, with the schemas as 2020-12, draft-07 or openai-strict."`
	Closed bool          `help:"Print JSON, with schemas that forbid other properties."`
}

// listingSecret stands in where no webhook is sent, so that a listing creates no data folder.
func listingSecret() (string, error) { return "this key signs nothing.", nil }

func (c *toolsCommand) Run(registry *tool.Registry, sources *toolSources) error {
	servers, err := sources.connect(context.Background(), registry, slog.Default())
	if err != nil {
		return err
	}
	defer servers.Close()
	list := registry.List()
	if c.Schema != nil || c.Closed {
		format := tool.SchemaFormat{Dialect: *cmp.Or(c.Schema, new(tool.Draft2020)), Closed: c.Closed}
		for i, d := range list {
			var err error
			if list[i].Parameters, err = d.Schema(format); err != nil {
				return err
			}
		}
	}
	if c.JSON || c.Schema != nil || c.Closed {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(map[string]any{"tools": list})
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSCOPE\tAPPROVAL\tDESCRIPTION")
	for _, d := range list {
		approval := "user"
		if d.AutoApprove {
			approval = "auto"
		} else if d.BackendApproves {
			approval = "backend"
		}
		if t, _ := registry.Get(d.Name); t.Approve != nil {
			approval = "policy, then " + approval
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", d.Name, d.Scope, approval, printable(strings.Join(strings.Fields(d.Description), " ")))
	}
	return table.Flush()
}

type webhookSecretCommand struct {
	dataFlag
}

func (c *webhookSecretCommand) Run() error {
	defer c.noteIfGenerated("webhook-secret")()
	secret, err := c.webhookSecret()
	if err != nil {
		return err
	}
	sender, err := webhook.NewSender(secret)
	if err != nil {
		return err
	}
	_, err = fmt.Println(sender.Secret())
	return err
}

func (d *dataFlag) webhookSecret() (string, error) {
	return gateway.LoadWebhookSecret(gateway.Config{Data: d.folder()})
}
