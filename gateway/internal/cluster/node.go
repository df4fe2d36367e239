// Package cluster makes a gateway one node of several.
//
// A node holds a lease in PostgreSQL, under which it may hold users. It reaches
// the other nodes over core NATS, through streams that look like network
// connections. NATS holds nothing durable: after any gap the streams are closed,
// and whoever used them tries again.
package cluster

import (
	"bytes"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/unirealtime/unirealtime/internal/store"
)

// Config says what a node connects to.
type Config struct {
	URLs    string // of NATS servers, separated by commas
	Options []nats.Option
	Store   *store.Store
	// Key is the same on all nodes, and proves to one that a request comes from another.
	Key    string
	Logger *slog.Logger
}

// Handlers are how a node tells its gateway of the others.
type Handlers struct {
	// Requests serves what other nodes send with [Node.Client].
	Requests http.Handler
	// Lapsed is called when the lease has run out, before a new one is taken.
	Lapsed func()
	// Announced is called with what another node gave to [Node.Announce].
	Announced func(string)
	// Seen is called with the number of nodes that hold a lease.
	Seen func(int)
}

// A Node is this gateway's place in the cluster.
type Node struct {
	// Client reaches another node, whose name is the URL's host.
	Client *http.Client

	cfg     Config
	nats    *nats.Conn
	links   *links
	server  *http.Server
	lease   atomic.Pointer[lease]
	others  atomic.Pointer[[]string]
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Join takes a lease and connects to NATS. A server that cannot be reached is tried for ever, but one that refuses the node is an error.
func Join(ctx context.Context, cfg Config) (*Node, error) {
	n := &Node{cfg: cfg, stop: func() {}}
	n.others.Store(&[]string{})
	if err := n.join(ctx); err != nil {
		return nil, err
	}
	var err error
	if n.nats, err = n.connect(); err != nil {
		return nil, errors.Join(err, cfg.Store.Leave(ctx, n.lease.Load().name))
	}
	n.links = newLinks(n.nats, "unirealtime."+cfg.Store.ID()+".node.", process(n.lease.Load().name))
	n.Client = &http.Client{Transport: signed{cfg.Key, &http.Transport{
		MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, DisableCompression: true,
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) { return n.links.dial(process(address)) },
	}}}
	return n, nil
}

// process is the part of a node's name that stays when it takes a new lease.
func process(node string) string {
	name, _, _ := strings.Cut(node, "-")
	return name
}

func (n *Node) connect() (*nats.Conn, error) {
	log := n.cfg.Logger
	options := append([]nats.Option{
		nats.Name("unirealtime"), nats.NoEcho(), nats.IgnoreAuthErrorAbort(), nats.NoCallbacksAfterClientClose(),
		nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.ReconnectJitter(250*time.Millisecond, 250*time.Millisecond),
		nats.ReconnectBufSize(-1), // what cannot be sent now must fail now
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(3 * time.Second),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("NATS is away, and other nodes' users with it", "error", err) }),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("NATS is back") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS reports an error", "error", err) }),
	}, n.cfg.Options...)
	conn, err := nats.Connect(n.cfg.URLs, options...)
	if unreachable(err) {
		log.Warn("NATS cannot be reached, and the node is unready until it can: start it, or correct --nats", "error", err)
		conn, err = nats.Connect(n.cfg.URLs, append(options, nats.RetryOnFailedConnect(true))...)
	}
	if _, quotes := errors.AsType[*url.Error](err); quotes { // it would show the password
		return nil, errors.New("a NATS URL is not valid: write nats://USER:PASSWORD@HOST:PORT, and percent-encode the password")
	} else if err != nil {
		return nil, fmt.Errorf("connecting to NATS: %w: check its URL, credentials and certificates", err)
	}
	return conn, nil
}

// unreachable tells an absent server from one that refuses the node. A refused
// certificate shows as the server's alert, or as a closed connection if that comes first.
func unreachable(err error) bool {
	if errors.Is(err, nats.ErrTLS) {
		return false
	}
	failure, ok := errors.AsType[*net.OpError](err)
	return errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF) || ok && failure.Op != "remote error"
}

// Serve has the node keep its lease and answer the others, until it leaves.
func (n *Node) Serve(h Handlers) error {
	if err := n.links.listen(); err != nil {
		return err
	}
	if _, err := n.nats.Subscribe(n.announcements(), func(m *nats.Msg) { h.Announced(string(m.Data)) }); err != nil {
		return err
	}
	_ = n.nats.FlushTimeout(time.Second) // so that it can be reached once this returns, if NATS is there
	n.server = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(n.cfg.Key)) != 1 {
			n.cfg.Logger.Error("another node has a different secret: give them all the same UNIREALTIME_SECRET")
			w.WriteHeader(http.StatusForbidden)
			return
		}
		h.Requests.ServeHTTP(w, r)
	})}
	var ctx context.Context
	ctx, n.stop = context.WithCancel(context.Background())
	n.running.Go(func() { _ = n.server.Serve(n.links) })
	n.running.Go(func() { n.links.watch(ctx) })
	n.running.Go(func() { n.keep(ctx, h) })
	return nil
}

// Resign gives the lease up, so that the other nodes take this one's users at once.
func (n *Node) Resign() {
	n.stop()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = n.cfg.Store.Leave(ctx, n.lease.Swap(&lease{}).name) // or it runs out by itself
}

// Close ends what is left after [Node.Resign].
func (n *Node) Close() {
	if n.server != nil {
		_ = n.server.Close()
	}
	n.links.closeAll()
	n.running.Wait()
	_ = n.nats.FlushTimeout(200 * time.Millisecond)
	n.nats.Close()
}

// Check says why the node is not ready, or nil.
func (n *Node) Check() error {
	switch {
	case n.Self() == "":
		return errors.New("the node has no lease: check PostgreSQL")
	case !n.nats.IsConnected():
		return errors.New("NATS cannot be reached")
	}
	return nil
}

func (n *Node) announcements() string { return "unirealtime." + n.cfg.Store.ID() + ".all" }

// Announce tells the other nodes something, at most once.
func (n *Node) Announce(what string) { _ = n.nats.Publish(n.announcements(), []byte(what)) }

// Ask posts a request to another node, and returns its answer.
func (n *Node) Ask(ctx context.Context, node string, request []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+node+"/ask", bytes.NewReader(request))
	if err != nil {
		return nil, err
	}
	resp, err := n.Client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New(resp.Status)
	}
	return io.ReadAll(resp.Body)
}

type signed struct {
	key string
	*http.Transport
}

func (s signed) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", s.key)
	return s.Transport.RoundTrip(r)
}
