package web_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	"github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/need"
	"github.com/unirealtime/unirealtime/internal/pcm"
	"github.com/unirealtime/unirealtime/session/model"
)

const (
	puppetRate = 16000
	microphone = "[aria-label=Microphone]"
	listening  = `one(".voice", "Listening")`
)

// A puppet is a model with a voice, which the test plays by hand.
type puppet struct {
	t      *testing.T
	inputs chan model.Input
	outs   chan func(model.Output)
	out    func(model.Output)
}

func (*puppet) Info() model.Info                            { return model.Info{Provider: "puppet", Listens: puppetRate} }
func (p *puppet) Connect(out func(model.Output)) model.Conn { p.outs <- out; return p }
func (p *puppet) Send(in model.Input)                       { p.inputs <- in }
func (*puppet) Close()                                      {}

func (p *puppet) say(outputs ...model.Output) {
	for p.out == nil || len(p.outs) > 0 {
		p.out = gatewaytest.Receive(p.t, p.outs)
	}
	for _, o := range outputs {
		p.out(o)
	}
}

// answer gives the next request text, and sound if it is to be spoken.
func (p *puppet) answer(text string, sound []byte) *model.Request {
	p.t.Helper()
	r := told[*model.Request](p)
	p.say(model.Delta{ID: r.ID, Text: text}, model.Done{ID: r.ID, Reply: model.Reply{Content: []events.Block{events.Text(text)}}},
		model.Speech{ID: r.ID, Rate: puppetRate, PCM: sound}, model.Spoken{ID: r.ID})
	return r
}

// hearsTone waits until the fake microphone's pitch arrives, which it does only if every rate on the way is right.
func (p *puppet) hearsTone() {
	p.t.Helper()
	for range 50 {
		var sound []byte
		for len(sound) < puppetRate/5 {
			sound = append(sound, told[model.Audio](p).PCM...)
		}
		var power, sine, cosine float64
		for i := range len(sound) / 2 {
			sample := float64(int16(binary.LittleEndian.Uint16(sound[2*i:])))
			s, c := math.Sincos(2 * math.Pi * 440 * float64(i) / puppetRate)
			power, sine, cosine = power+sample*sample, sine+sample*s, cosine+sample*c
		}
		if power > 0 && (sine*sine+cosine*cosine)/(power*float64(len(sound)/4)) > 0.5 {
			return
		}
	}
	p.t.Fatal("the microphone's tone never reached the model")
}

func told[T model.Input](p *puppet) T {
	p.t.Helper()
	for range 1000 { // an open microphone never leaves the channel quiet
		if in, ok := gatewaytest.Receive(p.t, p.inputs).(T); ok {
			return in
		}
	}
	p.t.Fatalf("the model was never told %T", *new(T))
	return *new(T)
}

// tone beeps at 440 Hz, since noise suppression would remove a steady one.
func tone(seconds int) (sound []byte) {
	for i := range seconds * puppetRate {
		at := float64(i) / puppetRate
		sound = binary.LittleEndian.AppendUint16(sound, uint16(int16(12000*max(math.Sin(4*math.Pi*at), 0)*math.Sin(2*math.Pi*440*at))))
	}
	return sound
}

func withVoice(t *testing.T, origins ...string) (s *gatewaytest.Server, p *puppet, token string) {
	p = &puppet{t: t, inputs: make(chan model.Input, 10_000), outs: make(chan func(model.Output), 10)}
	s = gatewaytest.New(t, gateway.Config{Model: p, AllowOrigins: origins}, nil)
	return s, p, s.Token(gateway.Claims{User: "ann"})
}

func browseWithMicrophone(t *testing.T, url string) tab {
	file := filepath.Join(t.TempDir(), "tone.wav")
	if err := os.WriteFile(file, pcm.WAV(tone(2), puppetRate), 0o600); err != nil {
		t.Fatal(err)
	}
	return browse(t, url, chromedp.Flag("use-fake-device-for-media-stream", true),
		chromedp.Flag("use-fake-ui-for-media-stream", true), chromedp.Flag("use-file-for-fake-audio-capture", file))
}

func (b tab) key(kind input.DispatchKeyEventType, key string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kind, Key: key})
	b.must(err)
}

func TestASpokenConversationWithBargeIn(t *testing.T) {
	t.Parallel()
	s, p, token := withVoice(t)
	b := browseWithMicrophone(t, s.URL+"/#token="+token)
	b.click(microphone, "")
	p.hearsTone()
	b.await(listening + ` && parseFloat(one(".level").firstChild.style.scale) > 0.2`)

	p.say(model.SpeechStarted{}, model.Partial{Text: "Count to"})
	b.await(`one(".hearing", "Count to")`)
	b.shoot("hearing")
	p.say(model.Heard{ID: "u1"})
	const count = "one two six ten red tan sky sea air end "
	reply := p.answer(strings.Repeat(count, 4), tone(40))
	b.await(`one(".log .user", "Spoken message") && !one(".hearing *") && one(".voice", "Speaking")`)
	b.shoot("speaking")
	p.say(model.Transcript{ID: "u1", Text: "Count to forty"})
	b.await(`one(".log .user", "Count to forty") && sent.some((c) => c.played_ms > 0)`)

	p.say(model.SpeechStarted{})
	cut := told[model.Truncate](p)
	// On a busy machine the gateway may take its own estimate, so the two need only agree roughly.
	b.await(fmt.Sprintf(`Math.abs(sent.findLast((c) => c.type === "audio.played").played_ms - %d) < 1000`, cut.PlayedMS))
	if cut.ID != reply.ID || cut.PlayedMS == 0 {
		t.Errorf("the model was told %+v", cut)
	}
	b.await(listening + ` && one(".interrupted") && text(".interrupted .prose").length < 120`)

	// Stop still works when the turn is over and only its sound goes on.
	p.say(model.Heard{ID: "u2", Text: "Again"})
	p.answer(count, tone(20))
	b.await(`one(".voice", "Speaking")`)
	b.click("[aria-label=Stop]", "")
	b.is(`sent.findLast((c) => c.type === "turn.cancel").played_ms`, fmt.Sprint(told[model.Truncate](p).PlayedMS))
	b.await(listening + ` && !one("[aria-label=Stop]")`)

	// The voice comes back after a restart, moves away without an error, and can be fetched back.
	s.Restart()
	told[model.Listen](p)
	hall := s.Dial("ann")
	hall.Send(&events.VoiceTake{Audio: &events.Audio{Rate: 8000}})
	b.await(`one(".voice", "on another device") && !ringing() && !one(".problem")`)
	b.shoot("elsewhere")
	b.do(chromedp.Reload()) // a device that comes late is told too
	b.await(`one(".voice", "on another device")`)
	b.click(".voice button", "Move it here")
	gatewaytest.Await(hall, func(m *events.VoiceMoved) bool { return !m.Yours })
	b.await(listening)
	b.click(microphone, "")
	gatewaytest.Await(hall, func(m *events.VoiceMoved) bool { return m.Device == "" })
	b.await(`!one(".voice") && !one(".problem") && !ringing()`)
}

func TestPushToTalkInAPageOnAnotherOrigin(t *testing.T) {
	t.Parallel()
	site := httptest.NewUnstartedServer(nil)
	s, p, token := withVoice(t, "http://"+site.Listener.Addr().String())
	site.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><meta name="color-scheme" content="light dark"><body style="font-family: sans-serif">
			<uni-chat push-to-talk style="height: 30em"></uni-chat>
			<script type="module">
				import { Client } from "%[1]s/elements.js";
				document.querySelector("uni-chat").client = new Client({ url: %[1]q, token: %[2]q });
			</script>`, s.URL, token)
	})
	site.Start()
	t.Cleanup(site.Close)
	b := browseWithMicrophone(t, site.URL)
	b.click(microphone, "")
	x, y := b.centre(".hold", "")
	b.shoot("push-to-talk")
	b.is("soundsSent", "0")

	b.key(kb.KeyDown, " ") // the button has taken the focus
	if !told[model.Listen](p).PushToTalk {
		t.Error("the model listens to an open microphone")
	}
	p.hearsTone()
	b.key(kb.KeyUp, " ")
	told[model.Commit](p)

	b.do(chromedp.MouseEvent("mousePressed", x, y, chromedp.ButtonLeft))
	told[model.Audio](p)
	b.do(chromedp.MouseEvent("mouseReleased", 1, 1, chromedp.ButtonLeft)) // off the button
	told[model.Commit](p)
	b.await(`one(".voice", "Muted")`)
	p.say(model.Silence{})
	b.await(`one(".voice", "no words were heard")`)

	b.click(".voice button", "Use open microphone")
	if told[model.Listen](p).PushToTalk {
		t.Error("the model still waits for a commit")
	}
}

func TestNodeSendsAndReceivesPCM(t *testing.T) {
	t.Parallel()
	s, p, token := withVoice(t)
	ctx, cancel := context.WithTimeout(t.Context(), gatewaytest.Patience)
	defer cancel()
	node := exec.CommandContext(ctx, need.Program(t, "node"), "--experimental-websocket", "--input-type=module", "-e", `
		import { Client } from "./client.js";
		const client = new Client({ url: process.argv[1], token: process.argv[2] });
		client.voice.take({ rate: 16000, push_to_talk: true }, { play: (samples) => process.stdout.write(new Uint8Array(samples.buffer)), held: () => 0, clear() {} });
		client.onEvent(async ({ type }) => {
			if (type === "synced" && await client.voice.send(new Int16Array(5000).fill(0x6162))) client.voice.commit();
			if (type === "audio.done") client.close();
		});`, s.URL, token)
	var played strings.Builder
	node.Stdout = &played
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	heard := ""
	for len(heard) < 10_000 {
		heard += string(told[model.Audio](p).PCM)
	}
	told[model.Commit](p)
	p.say(model.Heard{ID: "u", Text: "Hi"})
	p.answer("Hello.", tone(1))
	if err := node.Wait(); err != nil || heard != strings.Repeat("ba", 5000) || played.String() != string(tone(1)) {
		t.Errorf("%d bytes were heard and %d played, which are not those sent: %v", len(heard), played.Len(), err)
	}
}

func TestTheMicrophoneSaysWhyItCannotOpen(t *testing.T) {
	t.Parallel()
	s, _, token := withVoice(t)
	b := browse(t, s.URL+"/#token="+token, chromedp.Flag("use-fake-device-for-media-stream", true),
		chromedp.Flag("deny-permission-prompts", true), chromedp.Flag("host-resolver-rules", "MAP gateway.test 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	b.click(microphone, "")
	b.await(`one("[role=alert]", "microphone is blocked") && !one(".voice") && !ringing()`)
	b.shoot("blocked")

	b = b.open(strings.Replace(s.URL, "127.0.0.1", "gateway.test", 1) + "/#token=" + token)
	b.click(microphone, "")
	b.await(`one("[role=alert]", "HTTPS")`)
}

func TestDraftsAreSentOnlyOnceTurnedOn(t *testing.T) {
	t.Parallel()
	s, p, token := withVoice(t)
	b := browse(t, s.URL+"/#token="+token)
	b.click("textarea", "")
	b.do(chromedp.KeyEvent("What"))
	b.eval(`new Promise((done) => setTimeout(done, 600))`) // timers fire in order, so the pause has passed
	b.is(`sent.some((c) => c.type === "message.draft")`, "false")

	b.click("#open-settings", "")
	b.click(".preferences label", "Answer sooner")
	b.shoot("preferences")
	b.do(chromedp.Reload())
	b.await(online)
	b.click("textarea", "")
	b.do(chromedp.KeyEvent("Time?"))
	p.answer("Noon.", nil)
	b.say("")
	b.await(`one(".assistant", "Noon.")`) // the model is not asked again
}

func TestWhatCameWhileAwayIsAnnounced(t *testing.T) {
	t.Parallel()
	s, p, token := withVoice(t)
	b := browse(t, s.URL+"/#token="+token)
	b.say("Hi")
	p.answer("Hello.", nil)
	b.await(`text(".announcer p") === "Hello."`)
	b.do(chromedp.Reload())
	b.await(`one(".assistant", "Hello.")`)
	b.eval(`document.querySelector("uni-chat").client.close()`)

	other := s.Dial("ann")
	for _, reply := range []string{"Time is up.", ""} {
		other.Say("Well?")
		p.answer(reply, nil)
		gatewaytest.Await(other, func(d *events.TurnDone) bool { return d.Seq > 4 })
	}
	s.Admin(200, "POST", "/v1/users/ann/cards", events.Card{Title: "Eggs", Message: "They are done.", Alarm: true})
	b.click(".connection button", "Reconnect")
	b.await(`one(".log .note", "The reply was empty.")`)
	b.is(`text(".announcer p")`, "Alarm: Eggs: They are done.|Time is up.|The reply was empty.")
}
