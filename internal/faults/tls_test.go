//go:build linux

package faults_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/internal/binarytest"
)

// selfSigned writes a certificate for the loopback that is its own authority.
func selfSigned(t *testing.T, name string) (certFile, keyFile string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), name+".pem")
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	return write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))),
		write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

func TestNodesReachNATSByTLSWithACertificateOfTheirOwn(t *testing.T) {
	t.Parallel()
	serverCert, serverKey := selfSigned(t, "nats")
	nodeCert, nodeKey := selfSigned(t, "node")
	otherCert, otherKey := selfSigned(t, "other")
	flags := []string{"--nats-ca", serverCert, "--nats-cert", nodeCert, "--nats-key", nodeKey}
	c := newCluster(t, []string{"--tlsverify", "--tlscert", serverCert, "--tlskey", serverKey, "--tlscacert", nodeCert}, flags...)
	c.nodes[0].hold("ann")
	relayed := must(balancer(c.nodes[1:]).dial(t.Context(), "ann", "phone"))
	defer relayed.Close()
	say(t, relayed, "hello")
	c.nats.Stop(syscall.SIGKILL)
	c.point(c.nats, "")
	c.start(c.nats)
	say(t, relayed, "hello again")

	for mistake, wrong := range map[string][]string{
		"no certificate":      {"--nats-ca", serverCert},
		"another certificate": {"--nats-ca", serverCert, "--nats-cert", otherCert, "--nats-key", otherKey},
		"another authority":   {"--nats-ca", otherCert, "--nats-cert", nodeCert, "--nats-key", nodeKey},
	} {
		sound := c.nodes[0].command
		p := binarytest.Command{Args: slices.Concat(wrong, sound.Args[len(flags):]), Env: sound.Env}.Start(t)
		if said := p.Await(&p.Stderr, `connecting to NATS.*|msg=listening`)[0]; !strings.Contains(said, "certificates") || p.Wait() == 0 {
			t.Errorf("with %s, a node should end and say why, but it said: %s", mistake, said)
		}
	}
}
