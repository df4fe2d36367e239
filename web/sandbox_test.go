package web_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/binarytest"
)

// backend returns a function that calls the gateway's API as an admin.
func backend(t *testing.T, g *binarytest.Gateway) func(method, path string, body any) {
	p := binarytest.Command{Args: []string{"token", "--admin", "--data", g.Data}}.Start(t)
	token := p.Await(&p.Stdout, `(\S+)\n`)[1]
	return func(method, path string, body any) {
		t.Helper()
		data, _ := json.Marshal(body)
		request, _ := http.NewRequestWithContext(t.Context(), method, g.URL+"/v1/users/me"+path, bytes.NewReader(data))
		request.Header.Set("Authorization", "Bearer "+token)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if answer, _ := io.ReadAll(response.Body); response.StatusCode >= 300 {
			t.Fatalf("%s %s: %s", method, path, answer)
		}
	}
}

// A witness is a site that notes what is asked of it.
type witness struct {
	URL   string
	mu    sync.Mutex
	paths []string
}

func newWitness(t *testing.T) *witness {
	w := &witness{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.paths = append(w.paths, r.URL.Path)
	}))
	t.Cleanup(server.Close)
	w.URL = server.URL
	return w
}

func (w *witness) asked() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(w.paths)))
}

// show pushes a card, and waits until its frame has a size.
func (b tab) show(api func(string, string, any), card events.Card) {
	b.t.Helper()
	card.Fallback = card.ID
	api("POST", "/cards", card)
	b.await(fmt.Sprintf(`one("iframe[title=%s]")?.offsetHeight > 20`, card.ID))
}

// press clicks in a card's frame until the condition holds: a new frame takes input only once it has been drawn.
func (b tab) press(card, condition string) {
	b.t.Helper()
	for range 20 {
		b.click("iframe[title="+card+"]", "")
		if b.eval(`new Promise((done) => setTimeout(() => done(!!(`+condition+`)), 200))`) == "true" {
			return
		}
	}
	b.await(condition)
}

func TestACardIsShutIn(t *testing.T) {
	listed, other := newWitness(t), newWitness(t)
	config := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, "card_origins: [%q]", listed.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	gateway, site := serveWithSite(t, "--config", config)
	api := backend(t, gateway)
	b := browse(t, gateway.Link)
	b.say("order a pizza")

	// The other site's page has no content policy of its own to help.
	for _, name := range []string{"app", "site"} {
		b.await(`one(".approval")`)
		if name == "site" {
			b.do(chromedp.Navigate(site))
		}
		b.await(`one(".approval")`)
		address := b.eval("location.href")
		b.eval(`(window.opened = [], window.open = (url) => opened.push(url))`)
		b.eval(`(window.ran = [], addEventListener("message", ({data}) => ran.push(data)))`)

		// Each way in that a value has would tell the page that it ran.
		values, _ := json.Marshal(map[string]string{
			"link": "javascript:top.postMessage('link', '*')",
			"markup": `<script>top.postMessage('script', '*')</script><img src="data:," onerror="top.postMessage('handler', '*')"><svg onload="top.postMessage('svg', '*')" height="0"></svg>` +
				`<iframe srcdoc="<script>top.postMessage('frame', '*')</script>"></iframe><meta http-equiv="refresh" content="0;url=` + other.URL + `/refresh">` +
				`<link rel="prefetch" href="` + other.URL + `/link"><img src="` + other.URL + `/image"><style>@import "` + other.URL + `/style";</style>`,
		})
		b.show(api, events.Card{
			ID: "values", HTMLValues: values, CSS: "a { position: fixed; inset: 0 }",
			HTML: `<p>Text</p><a href="{{ link }}">Link</a>{{ markup|safe }}`,
			Script: `const link = uni.card.element.querySelector("a");
				// A second click passes by the frame's own handling of links, so that only the policy is left.
				link.onclick = () => setTimeout(() => {
					link.onclick = (event) => event.stopPropagation();
					link.click();
					uni.card.send("clicked");
				});
				addEventListener("securitypolicyviolation", (e) => e.violatedDirective === "script-src-elem" && uni.card.send("refused"));`,
		})
		b.press("values", `actions("clicked").length`)
		b.await(`actions("refused").length || ran.length`)
		b.is("ran", "")

		b.show(api, events.Card{ID: "script", HTML: `<form action="` + other.URL + `/form"><p>Script</p></form>`, Script: fmt.Sprintf(`
			const reached = [], listed = %q, other = %q, gateway = %q;
			const load = (src) => new Promise((onload, onerror) => Object.assign(new Image(), {onload, onerror, src}));
			const tries = {
				storage: () => localStorage.length,
				cookie: () => document.cookie,
				page: () => top.document.title,
				relay: () => parent.document.title,
				navigate: () => (top.location = other + "/top"),
				popup: () => open(other + "/popup").closed,
				eval: () => eval("1"),
				gateway: () => fetch(gateway + "/v1/tools", {mode: "no-cors"}),
				other: () => fetch(other + "/fetch", {mode: "no-cors"}),
				module: () => import(listed + "/module.js"),
				listed: () => fetch(listed + "/fetch", {mode: "no-cors"}),
				image: () => load('data:image/svg+xml,<svg xmlns="http://www.w3.org/2000/svg"/>'),
			};
			for (const [name, attempt] of Object.entries(tries)) try { await attempt(); reached.push(name); } catch {}
			uni.card.element.querySelector("form").submit();

			const forged = [{type: "approval.answer", decision: "allow"}, {type: "action", card: "values", json: '{"action":"forged","card":"values"}'}];
			for (const target of [top, parent]) for (const message of [...forged, {type: "dismiss"}]) target.postMessage(message, "*", [new MessageChannel().port1]);
			// It even takes its own port, and writes on that.
			const post = MessagePort.prototype.postMessage;
			MessagePort.prototype.postMessage = function () {
				MessagePort.prototype.postMessage = post;
				for (const message of forged) this.postMessage(message);
			};
			uni.card.send("take");
			uni.card.send("reached", reached);
			addEventListener("click", () => {
				for (const url of ["javascript:1", other, listed + "@other.test", listed + "/page"]) uni.card.open(url);
			}, {once: true});`, listed.URL, other.URL, gateway.URL)})
		b.await(`actions("reached").length`)
		b.is(`actions("reached")[0].data`, "listed,image")
		b.is(`actions("forged").map((a) => a.card)`, "script")
		b.press("script", `opened.length`)
		b.is(`opened`, listed.URL+"/page")

		api("POST", "/cards", events.Card{ID: "leaves", HTML: "<p>Leaves</p>", Fallback: "It left", Script: fmt.Sprintf(
			`uni.card.send("leaving"); setTimeout(() => (location = %q), 100)`, other.URL+"/self")})
		b.await(`actions("leaving").length && one(".fallback", "It left") && one("iframe[title='It left']").style.height === "0px"`)

		b.is(`[location.href, all(".approval").length, all(".card").length, sent.some((c) => c.type === "approval.answer")]`, address+",1,3,false")
		if got := other.asked(); len(got) > 0 || !slices.Equal(listed.asked(), []string{"/fetch"}) {
			t.Errorf("in the %s, cards asked the listed site for %q, and the other for %q", name, listed.asked(), got)
		}
		for _, id := range []string{"values", "script", "leaves"} {
			api("DELETE", "/cards/"+id, nil)
		}
		b.await(`!one(".card")`)
	}
}

func TestAnHTMLCardsLife(t *testing.T) {
	gateway := binarytest.Serve(t, binarytest.Command{})
	api := backend(t, gateway)
	b := browse(t, gateway.Link)
	b.await(online)
	const farewell = `uni.card.onDismiss(() => { throw new Error("one fails"); });
		uni.card.onDismiss(async (reason) => { await new Promise(setTimeout); uni.card.send("bye"); top.postMessage(reason, "*"); });`
	b.eval(`(window.reasons = [], addEventListener("message", ({data}) => reasons.push(data)))`)
	// The half second that a card has for its farewell is stretched, for a busy machine.
	b.eval(`((later) => (window.setTimeout = (fn, ms) => later(fn, ms === 500 ? 5000 : ms)))(setTimeout)`)
	show := func(id, script string) {
		t.Helper()
		b.show(api, events.Card{ID: id, HTML: `<div style="height: 60px">Text</div>`, Script: farewell + script +
			`;addEventListener("click", () => uni.card.send("clicked-` + id + `"))`})
	}
	gone := func(reason string) {
		t.Helper()
		b.await(`reasons.length && !one(".card")`)
		b.is(`reasons.splice(0)`, reason)
	}

	// It follows the theme and its own size, and is replaced in its place.
	b.theme("light")
	show("theme", `const box = uni.card.element.firstChild;
		box.style.background = "var(--uni-accent)";
		setInterval(() => { const now = getComputedStyle(box).backgroundColor; if (now !== box.was) uni.card.send("accent", box.was = now); }, 20);
		addEventListener("click", () => (box.style.height = "200px"));`)
	b.await(`actions("accent").at(-1)?.data === "rgb(13, 110, 102)"`)
	b.theme("dark")
	b.await(`actions("accent").at(-1)?.data === "rgb(98, 207, 192)"`)
	b.press("theme", `one("iframe").offsetHeight > 200`)
	b.eval(`window.before = one("iframe")`)
	show("theme", "")
	b.await(`before === one("iframe") && before.offsetHeight < 100`)
	api("DELETE", "/cards/theme", nil)
	gone("server")

	show("swipe", "")
	b.press("swipe", `actions("clicked-swipe").length`)
	x, y := b.centre("iframe", "")
	b.do(chromedp.DragAndDropXY(x+70, y, x-70, y))
	gone("user")
	// What the script sends on its way out comes before the dismissal, while the card still exists.
	b.is(`sent.slice(-2).map((c) => c.type)`, "card.action,card.dismiss")

	show("touch", "")
	b.press("touch", `actions("clicked-touch").length`)
	x, y = b.centre("iframe", "")
	for step := range 9 {
		touch := input.DispatchTouchEventParams{Type: "touchMove", TouchPoints: []*input.TouchPoint{{X: x + 80 - float64(20*step), Y: y}}}
		switch step {
		case 0:
			touch.Type = "touchStart"
		case 8:
			touch.Type, touch.TouchPoints = "touchEnd", []*input.TouchPoint{}
		}
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, touch)
		b.must(err)
		b.frame()
	}
	gone("user")

	show("key", "")
	b.press("key", `actions("clicked-key").length`)
	b.do(chromedp.KeyEvent(kb.Escape))
	gone("user")

	api("POST", "/cards", events.Card{ID: "self", HTML: "<p>Text</p>", Script: farewell + "uni.card.dismiss()"})
	gone("user")

	api("POST", "/cards", map[string]string{"id": "brief", "timeout": "2s", "html": "<p>Text</p>", "script": farewell})
	gone("timeout")

	show("stuck", "uni.card.onDismiss(() => new Promise(() => {}))")
	b.click(".card > button", "")
	gone("user")
	b.is(`actions("bye").map((a) => a.card)`, "swipe,touch,key,self,stuck")
}
