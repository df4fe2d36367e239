package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	bin "github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/pcm"
	"github.com/unirealtime/unirealtime/session/model"
)

var parrotSound = bytes.Repeat([]byte{1, 2, 3, 4}, speechRate)

// A parrot hears how many seconds a recording lasts, and repeats each message. Its sound follows its text.
type parrot struct{ inputs chan model.Input }

func (*parrot) Info() model.Info      { return model.Info{Provider: "parrot", Listens: speechRate} }
func (p *parrot) Send(in model.Input) { p.inputs <- in }
func (p *parrot) Close()              { close(p.inputs) }

func (*parrot) Connect(out func(model.Output)) model.Conn {
	p := &parrot{inputs: make(chan model.Input, 1000)}
	go func() {
		heard := 0
		for in := range p.inputs {
			switch in := in.(type) {
			case model.Audio:
				heard += len(in.PCM)
			case model.Commit:
				if heard < speechRate { // too short for words
					out(model.Silence{})
					continue
				}
				out(model.Heard{ID: "u", Text: fmt.Sprintf("%.2f seconds", pcm.Duration(heard, speechRate).Seconds())})
			case *model.Request:
				text := events.PlainText(in.Messages[len(in.Messages)-1].Content) + "!"
				out(model.Delta{ID: in.ID, Text: text})
				out(model.Done{ID: in.ID, Reply: model.Reply{Content: []events.Block{events.Text(text)}}})
				out(model.Speech{ID: in.ID, Rate: speechRate, PCM: parrotSound})
				out(model.Spoken{ID: in.ID})
			}
		}
	}()
	return p
}

func chatWith(s *gatewaytest.Server, args ...string) bin.Command {
	return bin.Command{Args: append([]string{"chat", "--url", s.URL, "--token", s.Token(gateway.Claims{User: "ann"})}, args...)}
}

func TestChatSpeaksAFileAndSavesTheReply(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		seconds, replies int
		stdin, want      string
		args             []string
	}{
		"both":               {seconds: 1, replies: 1, want: "[you] 1.00 seconds\n1.00 seconds!\n"},
		"a long file, paced": {seconds: 30, want: "[you] 30.00 seconds\n30.00 seconds!\n"},
		"a message":          {replies: 1, args: []string{"Hi"}, want: "Hi!\n"},
		"piped lines":        {replies: 2, stdin: "One\nTwo\n", want: "One!\nTwo!\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// With this limit on a message, the gateway takes ten seconds of this sound at once.
			cfg := gateway.Config{Model: &parrot{}}
			cfg.Limits.MessageBytes = 64 << 10
			command := chatWith(gatewaytest.New(t, cfg, nil), c.args...)
			in, saved := filepath.Join(t.TempDir(), "in.wav"), filepath.Join(t.TempDir(), "reply.wav")
			if err := os.WriteFile(in, pcm.WAV(make([]byte, 2*44100*c.seconds), 44100), 0o600); err != nil {
				t.Fatal(err)
			}
			if c.seconds > 0 {
				command.Args = append(command.Args, "--speak", in)
			}
			if c.replies > 0 {
				command.Args = append(command.Args, "--save", saved)
			}
			command.Stdin = c.stdin
			if got := output(t, command); got != c.want {
				t.Errorf("printed %q, want %q", got, c.want)
			}
			if got, err := os.ReadFile(saved); c.replies > 0 && !bytes.Equal(got, pcm.WAV(bytes.Repeat(parrotSound, c.replies), speechRate)) {
				t.Errorf("saved %d bytes that are not the reply: %v", len(got), err)
			}
		})
	}
}

func TestChatTakesTheVoiceFromAnotherDeviceAndReportsSilence(t *testing.T) {
	t.Parallel()
	s, in := gatewaytest.New(t, gateway.Config{Model: &parrot{}}, nil), filepath.Join(t.TempDir(), "in.wav")
	if err := os.WriteFile(in, pcm.WAV(make([]byte, speechRate/2), speechRate), 0o600); err != nil {
		t.Fatal(err)
	}
	hall := s.Dial("ann")
	hall.Send(&events.VoiceTake{Audio: &events.Audio{Rate: 8000}})
	gatewaytest.Await(hall, func(m *events.VoiceMoved) bool { return m.Yours })
	p := chatWith(s, "--speak", in).Start(t)
	if code := p.Wait(); code != 1 || !strings.Contains(p.Stderr.String(), "no speech was recognised") {
		t.Errorf("exit code %d and %q", code, p.Stderr.String())
	}
}

func TestChatSaysWhyItCannotSpeak(t *testing.T) {
	t.Parallel()
	s, saved := gatewaytest.New(t, gateway.Config{}, nil), filepath.Join(t.TempDir(), "reply.wav")
	for want, args := range map[string][]string{
		"has no voice":       {"--save", saved, "Hi"},
		"WAV":                {"--speak", "speak.go"},
		"not both":           {"--speak", "in.wav", "Hi"},
		"folder that exists": {"--save", filepath.Join(saved, "deeper.wav"), "Hi"},
	} {
		p := chatWith(s, args...).Start(t)
		if code := p.Wait(); code != 1 || !strings.Contains(p.Stderr.String(), want) {
			t.Errorf("%v: exit code %d and %q, want %q", args, code, p.Stderr.String(), want)
		}
	}
	if _, err := os.Stat(saved); err == nil {
		t.Error("a file was saved")
	}
}
