package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

type tlsFlags struct {
	TLSCert string `name:"tls-cert" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain. It is read again when it changes."`
	TLSKey  string `name:"tls-key" placeholder:"FILE" help:"The certificate's PEM private key."`
}

// listenFront opens --listen, with TLS if there is a certificate, and returns the URL that reaches it.
func (f tlsFlags) listenFront(ctx context.Context, address string, log *slog.Logger) (net.Listener, string, error) {
	if (f.TLSCert == "") != (f.TLSKey == "") {
		return nil, "", errors.New("give both --tls-cert and --tls-key, or neither")
	}
	pair := &keyPair{files: f, log: log}
	if f.TLSCert != "" {
		if err := pair.load(); err != nil {
			return nil, "", err
		}
	}
	listener, err := listen(ctx, "--listen", address)
	if err != nil {
		return nil, "", err
	}
	if f.TLSCert == "" {
		return listener, localURL(listener.Addr().String()), nil
	}
	// A WebSocket takes over its connection, which HTTP/2 does not allow.
	config := &tls.Config{GetCertificate: pair.get, NextProtos: []string{"http/1.1"}, MinVersion: tls.VersionTLS12}
	return tls.NewListener(listener, config), secureURL(listener.Addr().String(), pair.current.Leaf), nil
}

// secureURL names a listener as its certificate does, since a browser accepts no other name.
func secureURL(address string, leaf *x509.Certificate) string {
	host, port, _ := net.SplitHostPort(localAddress(address))
	if leaf.VerifyHostname(host) != nil {
		for _, name := range certifiedNames(leaf) {
			if !strings.HasPrefix(name, "*") {
				return "https://" + net.JoinHostPort(name, port)
			}
		}
	}
	return "https://" + net.JoinHostPort(host, port)
}

func certifiedNames(leaf *x509.Certificate) (names []string) {
	names = append(names, leaf.DNSNames...)
	for _, ip := range leaf.IPAddresses {
		names = append(names, ip.String())
	}
	return names
}

// A keyPair is the last good certificate in its files.
type keyPair struct {
	files tlsFlags
	log   *slog.Logger

	mu        sync.Mutex
	current   *tls.Certificate
	cert, key []byte // what current was made from
	warned    string
}

// get looks at the files for each handshake, which costs far more than reading them. Unlike
// a watch or a time stamp, their contents show a renewal however it was put in place.
func (p *keyPair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.load(); err == nil {
		p.warned = ""
	} else if err.Error() != p.warned {
		p.warned = err.Error()
		p.log.Warn("keeping the last good certificate", "error", err)
	}
	return p.current, nil
}

func (p *keyPair) load() error {
	cert, err := readPEM("--tls-cert", p.files.TLSCert)
	if err != nil {
		return err
	}
	key, err := readPEM("--tls-key", p.files.TLSKey)
	if err != nil {
		return err
	}
	if p.current != nil && bytes.Equal(cert, p.cert) && bytes.Equal(key, p.key) {
		return nil
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key must be a PEM certificate and its own key, with no passphrase: %w", err)
	}
	p.current, p.cert, p.key = &pair, cert, key
	if until := pair.Leaf.NotAfter; time.Now().After(until) {
		p.log.Warn("the certificate has expired, so devices will refuse it: renew it", "expired", until)
	} else {
		p.log.Info("certificate loaded", "names", certifiedNames(pair.Leaf), "expires", until)
	}
	return nil
}

func readPEM(flag, path string) ([]byte, error) {
	data, err := os.ReadFile(expandHome(path))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", flag, err)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), nil
}

// expandHome expands "~/" as --data does.
func expandHome(path string) string { return dataFlag{Data: path}.folder() }

// trusting returns a transport that trusts the certificates in a file besides the system's. If local, it
// reaches the gateway by the address that it listens on, and so expects the certificate's own name there.
func trusting(path string, local bool) (*http.Transport, error) {
	data, err := readPEM("--tls-cert", path)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	var names []string
	found := false
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil {
			roots.AddCert(cert)
			names, found = append(names, certifiedNames(cert)...), true
		}
	}
	if !found {
		return nil, fmt.Errorf("--tls-cert %s holds no PEM certificate", path)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	if local && len(names) > 0 {
		transport.TLSClientConfig.ServerName = strings.Replace(names[0], "*", "gateway", 1)
	}
	return transport, nil
}
