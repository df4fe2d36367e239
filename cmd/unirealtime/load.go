package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/gateway"
	"github.com/unirealtime/unirealtime/gateway/client"
	"github.com/unirealtime/unirealtime/internal/load"
)

const (
	maxLoadUsers    = 1000
	maxLoadDuration = time.Hour
	loadWorkspace   = "load" // so that no real user sees it
)

type loadCommand struct {
	Users    int           `default:"10" help:"How many users talk at once, up to 1000."`
	Duration when.Duration `default:"1m" help:"How long they begin new things, up to an hour."`
	Pause    when.Duration `default:"500ms" help:"How long a user rests between two things."`
	URL      string        `help:"The gateway's address. The default follows --listen."`
	Mine     bool          `env:"-" help:"The gateway at --url is on another machine, and is yours to load."`
	AnyModel bool          `env:"-" help:"Go on though the model is not the demo. It may cost money, and call your tools."`
	Listen   string        `default:"${listen}" help:"Where the local gateway listens."`
	dataFlag
}

func (c *loadCommand) config() (load.Config, error) {
	cfg := load.Config{Users: c.Users, Duration: time.Duration(c.Duration), Pause: time.Duration(c.Pause), AnyModel: c.AnyModel}
	if cfg.URL, _, _ = strings.Cut(strings.TrimSpace(c.URL), "#"); cfg.URL == "" {
		cfg.URL = localURL(c.Listen)
	}
	cfg.URL = strings.TrimRight(cfg.URL, "/")
	u, err := url.Parse(cfg.URL)
	switch {
	case cfg.Users < 1 || cfg.Users > maxLoadUsers:
		return cfg, fmt.Errorf("--users must be from 1 to %d", maxLoadUsers)
	case cfg.Duration <= 0 || cfg.Duration > maxLoadDuration:
		return cfg, errors.New("--duration must be over 0, and at most an hour")
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return cfg, errors.New("--url must look like http://" + defaultListen)
	case !c.Mine && !strings.EqualFold(u.Hostname(), "localhost") && !net.ParseIP(u.Hostname()).IsLoopback():
		return cfg, fmt.Errorf("%s is not a loopback address: add --mine if the gateway there is your own", u.Hostname())
	}
	secret, err := gateway.LoadSecret(gateway.Config{Data: c.folder()})
	cfg.Token = func(user string, scopes ...string) (string, error) {
		return gateway.Sign(secret, gateway.Claims{User: user, Workspace: loadWorkspace, Scopes: scopes, TTL: 5 * time.Minute})
	}
	return cfg, err
}

func (c *loadCommand) Run() error {
	cfg, err := c.config()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	seen, err := load.Run(ctx, cfg)
	if len(seen.Counts) > 0 {
		err = errors.Join(err, printSeen(seen))
	}
	if _, closed := errors.AsType[*client.CloseError](err); closed {
		return fmt.Errorf("%w\nGive the --data folder or UNIREALTIME_SECRET that the gateway runs with", err)
	} else if errors.Is(err, load.ErrNotDemo) {
		return fmt.Errorf("%w: add --any-model to load it all the same", err)
	} else if _, down := errors.AsType[*net.OpError](err); down {
		return fmt.Errorf("%w\nStart a gateway with \"unirealtime serve\", or give its address with --url", err)
	}
	return err
}

func printSeen(seen load.Seen) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, what := range slices.Sorted(maps.Keys(seen.Counts)) {
		fmt.Fprintf(table, "%s\t%d\n", printable(what), seen.Counts[what])
	}
	if waits := slices.Sorted(slices.Values(seen.FirstText)); len(waits) > 0 {
		at := func(percent int) time.Duration { return waits[len(waits)*percent/100].Round(100 * time.Microsecond) }
		fmt.Fprintf(table, "first text\tmedian %s, 95%% within %s\n", at(50), at(95))
	}
	return table.Flush()
}
