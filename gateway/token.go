package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session"
)

const (
	maxToken = 16 << 10
	// linkTTL is long, so that a tab that was signed in by a link survives restarts and weekends.
	linkTTL = 30 * 24 * time.Hour
)

// Claims are what a token says.
type Claims struct {
	User      string
	Workspace string   // [DefaultWorkspace] if empty
	Device    string   // binds the token to one device id
	Scopes    []string // "admin" opens the HTTP API; "devices" may add devices; "tools:read", "tools:write" and "tools:propose" restrict tools
	Agents    []string // if set, the only agents that the device may choose; the first is its default
	TTL       time.Duration
}

// Sign makes a token. It lasts for an hour unless c.TTL is set.
func Sign(secret []byte, c Claims) (string, error) {
	if err := checkNames(c.User, c.Workspace, c.Device); err != nil {
		return "", err
	}
	now := time.Now()
	claims := jwt.MapClaims{"sub": c.User, "iat": now.Unix(), "exp": now.Add(cmp.Or(c.TTL, time.Hour)).Unix()}
	for name, value := range map[string]string{"workspace": c.Workspace, "device": c.Device, "scope": strings.Join(c.Scopes, " ")} {
		if value != "" {
			claims[name] = value
		}
	}
	if c.Agents != nil {
		claims["agents"] = c.Agents
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(secret)
}

// Token signs claims with the gateway's secret.
func (g *Gateway) Token(c Claims) (string, error) { return Sign(g.secret, c) }

// Link returns a link that signs a user of the default workspace in to the web app, for 30 days.
func (g *Gateway) Link(user string) (string, error) {
	token, err := g.Token(Claims{User: user, Scopes: []string{pairScope}, TTL: linkTTL})
	return g.cfg.PublicURL + "/#token=" + token, err
}

func checkNames(user, workspace, device string) error {
	if user == "" || len(user) > events.MaxName {
		return fmt.Errorf(`the user ("sub") must be 1 to %d bytes`, events.MaxName)
	}
	return cmp.Or(events.CheckName("workspace", workspace), events.CheckName("device", device))
}

// An identity is a verified token.
type identity struct {
	events.Caller
	credential session.Credential
	agents     []string // nil if the token does not limit them
	expires    time.Time
}

// choose sets the agent that a device asked for, or its default.
func (id *identity) choose(agent string) error {
	if agent == "" && len(id.agents) > 0 {
		agent = id.agents[0]
	}
	if id.Agent = cmp.Or(agent, session.DefaultAgent); id.agents != nil && !slices.Contains(id.agents, id.Agent) {
		return events.Errorf(events.CodeUnauthorized, "the token does not allow the agent %.64q", id.Agent)
	}
	return nil
}

func (id *identity) admin() bool { return slices.Contains(id.Scopes, "admin") }

type tokenClaims struct {
	jwt.RegisteredClaims
	Workspace string            `json:"workspace"`
	Device    string            `json:"device"`
	Scope     jwt.ClaimStrings  `json:"scope"`
	Agents    *jwt.ClaimStrings `json:"agents"`
	Paired    bool              `json:"unirealtime_paired"`
}

var tokenParser = jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired(), jwt.WithJSONNumber())

func (g *Gateway) verify(token string) (*identity, error) {
	refuse := func(format string, args ...any) (*identity, error) {
		return nil, events.Errorf(events.CodeUnauthorized, format, args...)
	}
	if token = strings.TrimSpace(token); token == "" || len(token) > maxToken {
		return refuse("a token of up to %d bytes is needed: `unirealtime token` makes one", maxToken)
	}
	var claims tokenClaims
	_, err := tokenParser.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return g.secret, nil })
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return refuse("the token has expired: get a new one")
	case errors.Is(err, jwt.ErrTokenSignatureInvalid):
		return refuse("the token was not signed with this gateway's secret, by HS256")
	case errors.Is(err, jwt.ErrTokenMalformed):
		err = events.Explain(err)
	case err == nil:
		err = checkNames(claims.Subject, claims.Workspace, claims.Device)
	}
	if err != nil {
		return refuse("the token is not valid: %.200v", err)
	}
	payload, _ := tokenParser.DecodeSegment(strings.Split(token, ".")[1])
	if err := events.CheckJSON(payload); err != nil {
		return refuse("the token's claims are %v", err)
	}
	credential := session.Credential{Device: claims.Device, Paired: claims.Paired}
	if claims.IssuedAt != nil {
		credential.IssuedAt = claims.IssuedAt.Time
	}
	var agents []string
	if claims.Agents != nil {
		agents = append([]string{}, *claims.Agents...)
	}
	return &identity{credential: credential, agents: agents, expires: claims.ExpiresAt.Time, Caller: events.Caller{
		Workspace: cmp.Or(claims.Workspace, DefaultWorkspace), User: claims.Subject, Device: claims.Device,
		Claims: payload, Scopes: strings.Fields(strings.Join(claims.Scope, " ")),
	}}, nil
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

func (g *Gateway) bearer(r *http.Request) (*identity, error) {
	if bearerToken(r) == "" {
		return nil, events.Errorf(events.CodeUnauthorized, `send a token as "Authorization: Bearer TOKEN": `+"`unirealtime token` makes one")
	}
	id, err := g.verify(bearerToken(r))
	if err != nil {
		return nil, err
	}
	return id, g.hub.User(id.Workspace, id.User).Admits(r.Context(), id.credential)
}
