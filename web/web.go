// Package web is the browser app and the JavaScript client, embedded in the
// binary. Every URL in them is relative, so they work under any path prefix.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

// The patterns name the app's files, so that tests, tool settings and
// node_modules stay out of the binary.
//
//go:embed index.html icon.svg app.css app.js client.js elements.js audio/*.js core/*.js ui/*.js app/*.js
var files embed.FS

// policy lets the page load only its own files and reach only its own gateway.
// Trusted Types with no policy make every HTML sink throw, so text stays text.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " +
	"connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// types does not ask the system's table, which differs between machines:
// browsers refuse a module of the wrong type.
var types = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Handler serves the app at "/" and its modules beside it, such as "/client.js"
// and "/elements.js". The files hold nothing private and need no token.
//
// HTML cards may load from, connect to and open cardOrigins, and nothing else.
func Handler(cardOrigins ...string) (http.Handler, error) {
	s, err := NewSandbox(cardOrigins...)
	if err != nil {
		return nil, err
	}
	return http.HandlerFunc(s.serve), nil
}

func (s *Sandbox) serve(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		h.Set("Allow", "GET, HEAD")
		http.Error(w, "the web app is read with GET; the API is under /v1/", http.StatusMethodNotAllowed)
		return
	}
	name := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" {
		name = "index.html"
	}
	body, err := files.ReadFile(name)
	if name == "card.html" {
		body = s.page("")
		h.Set("Content-Security-Policy", "sandbox allow-scripts; "+s.policy())
		h.Set("X-DNS-Prefetch-Control", "off")
	} else if err != nil {
		http.NotFound(w, r)
		return
	}
	sum := sha256.Sum256(body)
	h.Set("Content-Type", types[path.Ext(name)])
	h.Set("ETag", fmt.Sprintf(`"%x"`, sum[:12]))
	// Browsers ask each time, so a new binary never runs with old modules.
	h.Set("Cache-Control", "no-cache")
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(body))
}
