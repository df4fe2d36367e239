package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
	"github.com/unirealtime/unirealtime/internal/pcm"
)

const (
	speechRate = 24_000
	// soundPatience bounds the wait that no event ends, for the sound of a reply that has none.
	soundPatience = 30 * time.Second
)

type speakFlags struct {
	Speak string `placeholder:"FILE" help:"Say this WAV file, print the reply, and exit."`
	Save  string `placeholder:"FILE" help:"Save the spoken reply as this WAV file."`
}

// A voiceCall is a conversation's sound. Without the flags, it has none.
type voiceCall struct {
	speakFlags
	recording []byte
	reply     []byte

	held      bool            // the voice has been here
	unheard   bool            // the recording is not a message yet
	committed bool            // the gateway has all of it
	spoken    map[string]bool // for each reply that is to be saved, whether all of its sound has come
}

// converse runs a conversation, with sound if a flag asks for that.
func (f speakFlags) converse(ctx context.Context, talk *conversation, lines <-chan line, interrupts <-chan os.Signal) (err error) {
	if f == (speakFlags{}) {
		return talk.run(ctx, lines, interrupts)
	}
	talk.voice = voiceCall{speakFlags: f, unheard: f.Speak != "", spoken: map[string]bool{}}
	v := &talk.voice
	if f.Speak != "" {
		if talk.single != "" {
			return errors.New("give a message or --speak, not both")
		}
		if v.recording, err = readRecording(f.Speak); err != nil {
			return fmt.Errorf("--speak %s: %w", f.Speak, err)
		}
	}
	if _, err := os.Stat(filepath.Dir(f.Save)); err != nil {
		return fmt.Errorf("--save needs a folder that exists: %w", err)
	}
	talk.interactive = false
	err = talk.run(ctx, lines, interrupts)
	if len(v.reply) > 0 { // even of a reply that was cut short
		return errors.Join(err, os.WriteFile(f.Save, pcm.WAV(v.reply, speechRate), 0o600))
	}
	if err == nil && f.Save != "" {
		return errors.New("nothing was spoken, so nothing was saved")
	}
	return err
}

func readRecording(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sound, rate, err := pcm.ReadWAV(file)
	if err != nil {
		return nil, err
	}
	if len(sound) == 0 {
		return nil, errors.New("the file holds no sound")
	}
	resampler := pcm.NewResampler(rate, speechRate)
	return append(resampler.Convert(sound), resampler.Flush()...), nil
}

func (v *voiceCall) on() bool { return v.speakFlags != speakFlags{} }

func (c *conversation) takeVoice() error {
	if !c.voice.on() {
		return nil
	}
	return c.conn.Send(&events.VoiceTake{Audio: &events.Audio{Rate: speechRate, PushToTalk: true}})
}

// sayRecording sends one utterance, whatever pauses it holds. It runs beside the event loop.
func (c *conversation) sayRecording(ctx context.Context) error {
	if err := c.conn.Speak(ctx, c.voice.recording); err != nil {
		return err
	}
	return c.conn.Send(&events.VoiceCommit{})
}

// soundOverdue is nil unless sound is all that is awaited.
func (c *conversation) soundOverdue() <-chan time.Time {
	if c.request.message != "" || !c.voice.awaitsSound() {
		return nil
	}
	return time.After(soundPatience)
}

func (v *voiceCall) awaitsSound() bool {
	for _, done := range v.spoken {
		if !done {
			return true
		}
	}
	return false
}

// hear follows the events that bear on sound.
func (c *conversation) hear(e events.Event) error {
	v := &c.voice
	if !v.on() {
		return nil
	}
	needsVoice := v.unheard || v.Save != ""
	switch e := e.(type) {
	case *events.Ready:
		if !e.Voice {
			return fmt.Errorf("the model %s has no voice, which --speak and --save need: see docs/voice.md", e.Model)
		}
	case *client.Disconnected:
		if needsVoice {
			return fmt.Errorf("the connection was lost, and sound with it: %w", e.Err)
		}
	case *events.VoiceMoved:
		// Until the voice has been here, its holder is from before the take.
		if v.held = v.held || e.Yours; needsVoice && v.held && !e.Yours && e.Device != "" {
			return errors.New("another device took the voice")
		}
	case *events.Error:
		if e.ID == "" && needsVoice {
			return e
		}
	case *events.SpeechStopped:
		if v.committed = v.held; e.Empty && v.held && v.unheard {
			return fmt.Errorf("no speech was recognised in %s", v.Speak)
		}
	case *events.MessageAdded:
		if e.Role == events.RoleUser && v.unheard && v.committed {
			v.unheard, c.request = false, request{message: e.Message}
			c.transcript(e.Role, e.Text)
		}
		if e.Role == events.RoleAssistant && v.Save != "" && c.request.turn != "" && strings.TrimSpace(e.Text) != "" && !v.spoken[e.Message] {
			v.spoken[e.Message] = false
		}
	case *events.MessageUpdated:
		c.transcript(e.Role, e.Text)
	case *client.Sound:
		if v.Save != "" {
			v.reply = append(v.reply, e.PCM...)
		}
	case *events.AudioDone:
		v.spoken[e.Message] = true
	case *events.AudioClear:
		if v.awaitsSound() {
			return errors.New("the reply was interrupted")
		}
	}
	return nil
}

func (c *conversation) transcript(role events.Role, text string) {
	if role == events.RoleUser && text != "" {
		c.screen.note("you", text)
	}
}
