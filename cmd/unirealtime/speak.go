package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
	"github.com/unirealtime/unirealtime/internal/pcm"
)

const (
	speechRate = 24_000
	// soundPatience bounds the two waits that no event ends: for words in a silent recording, and for the sound of a reply that has none.
	soundPatience = 30 * time.Second
)

type speakFlags struct {
	Speak string `placeholder:"FILE" help:"Say this WAV file, print the reply, and exit."`
	Save  string `placeholder:"FILE" help:"Save the spoken reply as this WAV file."`
}

// A voiceCall is a script's conversation with sound, owned by run.
type voiceCall struct {
	speakFlags
	talk      *conversation
	recording []byte
	reply     []byte

	unheard   bool            // the recording is not a message yet
	committed bool            // the gateway has all of it
	spoken    map[string]bool // for each reply that is to be saved, whether all of its sound has come
}

// converse runs a conversation, with sound if a flag asks for that.
func (f speakFlags) converse(ctx context.Context, talk *conversation, lines <-chan line, interrupts <-chan os.Signal) (err error) {
	if f == (speakFlags{}) {
		return talk.run(ctx, lines, interrupts)
	}
	v := &voiceCall{speakFlags: f, talk: talk, unheard: f.Speak != "", spoken: map[string]bool{}}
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
	if err = v.run(ctx, lines, interrupts); errors.Is(err, io.EOF) {
		err = nil
	}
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

func (v *voiceCall) run(ctx context.Context, lines <-chan line, interrupts <-chan os.Signal) (err error) {
	talk := v.talk
	defer talk.screen.endLine()
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	incoming := make(chan events.Event)
	workers.Go(func() {
		for e, err := range talk.conn.Events(ctx) {
			if err != nil {
				fail(err)
				return
			}
			select {
			case incoming <- e:
			case <-ctx.Done():
			}
		}
	})
	for err == nil {
		asking := talk.request.message != ""
		resting := talk.synced && !asking && !v.unheard && !v.awaitsSound()
		if resting && (v.Speak != "" || talk.single != "") {
			return nil
		}
		input := lines
		if !resting && len(talk.approvals) == 0 {
			input = nil
		}
		var overdue <-chan time.Time
		if v.unheard && v.committed || !asking && v.awaitsSound() {
			overdue = time.After(soundPatience)
		}
		select {
		case e := <-incoming:
			_, synced := e.(*events.Synced)
			if synced && !talk.synced {
				err = v.begin(ctx, &workers, fail)
			}
			err = errors.Join(err, v.receive(e))
		case l, ok := <-input:
			err = talk.typed(l, ok)
		case <-interrupts:
			err = talk.interrupt()
		case <-overdue:
			if v.unheard {
				return fmt.Errorf("no speech was recognised in %s", v.Speak)
			}
			return errors.New("the reply's sound did not come")
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

// begin takes the voice, and sends the message or the recording. That is one utterance, whatever pauses it holds.
func (v *voiceCall) begin(ctx context.Context, workers *sync.WaitGroup, fail func(error)) error {
	conn := v.talk.conn
	if err := conn.Send(&events.VoiceTake{Audio: &events.Audio{Rate: speechRate, PushToTalk: true}}); err != nil {
		return err
	}
	if v.talk.single != "" {
		return v.talk.send(v.talk.single)
	}
	if v.unheard {
		workers.Go(func() {
			err := conn.Speak(ctx, v.recording)
			if err == nil {
				err = conn.Send(&events.VoiceCommit{})
			}
			if err != nil {
				fail(err)
			}
		})
	}
	return nil
}

func (v *voiceCall) awaitsSound() bool {
	for _, done := range v.spoken {
		if !done {
			return true
		}
	}
	return false
}

func (v *voiceCall) receive(e events.Event) error {
	talk := v.talk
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
		if needsVoice && !e.Yours && e.Device != "" {
			return errors.New("another device took the voice")
		}
	case *events.Error:
		if e.ID == "" && needsVoice {
			return e
		}
	case *events.SpeechStopped:
		v.committed = true
	case *events.MessageAdded:
		if e.Role == events.RoleUser && v.unheard && v.committed {
			v.unheard, talk.request = false, request{message: e.Message}
			v.transcript(e.Role, e.Text)
		}
		if e.Role == events.RoleAssistant && v.Save != "" && talk.request.turn != "" && strings.TrimSpace(e.Text) != "" && !v.spoken[e.Message] {
			v.spoken[e.Message] = false
		}
	case *events.MessageUpdated:
		v.transcript(e.Role, e.Text)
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
	return talk.receive(e)
}

func (v *voiceCall) transcript(role events.Role, text string) {
	if role == events.RoleUser && text != "" {
		v.talk.screen.note("you", text)
	}
}
