//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
)

const speechBytes = micBytes * int(speechTick/micFrame)

// A talker is the Realtime side of one session. It does less than the tests' stand-in, to spare the load's core.
// The microphone's frames are its clock.
type talker struct {
	*voiceRun
	socket  *websocket.Conn
	waits   bool // for response.create and response.cancel, as the client has asked
	turn    int
	active  bool
	frames  int // of the turn so far
	lasts   int // the turn's frames
	message []byte
	speech  []byte
}

func (r *voiceRun) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	socket, err := websocket.Accept(w, req, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(1 << 20)
	// The first turn's length is random, so that barge-ins do not come in step.
	t := &talker{voiceRun: r, socket: socket, speech: make([]byte, speechBytes), lasts: int((r.speak + speechTick + rand.N(r.reply+r.speak)) / micFrame)}
	var message bytes.Buffer
	var sound []byte
	for {
		_, reader, err := socket.Reader(context.Background())
		if message.Reset(); err == nil {
			_, err = message.ReadFrom(reader)
		}
		if err != nil {
			return
		}
		_, encoded, isSound := bytes.Cut(message.Bytes(), []byte(`"audio":"`))
		if !isSound {
			t.command(gjson.Parse(message.String()))
			continue
		}
		encoded, _, _ = bytes.Cut(encoded, []byte(`"`))
		if sound, err = base64.StdEncoding.AppendDecode(sound[:0], encoded); err != nil || len(sound)%micBytes != 0 {
			_ = socket.Close(websocket.StatusPolicyViolation, "not the benchmark's sound")
			return
		}
		for at := 0; at < len(sound); at += micBytes {
			r.arrived("in", sound[at:])
			t.tick(binary.LittleEndian.Uint32(sound[at+8:]))
		}
	}
}

func (t *talker) send(format string, args ...any) {
	t.message = fmt.Appendf(t.message[:0], format, args...)
	_ = t.socket.Write(context.Background(), websocket.MessageText, t.message) // the next read fails too
}

func (t *talker) command(e gjson.Result) {
	switch e.Get("type").Str {
	case "session.update":
		t.waits = true
		t.send(`{"type":"session.updated","session":{"type":"realtime"}}`)
	case "response.create":
		t.begin(e.Get("response.metadata").Raw)
	case "response.cancel":
		t.end()
	}
}

func (t *talker) begin(metadata string) {
	t.turn, t.active = t.turn+1, true
	t.send(`{"type":"response.created","response":{"id":"r%d","status":"in_progress","metadata":%s}}`, t.turn, metadata)
}

func (t *talker) end() {
	t.active = false
	t.send(`{"type":"response.done","response":{"id":"r%d","status":"cancelled","output":[]}}`, t.turn)
}

func (t *talker) tick(user uint32) {
	const delta = `{"type":"response.%s.delta","event_id":"e","response_id":"r%d","item_id":"a%[2]d","output_index":0,"content_index":0,"delta":"%s"}`
	t.frames++
	switch at := time.Duration(t.frames) * micFrame; {
	case t.frames == t.lasts:
		t.frames, t.lasts = 0, int((t.speak+t.reply)/micFrame)
		t.bargedIn[user].Store(t.now())
		if t.send(`{"type":"input_audio_buffer.speech_started"}`); !t.waits {
			t.end()
		}
	case at == t.speak:
		t.send(`{"type":"input_audio_buffer.committed","item_id":"u%d"}`, t.now())
		if !t.waits {
			t.begin("null")
		}
	case t.active && at%speechTick == 0:
		if at%(3*speechTick) == 0 {
			t.send(delta, "output_audio_transcript", t.turn, word)
		}
		t.stamp(t.speech)
		t.send(delta, "output_audio", t.turn, base64.StdEncoding.AppendEncode(nil, t.speech))
	}
}
