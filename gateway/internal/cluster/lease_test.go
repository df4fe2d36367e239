package cluster

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestNobodyWaitsForANodeThatHasLostItsLease(t *testing.T) {
	s, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, NoLog: true})
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	defer s.Shutdown()
	conn, err := nats.Connect("", nats.InProcessServer(s))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	n := &Node{links: newLinks(conn, "node.", "self")}
	defer n.links.closeAll()
	n.others.Store(&[]string{"dead-1", "renamed-1", "leaving-1"})

	kept := map[string]bool{"dead": false, "renamed": true, "leaving": true, "new": true}
	for peer := range kept {
		if _, err := n.links.dial(peer); err != nil {
			t.Fatal(err)
		}
	}
	n.links.byPeer["leaving"].received = 1
	n.meet([]string{"self-1", "renamed-2"})
	for peer, want := range kept {
		if got := n.links.byPeer[peer] != nil; got != want {
			t.Errorf("the link to %s was kept: %t", peer, got)
		}
	}
}
