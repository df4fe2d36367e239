package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/web"
)

func TestMain(m *testing.M) { binarytest.Main(m) }

func Example() {
	app, err := web.Handler()
	if err != nil {
		panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/assistant/", http.StripPrefix("/assistant", app))

	reply := httptest.NewRecorder()
	mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/assistant/client.js", nil))
	fmt.Println(reply.Code, reply.Header().Get("Content-Type"))
	// Output: 200 text/javascript; charset=utf-8
}

func get(t *testing.T, path, etag string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("If-None-Match", etag)
	handler(t).ServeHTTP(reply, request)
	return reply
}

func handler(t testing.TB) http.Handler {
	app, err := web.Handler()
	if err != nil {
		t.Fatal(err)
	}
	return app
}

func TestCardOriginsAreOnlyOrigins(t *testing.T) {
	for origin, valid := range map[string]bool{
		" HTTPS://Images.example.org/ ": true, "https://*.example.org": true, "ws://127.0.0.1:81": true,
		"example.org": false, "*": false, "https://example.org/path": false, "https://a.test; script-src *": false, `https://a.test"`: false,
	} {
		if _, err := web.Handler(origin); (err == nil) != valid {
			t.Errorf("%q: %v", origin, err)
		}
	}
}

func TestFilesAreTypedGuardedAndRevalidated(t *testing.T) {
	other := ""
	for path, kind := range map[string]string{"/": "text/html", "/app.css": "text/css", "/icon.svg": "image/svg+xml", "/ui/chat.js": "text/javascript"} {
		reply := get(t, path, other)
		if reply.Code != http.StatusOK {
			t.Errorf("%s with another file's ETag: status %d", path, reply.Code)
		}
		for name, want := range map[string]string{
			"Content-Type": kind, "Content-Security-Policy": "default-src 'none'",
			"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer",
		} {
			if got := reply.Header().Get(name); !strings.HasPrefix(got, want) {
				t.Errorf("%s: %s is %q, want %q", path, name, got, want)
			}
		}
		other = reply.Header().Get("ETag")
		if code := get(t, path, other).Code; code != http.StatusNotModified {
			t.Errorf("%s with its own ETag: status %d", path, code)
		}
	}
}

func TestOnlyTheAppIsServed(t *testing.T) {
	for _, path := range []string{"/package.json", "/eslint.config.js", "/web.go", "/test/state.test.js", "/node_modules/globals/index.js", "/ui", "/ui/", "/../go.mod"} {
		if code := get(t, path, "").Code; code != http.StatusNotFound {
			t.Errorf("%s: status %d", path, code)
		}
	}
}
