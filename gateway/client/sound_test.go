package client_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/coder/websocket"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
)

func TestSoundKeepsItsPlaceAmongCommandsAndEvents(t *testing.T) {
	s := start(t, client.Config{Agent: "cook", Device: events.Device{Audio: &events.Audio{Rate: 16000}}})
	if s.hello.Agent != "cook" || s.hello.Device.Audio.Rate != 16000 {
		t.Errorf("hello is %+v", s.hello)
	}
	sound := bytes.Repeat([]byte{1, 2, 3, 4, 5, 6}, 2000)
	if err := errors.Join(s.client.Send(&events.VoiceTake{}), s.client.Speak(s.ctx, sound), s.client.Send(&events.VoiceCommit{})); err != nil {
		t.Fatal(err)
	}
	command[*events.VoiceTake](s)
	for rest := sound; len(rest) > 0; {
		kind, data, err := s.socket.Read(s.ctx)
		if err != nil || kind != websocket.MessageBinary || !bytes.HasPrefix(rest, data) {
			t.Fatalf("with %d bytes to come, got %v of %d bytes, %v", len(rest), kind, len(data), err)
		}
		rest = rest[len(data):]
	}
	command[*events.VoiceCommit](s)
	if s.client.Speak(s.ctx, sound[:3]) == nil {
		t.Error("half a sample was sent")
	}

	s.send(&events.AudioStarted{Message: "a"})
	_ = s.socket.Write(s.ctx, websocket.MessageBinary, sound)
	await[*events.AudioStarted](s)
	if got := await[*client.Sound](s); !bytes.Equal(got.PCM, sound) {
		t.Errorf("received %d other bytes", len(got.PCM))
	}
}

func TestTheVoiceIsTakenAgainUntilItMovesAndSoundIsNotKept(t *testing.T) {
	s := start(t, client.Config{})
	_ = s.client.Send(&events.VoiceTake{Audio: &events.Audio{Rate: 8000}})
	command[*events.VoiceTake](s)
	s.close(events.CloseDraining)
	await[*client.Disconnected](s)
	if err := s.client.Speak(s.ctx, make([]byte, 320)); !errors.Is(err, client.ErrOffline) {
		t.Errorf("offline, Speak returned %v", err)
	}
	s.accept(&events.Ready{})
	if take := command[*events.VoiceTake](s); take.Audio.Rate != 8000 {
		t.Errorf("taken again with %+v", take.Audio)
	}

	s.send(&events.VoiceMoved{Device: "hall"})
	s.close(events.CloseDraining)
	s.accept(&events.Ready{})
	s.say("m", "Hi")
	s.wantMessages("m")
	_ = s.socket.CloseNow()
	s.client.Close()
	if err := s.client.Speak(s.ctx, make([]byte, 320)); !errors.Is(err, client.ErrClosed) {
		t.Errorf("closed, Speak returned %v", err)
	}
}
