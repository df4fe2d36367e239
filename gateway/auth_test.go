package gateway_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/golang-jwt/jwt/v5"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
)

const secret = "0123456789abcdef0123456789abcdef"

func TestABadTokenOpensNothing(t *testing.T) {
	s := New(t, gateway.Config{Secret: secret}, nil)
	soon := time.Now().Add(time.Hour).Unix()
	sign := func(method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
		claims["scope"] = "admin"
		return Must(jwt.NewWithClaims(method, claims).SignedString(key))(t)
	}
	for name, token := range map[string]string{
		"none":          "",
		"not a token":   "a.b.c",
		"other secret":  sign(jwt.SigningMethodHS256, []byte(secret+"x"), jwt.MapClaims{"sub": "ann", "exp": soon}),
		"unsigned":      sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, jwt.MapClaims{"sub": "ann", "exp": soon}),
		"other method":  sign(jwt.SigningMethodHS512, []byte(secret), jwt.MapClaims{"sub": "ann", "exp": soon}),
		"no expiry":     sign(jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{"sub": "ann"}),
		"expired":       sign(jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{"sub": "ann", "exp": 1}),
		"no user":       sign(jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{"exp": soon}),
		"odd workspace": sign(jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{"sub": "ann", "exp": soon, "workspace": 7}),
	} {
		t.Run(name, func(t *testing.T) {
			a := s.Open()
			a.Send(&events.Hello{Token: token})
			equal(t, a.Closed(), events.CloseUnauthorized)
			equal(t, len(a.Seen), 1)
			resp := s.Request(token, "POST", "/v1/everyone/cards", events.Card{Title: "x"})
			equal(t, fmt.Sprint(resp.Status, resp.Header["Content-Type"]), "401 [application/problem+json]")
		})
	}
	a := s.Open()
	a.Say("No hello")
	equal(t, a.Closed(), events.CloseUnauthorized)
}

func TestABadHelloSaysWhy(t *testing.T) {
	s := New(t, gateway.Config{}, nil)
	a := s.Open()
	a.Send(&events.Hello{Token: s.Token(gateway.Claims{User: "ann"}), Device: events.Device{Timezone: "Mars/Olympus"}})
	equal(t, a.Closed(), events.CloseInvalid)
	contains(t, a.Raw[0], "Mars/Olympus", "IANA")
}

func TestATokenExpiresUnlessItsUserRefreshesIt(t *testing.T) {
	t.Parallel()
	s := New(t, gateway.Config{}, nil)
	short := events.Hello{Token: s.Token(gateway.Claims{User: "ann", TTL: 3 * time.Second})}
	lapsing, refreshing := s.Dial("ann", short), s.Dial("ann", short)
	refreshing.Send(&events.AuthRefresh{Token: s.Token(gateway.Claims{User: "ann"})})
	Await[*events.AuthRefreshed](refreshing)
	for _, other := range []gateway.Claims{{User: "bob"}, {User: "ann", Workspace: "other"}} {
		lapsing.Send(&events.AuthRefresh{Token: s.Token(other)})
		equal(t, Await[*events.Error](lapsing).Code, events.CodeUnauthorized)
	}
	equal(t, lapsing.Closed(), events.CloseUnauthorized)
	refreshing.Turn("Hi")
	equal(t, s.Dial("ann").Story(), refreshing.Story())
}

func TestNobodyReachesWhatIsAnotherUsers(t *testing.T) {
	s := New(t, gateway.Config{}, nil)
	const odd = "a/../b?c#d %\x00é"
	a := s.Dial(odd)
	a.Turn("My secret")
	s.Admin(200, "POST", "/v1/users/"+url.PathEscape(odd)+"/cards", events.Card{ID: "mine", Title: "My secret"})
	s.Admin(200, "POST", "/v1/everyone/cards", events.Card{Title: "Our news"})

	for _, other := range []gateway.Claims{{User: "a"}, {User: odd, Workspace: "other"}} {
		token := s.Token(other)
		b := s.Dial("", events.Hello{Token: token})
		b.Send(&events.CardDismiss{Card: "mine"})
		b.Send(&events.HistoryGet{Before: 100})
		Await[*events.HistoryPage](b)
		equal(t, strings.Contains(fmt.Sprint(b.Raw), "secret"), false)
		equal(t, strings.Contains(fmt.Sprint(b.Raw), "Our news"), other.Workspace == "")
		equal(t, s.Request(token, "GET", "/v1/me/sessions/default", nil).Status, 404)
		equal(t, s.Request(token, "GET", "/v1/users/"+url.PathEscape(odd)+"/sessions/default", nil).Status, 403)
	}
	otherAdmin := s.Token(gateway.Claims{User: "root", Workspace: "other", Scopes: []string{"admin"}})
	equal(t, s.Request(otherAdmin, "GET", "/v1/users/"+url.PathEscape(odd)+"/sessions/default", nil).Status, 404)
	equal(t, len(All[*events.CardShown](s.Dial(odd))), 2)
	equal(t, strings.Contains(s.Log()+s.Ops("/metrics").Body, "secret"), false)
}

func TestOnlyListedOriginsMayConnect(t *testing.T) {
	s := New(t, gateway.Config{AllowOrigins: []string{" HTTPS://App.example.org:443/", "https://*.preview.example.org"}}, nil)
	for origin, allowed := range map[string]bool{
		s.URL: true, "https://app.example.org": true, "https://pr1.preview.example.org": true,
		"http://app.example.org": false, "https://app.example.org.example.net": false, "null": false, "http://127.0.0.1:1": false,
	} {
		conn, _, err := websocket.Dial(t.Context(), s.URL+"/v1/ws", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}}) //nolint:bodyclose // the library owns it
		equal(t, fmt.Sprint(origin, err == nil), fmt.Sprint(origin, allowed))
		if err == nil {
			_ = conn.CloseNow()
		}
	}
	http.DefaultClient.CloseIdleConnections()
}

func TestTheGeneratedSecretIsPrivateAndKept(t *testing.T) {
	cfg := gateway.Config{Data: filepath.Join(t.TempDir(), "new")}
	first := Must(gateway.LoadSecret(cfg))(t)
	equal(t, string(Must(gateway.LoadSecret(cfg))(t)), string(first))
	if runtime.GOOS != "windows" {
		equal(t, Must(os.Stat(filepath.Join(cfg.Data, "secret")))(t).Mode().Perm(), 0o600)
	}
	_, err := gateway.LoadSecret(gateway.Config{Secret: "short"})
	contains(t, err.Error(), "32 or more")
}
