package gateway_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/internal/store"
	"github.com/unirealtime/unirealtime/internal/store/storetest"
	"github.com/unirealtime/unirealtime/session"
	"github.com/unirealtime/unirealtime/tool"
)

func TestAnIdentityProvidersTokensWorkThroughAKeyRotation(t *testing.T) {
	key := func(id string) ed25519.PrivateKey { return ed25519.NewKeyFromSeed(bytes.Repeat([]byte(id), 32)) }
	var current atomic.Value
	current.Store("1")
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		id := current.Load().(string)
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","use":"sig","kid":%q,"x":%q}]}`, id, base64.RawURLEncoding.EncodeToString(key(id).Public().(ed25519.PublicKey)))
	}))
	defer provider.Close()
	s := New(t, gateway.Config{JWKS: gateway.JWKS{
		URL: provider.URL, Issuer: "https://id.example.org/", Audience: "assistant",
		WorkspaceClaim: "https://example.org/org", ScopeClaim: "realm_access.roles", AdminScope: "operator",
	}}, nil)
	token := func(id string, changes jwt.MapClaims) string {
		claims := jwt.MapClaims{"sub": "auth0|7", "iss": "https://id.example.org/", "aud": []string{"account", "assistant"}, "exp": time.Now().Add(time.Hour).Unix(), "https://example.org/org": "shop"}
		for name, value := range changes {
			claims[name] = value
		}
		made := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims)
		made.Header["kid"] = id
		return Must(made.SignedString(key(id)))(t)
	}
	s.Dial("", events.Hello{Token: token("1", jwt.MapClaims{"workspace": "ignored"})}).Turn("Hi")
	equal(t, s.Dial("", events.Hello{Token: s.Token(gateway.Claims{User: "auth0|7", Workspace: "shop"})}).Ready.Seq, 4)

	roles := func(role string) jwt.MapClaims {
		return jwt.MapClaims{"realm_access": map[string]any{"roles": []string{role}}}
	}
	for status, claims := range map[int][]jwt.MapClaims{
		200: {roles("operator")},
		403: {nil, roles("admin"), {"scope": "admin"}},
		401: {{"iss": "https://other.example.org/"}, {"aud": "billing"}, {"https://example.org/org": nil}, {"sub": ""}, {"exp": 1}},
	} {
		for _, c := range claims {
			equal(t, fmt.Sprint(c, s.Request(token("1", c), "GET", "/v1/usage", nil).Status), fmt.Sprint(c, status))
		}
	}
	current.Store("2")
	equal(t, s.Request(token("2", nil), "GET", "/v1/me/sessions", nil).Status, 200)
	equal(t, s.Request(token("1", nil), "GET", "/v1/me/sessions", nil).Status, 401)
}

func TestQuotasRefuseClearlyAndOutlastARestart(t *testing.T) {
	storetest.Each(t, func(t *testing.T, where store.Config) {
		s := New(t, gateway.Config{Database: where.URL, Quotas: session.Quotas{
			User:       session.Quota{Sessions: 1, TurnsPerDay: 2, CardsPerDay: 1},
			Workspace:  session.WorkspaceQuota{Quota: session.Quota{TokensPerDay: 30}, Connections: 3},
			Workspaces: map[string]session.WorkspaceQuota{"paying": {}},
		}}, nil)
		refused := func(a *Socket, cause string) {
			t.Helper()
			a.Say("More")
			contains(t, Await[*events.Error](a).Message, cause)
		}
		a := s.Dial("ann")
		a.Turn("One")
		refused(s.Dial("ann", events.Hello{Session: "second"}), "already has 1 sessions")
		a.Turn("Two")
		s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{Title: "One"})
		s.Restart()
		refused(s.Dial("ann"), "user has used its 2 turns")
		prompt(s, events.Impulse{ID: "waits", Instruction: "Speak"})
		s.Admin(204, "DELETE", "/v1/users/ann/impulses/waits", nil)
		contains(t, s.Admin(429, "POST", "/v1/users/ann/cards", events.Card{Title: "Two"}), "1 cards")

		s.Dial("bob").Turn("Three")
		refused(s.Dial("cyd"), "workspace has used its 30 tokens")
		fourth := s.Open()
		fourth.Send(&events.Hello{Token: s.Token(gateway.Claims{User: "dan"})})
		equal(t, fourth.Closed(), events.CloseOverLimit)
		equal(t, s.Dial("", events.Hello{Token: s.Token(gateway.Claims{User: "ann", Workspace: "paying"})}).Turn("Hi").Status, events.StatusCompleted)
	})
}

func TestUsageMarksEstimatesAndCountsADroppedDraft(t *testing.T) {
	s := New(t, gateway.Config{}, standin.Turns(okay, script{standin.Hold()}, okay))
	s.Dial("ann").Turn("Hi")
	b := s.Dial("bob")
	b.Send(&events.MessageDraft{Text: "Something else"})
	s.Chat.Request(1)
	b.Turn("Hi")
	equal(t, gjson.Get(s.Admin(200, "GET", "/v1/usage?period=month", nil), "usage.#.[user,model,turns,requests,estimated]").Raw,
		`[["ann","openai/test",1,1,false],["bob","openai/test",1,2,true]]`)
	equal(t, gjson.Get(s.Admin(200, "GET", "/v1/usage?user=ann&period=hour&from=2027-01-01", nil), "usage.#.input_tokens").Raw, "[10]")
	equal(t, s.Admin(200, "GET", "/v1/usage?to=2020-01-01T00:00:00+01:00", nil), `{"usage":[]}`+"\n")
	s.Admin(400, "GET", "/v1/usage?from=yesterday", nil)
	s.Admin(400, "GET", "/v1/usage?usr=ann", nil)
}

func TestTheAuditFeedPagesThroughFactsAndDecisions(t *testing.T) {
	storetest.Each(t, func(t *testing.T, where store.Config) {
		s := New(t, gateway.Config{Database: where.URL}, obey, newProbe(tool.Descriptor{Name: "edit", Scope: tool.Propose}).Tool)
		a := s.Dial("ann")
		a.Turn("edit {}")
		s.Dial("", events.Hello{Token: s.Token(gateway.Claims{User: "bob", Workspace: "other"})}).Turn("Hi")
		s.Restart()
		s.Admin(204, "POST", "/v1/users/ann/approvals/"+All[*events.CallRequested](a)[0].Call, `{"decision":"deny"}`)

		cursor, facts := "", []string{}
		Eventually(t, "the decision is in the feed", func() bool {
			page := gjson.Parse(s.Admin(200, "GET", "/v1/audit?limit=2&cursor="+cursor, nil))
			for _, fact := range page.Get("entries.#.fact").Array() {
				facts = append(facts, fact.Raw)
			}
			cursor = page.Get("cursor").Str
			return strings.Contains(fmt.Sprint(facts), `"decision":"deny","decided_by":"backend"`)
		})
		equal(t, fmt.Sprint(facts), fmt.Sprint(s.Dial("ann").Facts()))
		s.Admin(400, "GET", "/v1/audit?cursor=x", nil)
	})
}

func TestErasingAUserLeavesNoWordsAndKeepsTheirUsageAndRevocations(t *testing.T) {
	job := newProbe(backup)
	s := New(t, gateway.Config{}, obey, job.Tool)
	lost := s.Token(gateway.Claims{User: "ann", Device: "lost"})
	s.Admin(204, "DELETE", "/v1/users/ann/devices/lost", nil)
	a, b := s.Dial("ann"), s.Dial("bob")
	a.Turn(`backup {"of":"marzipan"}`)
	b.Turn("liquorice")
	s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{Title: "marzipan"})
	prompt(s, events.Impulse{Instruction: "marzipan", Delivery: events.NextTurn})
	exported := gjson.Parse(s.Request(s.Token(gateway.Claims{User: "ann"}), "GET", "/v1/me", nil).Body)
	equal(t, exported.Get(`[sessions.0.facts.#,records.#(kind=="card").value.title]`).Raw, fmt.Sprintf(`[%d,"marzipan"]`, len(a.Facts())))

	Receive(t, job.started)
	s.Admin(204, "DELETE", "/v1/users/ann", nil)
	Receive(t, job.cancelled)
	equal(t, a.Closed(), events.CloseRetry)
	var folder string
	for _, name := range []string{"store.db", "store.db-wal"} {
		folder += string(Must(os.ReadFile(filepath.Join(s.Config.Data, name)))(t))
	}
	equal(t, fmt.Sprint(strings.Contains(folder, "marzipan"), strings.Contains(folder, "liquorice")), "false true")
	back := s.Dial("ann", events.Hello{Epoch: a.Ready.Epoch})
	equal(t, fmt.Sprint(back.Ready.Reset, len(back.Seen), s.Request(lost, "GET", "/v1/me", nil).Status), "true 2 401")
	equal(t, gjson.Get(s.Admin(200, "GET", "/v1/usage", nil), `usage.#(model!="")#.[user,turns]`).Raw, `[["",1],["bob",1]]`)
}

func TestRetentionErasesOnlyWhatNothingWaitsIn(t *testing.T) {
	t.Parallel()
	s := New(t, gateway.Config{}, nil)
	s.Dial("ann").Turn("Old")
	s.Dial("ann", events.Hello{Session: "awaited"}).Turn("Old")
	prompt(s, events.Impulse{Instruction: "Later", Session: "awaited", Delivery: events.NextTurn})
	s.Config.Retention = 100 * time.Millisecond
	s.Restart()
	Eventually(t, "one session is left", func() bool {
		return gjson.Get(s.Admin(200, "GET", "/v1/users/ann/sessions", nil), "sessions.#.session").Raw == `["awaited"]`
	})
}
