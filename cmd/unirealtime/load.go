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

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/gateway"
	"github.com/unirealtime/unirealtime/gateway/client"
	"github.com/unirealtime/unirealtime/internal/load"
)

const (
	maxLoadUsers    = 1000
	maxLoadDuration = time.Hour
	loadWorkspace   = "load" // so that no real user sees it
	giveSecret      = "Give the --data folder or UNIREALTIME_SECRET that the gateway runs with"
)

type loadCommand struct {
	Users    int           `default:"10" help:"How many users talk at once, up to 1000."`
	Duration when.Duration `default:"1m" help:"How long they begin new things, up to an hour."`
	Pause    when.Duration `default:"500ms" help:"How long a user rests between two things."`
	Mine     bool          `env:"-" help:"The gateway at --url is on another machine, and is yours to load."`
	AnyModel bool          `env:"-" help:"Go on though the model is not the demo. It may cost money, and call your tools."`
	targetFlags
}

func (c *loadCommand) config() (load.Config, error) {
	cfg := load.Config{Users: c.Users, Duration: time.Duration(c.Duration), Pause: time.Duration(c.Pause), AnyModel: c.AnyModel}
	cfg.URL, _ = c.address()
	var err error
	if cfg.HTTPClient, err = c.httpClient(); err != nil {
		return cfg, err
	}
	u, err := url.Parse(cfg.URL)
	switch {
	case c.Token != "":
		return cfg, errors.New("load signs a token for each of its users: leave out --token and UNIREALTIME_TOKEN. " + giveSecret)
	case cfg.Users < 1 || cfg.Users > maxLoadUsers:
		return cfg, fmt.Errorf("--users must be from 1 to %d", maxLoadUsers)
	case cfg.Duration <= 0 || cfg.Duration > maxLoadDuration:
		return cfg, errors.New("--duration must be over 0, and at most an hour")
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return cfg, errors.New("--url must look like http://" + defaultListen)
	case strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback():
	case !c.Mine:
		return cfg, fmt.Errorf("%s is not a loopback address: add --mine if the gateway there is your own", u.Hostname())
	case c.URL != "" && os.Getenv("UNIREALTIME_SECRET") == "":
		return cfg, errors.New("a gateway on another machine needs its secret in UNIREALTIME_SECRET")
	}
	secret, err := c.secret()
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
	if closed, ok := errors.AsType[*client.CloseError](err); ok && closed.Code == events.CloseUnauthorized {
		return fmt.Errorf("%w\n%s", err, giveSecret)
	} else if errors.Is(err, load.ErrNotDemo) {
		return fmt.Errorf("%w: add --any-model to load it all the same", err)
	} else if err != nil && !ok && len(seen.Counts) == 0 {
		return unreachable(err)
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
