package web_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/internal/need"
)

var screenshots = flag.String("screenshots", "", "save screenshots in this `folder`")

// prelude gives the tests' expressions all, one and text, which see what is
// visible, through the elements' shadow roots. It also notes the page's faults, commands and sounds.
const prelude = `
	window.all = (selector) => [document, ...[...document.querySelectorAll("uni-chat, uni-cards")].map((e) => e.shadowRoot)]
		.flatMap((root) => [...(root?.querySelectorAll(selector) ?? [])]).filter((e) => e.checkVisibility());
	window.one = (selector, words = "") => all(selector).find((e) => e.textContent.includes(words));
	window.text = (selector) => all(selector).map((e) => e.textContent).join("|");
	window.faults = [];
	addEventListener("error", (e) => faults.push(e.message));
	addEventListener("unhandledrejection", (e) => faults.push(String(e.reason)));
	addEventListener("securitypolicyviolation", (e) => faults.push(e.violatedDirective + " " + e.blockedURI));
	window.sent = [];
	window.soundsSent = 0;
	window.WebSocket = class extends WebSocket { send(data) { if (typeof data === "string") sent.push(JSON.parse(data)); else soundsSent++; super.send(data); } };
	window.actions = (name) => sent.filter((command) => command.action === name);
	const sounds = [];
	window.AudioContext = class extends AudioContext { constructor(options) { super(options); sounds.push(this); } };
	window.ringing = () => sounds.some((sound) => sound.state === "running");`

// A tab fails its test at the first step that goes wrong.
type tab struct {
	t   testing.TB
	ctx context.Context
}

// browse starts Chromium with an empty profile, and opens url.
func browse(t testing.TB, url string, flags ...chromedp.ExecAllocatorOption) tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(need.Program(t, "chromium")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(options, flags...)...)
	t.Cleanup(cancel)
	return tab{t, ctx}.open(url)
}

// open opens another tab of the same browser.
func (b tab) open(url string) tab {
	b.t.Helper()
	ctx, cancel := chromedp.NewContext(b.ctx)
	b.t.Cleanup(cancel)
	b.ctx = ctx
	_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: prelude})
	b.must(err)
	b.do(chromedp.EmulateViewport(1200, 760), chromedp.Navigate(url))
	b.t.Cleanup(func() { b.is(`faults.join("\n")`, "") })
	return b
}

func (b tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
	b.must(err)
	return got
}

func (b tab) is(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// await polls from outside, since the page's policy forbids the eval that chromedp.Poll needs.
func (b tab) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(binarytest.Patience); b.eval("!!("+condition+")") != "true"; b.frame() {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\nthe page shows: %.2000s", condition, b.eval(`text("header, #sign-in, .column, .dock, .card")`))
		}
	}
}

// frame returns once the page has been drawn again.
func (b tab) frame() {
	b.t.Helper()
	b.eval(`new Promise((done) => requestAnimationFrame(() => setTimeout(done)))`)
}

// centre waits for an element that holds words to stand still, and finds it on the screen.
func (b tab) centre(selector, words string) (x, y float64) {
	b.t.Helper()
	element := fmt.Sprintf("one(%q, %q)", selector, words)
	b.eval(`window.places = []`)
	b.await(`((e) => {
		if (!e) return false;
		e.scrollIntoView({block: "nearest"});
		const box = e.getBoundingClientRect();
		places.unshift((box.x + box.width / 2) + " " + (box.y + box.height / 2));
		return places[0] === places[1] && places[0] === places[2];
	})(` + element + `)`)
	_, err := fmt.Sscan(b.eval(`places[0]`), &x, &y)
	b.must(err)
	return x, y
}

func (b tab) click(selector, words string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.centre(selector, words)))
}

// say types a message and presses Enter.
func (b tab) say(message string) {
	b.t.Helper()
	b.click("textarea", "")
	b.do(chromedp.KeyEvent(message))
	// KeyEvent would also type a line break, which a real keyboard does not once the page has taken the key.
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kb.KeyDown, Key: "Enter", Text: "\r"})
	b.must(err)
}

func (b tab) theme(name string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}, {Name: "prefers-reduced-motion", Value: "reduce"}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	b.must(err)
}

// shoot saves the page at two sizes in both themes, if -screenshots is set.
func (b tab) shoot(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	for _, size := range [][2]int64{{390, 800}, {1200, 760}} {
		for _, theme := range []string{"dark", "light"} {
			b.theme(theme)
			b.do(chromedp.EmulateViewport(size[0], size[1]))
			b.eval(`new Promise((done) => setTimeout(done, 300))`) // for cards' frames to follow
			png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			b.must(err)
			b.must(os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, size[0], theme)), png, 0o600))
		}
	}
}
