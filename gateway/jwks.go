package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"

	"github.com/unirealtime/unirealtime/internal/claim"
)

// JWKS lets an identity provider's tokens in, beside those signed with the gateway's secret.
// A claim is named as it is spelt, or by a path with dots, such as "realm_access.roles".
type JWKS struct {
	URL      string `yaml:"url"`
	Issuer   string `yaml:"issuer"`
	Audience string `yaml:"audience"`
	// UserClaim defaults to "sub". Without WorkspaceClaim all users are in the default workspace. A token that lacks either is refused.
	UserClaim      string `yaml:"user_claim"`
	WorkspaceClaim string `yaml:"workspace_claim"`
	// ScopeClaim holds a list, or words separated by spaces. It defaults to "scope".
	ScopeClaim string `yaml:"scope_claim"`
	// AdminScope is the scope that opens the HTTP API. By default none does, not even one named "admin".
	AdminScope string `yaml:"admin_scope"`
}

// A provider checks the tokens of one identity provider.
type provider struct {
	JWKS
	keys   keyfunc.Keyfunc
	parser *jwt.Parser
	stop   context.CancelFunc
}

func newProvider(cfg JWKS, log *slog.Logger) (*provider, error) {
	address, err := url.Parse(cfg.URL)
	switch {
	case cfg == JWKS{}:
		return nil, nil
	case cfg.URL == "" || cfg.Issuer == "" || cfg.Audience == "":
		return nil, errors.New("jwks needs url, issuer and audience: without the last two, tokens made for other services would be taken")
	case err != nil || address.Scheme != "https" && (address.Scheme != "http" || !private(address.Hostname())):
		return nil, errors.New("the jwks url must begin with https://, or with http:// for a host on a private network")
	}
	ctx, stop := context.WithCancel(context.Background())
	keys, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{cfg.URL}, keyfunc.Override{
		HTTPTimeout: 5 * time.Second, RefreshInterval: 5 * time.Minute,
		// A token with a new key id has the keys fetched at once, but forged ones cannot keep that up.
		RefreshUnknownKID: rate.NewLimiter(rate.Every(5*time.Second), 3), RateLimitWaitMax: 4 * time.Second,
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(_ context.Context, err error) {
				log.Warn("the identity provider's keys cannot be fetched", "error", err)
			}
		},
	})
	if err != nil {
		stop()
		return nil, fmt.Errorf("jwks: %w", err)
	}
	return &provider{JWKS: cfg, keys: keys, stop: stop, parser: jwt.NewParser(
		jwt.WithValidMethods([]string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}),
		jwt.WithExpirationRequired(), jwt.WithIssuer(cfg.Issuer), jwt.WithAudience(cfg.Audience),
	)}, nil
}

// private says whether a host is an address of a private network, or a name that only such a network resolves.
func private(host string) bool {
	if ip := net.ParseIP(host); ip != nil {
		return ip.IsLoopback() || ip.IsPrivate()
	}
	return !strings.Contains(host, ".") || slices.ContainsFunc([]string{".local", ".internal", ".svc", ".localhost"}, func(end string) bool { return strings.HasSuffix(host, end) })
}

func (p *provider) close() {
	if p != nil {
		p.stop()
	}
}

// identify reads who a token of the provider's is for.
func (p *provider) identify(id *identity) (err error) {
	mapped := func(name string) string {
		value := claim.Get(id.Claims, name)
		if value.Type != gjson.String && value.Type != gjson.Number || value.String() == "" {
			err = fmt.Errorf("it lacks the claim %q", name)
		}
		return value.String()
	}
	id.User, id.Workspace = mapped(cmp.Or(p.UserClaim, "sub")), DefaultWorkspace
	if p.WorkspaceClaim != "" {
		id.Workspace = mapped(p.WorkspaceClaim)
	}
	scopes := words(claim.Get(id.Claims, cmp.Or(p.ScopeClaim, "scope")))
	admin := slices.Contains(scopes, p.AdminScope)
	if id.Scopes = slices.DeleteFunc(scopes, func(s string) bool { return s == "admin" }); admin {
		id.Scopes = append(id.Scopes, "admin")
	}
	return err
}
