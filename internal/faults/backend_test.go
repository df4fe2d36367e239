//go:build linux

package faults_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"
)

const config = `
limits: {unprompted_turns: 1000000}
card_webhook: %[1]s
tools:
  - {name: pay,  webhook: "%[1]s", parameters: &tagged {type: object, properties: {tag: {type: string}}}}
  - {name: note, webhook: "%[1]s", parameters: *tagged, auto_approve: true}
  - {name: ship, webhook: "%[1]s", parameters: *tagged, auto_approve: true}
  - {name: look, webhook: "%[1]s", parameters: *tagged, auto_approve: true, repeatable: true}
`

// startBackend serves the tools and the card hook, and returns the path of a config file that names them.
func (r *round) startBackend() string {
	server := httptest.NewServer(http.HandlerFunc(r.serveWebhook))
	r.t.Cleanup(server.Close)
	path := filepath.Join(r.t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, config, server.URL), 0o600); err != nil {
		r.t.Fatal(err)
	}
	return path
}

func (r *round) serveWebhook(w http.ResponseWriter, req *http.Request) {
	data, err := io.ReadAll(req.Body)
	body := gjson.ParseBytes(data)
	u := r.users[body.Get("user").Str]
	if err != nil || u == nil {
		return
	}
	if body.Get("type").Str == "card.dismissed" {
		r.note(func() { u.hooks = append(u.hooks, hook{body.Get("id").Str, body.Get("card.card").Str}) })
		return
	}
	p := post{body.Get("call").Str, body.Get("tool").Str, body.Get("arguments").Raw}
	result := "result-" + body.Get("arguments.tag").Str
	r.note(func() {
		u.posts = append(u.posts, p)
		if p.tool == "ship" && r.ctx.Err() == nil {
			r.busy.Add(1)
			r.running.Go(func() { r.finishJob(u, body.Get("job_url").Str, body.Get("job_token").Str, result) })
		}
	})
	pause(req.Context(), rand.N(time.Second))
	if p.tool == "ship" {
		w.WriteHeader(http.StatusAccepted)
	} else {
		_, _ = io.WriteString(w, result)
	}
}

// finishJob reports until it has an answer, sometimes before the gateway has its 202.
func (r *round) finishJob(u *user, url, token, result string) {
	defer r.busy.Add(-1)
	pause(r.ctx, rand.N(4*time.Second))
	r.call("POST", url, token, map[string]any{"progress": 0.5})
	if r.insist("POST", url, token, map[string]any{"result": result}) {
		r.note(func() { u.reported = append(u.reported, result) })
	}
}
