package gateway_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/tool"
)

func TestALinkAddsOneDeviceWhichRenewsItselfUntilItIsRevoked(t *testing.T) {
	s := New(t, gateway.Config{}, nil)
	plain := s.Token(gateway.Claims{User: "ann"})
	equal(t, fmt.Sprint(s.Request(plain, "POST", "/v1/me/links", nil).Status, s.Request(plain, "POST", "/v1/me/token", nil).Status), "403 403")

	owner := s.Token(gateway.Claims{User: "ann", Scopes: []string{"admin", "devices", "tools:read"}})
	_, code, _ := strings.Cut(gjson.Get(s.Request(owner, "POST", "/v1/me/links", nil).Body, "link").Str, "#pair=")
	equal(t, fmt.Sprint(s.Request(code, "GET", "/v1/me/sessions", nil).Status, s.Request(owner, "POST", "/v1/pair", "{}").Status), "401 401")
	paired := gjson.Parse(s.Request(code, "POST", "/v1/pair", `{"name":"Wall tablet"}`).Body)
	s.Restart()
	equal(t, s.Request(code, "POST", "/v1/pair", "{}").Status, 409)

	renewed := gjson.Parse(s.Request(paired.Get("token").Str, "POST", "/v1/me/token", nil).Body)
	token := renewed.Get("token").Str
	equal(t, time.Until(renewed.Get("expires_at").Time()) > 365*24*time.Hour, true)
	equal(t, fmt.Sprint(s.Request(token, "GET", "/v1/users/bob/sessions", nil).Status, s.Request(token, "POST", "/v1/me/links", nil).Status), "403 403")
	tablet, phone := s.Dial("", events.Hello{Token: token}), s.Dial("ann")
	contains(t, s.Request(plain, "GET", "/v1/me/devices", nil).Body, `"name":"Wall tablet"`, `"online":true`)

	equal(t, s.Request(plain, "DELETE", "/v1/me/devices/"+tablet.Ready.Device, nil).Status, 204)
	equal(t, tablet.Closed(), events.CloseUnauthorized)
	phone.Sync()
	s.Restart()
	again := s.Open()
	again.Send(&events.Hello{Token: token})
	equal(t, again.Closed(), events.CloseUnauthorized)
	equal(t, fmt.Sprint(s.Request(token, "POST", "/v1/me/token", nil).Status, s.Request(code, "POST", "/v1/pair", "{}").Status), "401 409")
}

func TestErasingASessionCancelsItsWorkAndResetsItsDevices(t *testing.T) {
	job, pay := newProbe(backup), newProbe(tool.Descriptor{Name: "pay"})
	s := New(t, gateway.Config{}, obey, job.Tool, pay.Tool)
	a, elsewhere := s.Dial("ann"), s.Dial("ann", events.Hello{Session: "other"})
	elsewhere.Turn("Keep this")
	a.Send(&events.MessageSend{ID: "m1", Text: "backup {}\npay {}"})
	Receive(t, job.started)

	s.Admin(204, "DELETE", "/v1/users/ann/sessions/default", nil)
	Receive(t, job.cancelled)
	equal(t, a.Closed(), events.CloseRetry)
	equal(t, Await[*events.ApprovalResolved](elsewhere).Decision, events.Withdrawn)
	s.Admin(404, "DELETE", "/v1/users/ann/sessions/default", nil)

	b := s.Dial("ann")
	b.Send(&events.MessageSend{ID: "m1", Text: "Afresh"})
	Await[*events.TurnDone](b)
	equal(t, len(s.Chat.Request(2).Messages), 1)
	s.Restart()
	back := s.Dial("ann", events.Hello{After: 2, Epoch: a.Ready.Epoch})
	equal(t, fmt.Sprint(back.Ready.Reset, back.Story()), "trueuser: Afresh | assistant: Okay. | completed")
	equal(t, s.Dial("ann", events.Hello{Session: "other", After: 4, Epoch: elsewhere.Ready.Epoch}).Ready.Reset, false)
}
