package main

import (
	"errors"
	"time"

	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/gateway"
	"github.com/unirealtime/unirealtime/gateway/config"
	"github.com/unirealtime/unirealtime/session"
)

// tenantSettings are the part of serve that concerns many nodes and many tenants.
type tenantSettings struct {
	NATS            []string      `name:"nats" placeholder:"URL" help:"NATS servers, to run as one of several nodes. It needs --database and UNIREALTIME_SECRET."`
	NATSCredentials string        `name:"nats-credentials" placeholder:"FILE" help:"A .creds file for NATS."`
	NATSCA          string        `name:"nats-ca" placeholder:"FILE" help:"The authority that signed the NATS servers' certificates."`
	NATSCert        string        `name:"nats-cert" placeholder:"FILE" help:"This node's certificate, if NATS asks for one."`
	NATSKey         string        `name:"nats-key" placeholder:"FILE" help:"The key of that certificate."`
	Retention       when.Duration `placeholder:"DURATION" help:"Erase a session that has gone unused for so long. By default nothing is deleted."`

	jwks   gateway.JWKS
	quotas session.Quotas
}

func (t *tenantSettings) readTenants(file *config.File) error {
	return errors.Join(file.Take("jwks", &t.jwks), file.Take("quotas", &t.quotas))
}

func (t *tenantSettings) addTenants(cfg *gateway.Config) {
	cfg.NATS = gateway.NATS{URLs: t.NATS, Credentials: t.NATSCredentials, CA: t.NATSCA, Cert: t.NATSCert, Key: t.NATSKey}
	cfg.JWKS, cfg.Quotas, cfg.Retention = t.jwks, t.quotas, time.Duration(t.Retention)
}
