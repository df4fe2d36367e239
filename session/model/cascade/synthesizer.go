package cascade

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"strconv"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/pcm"
)

type synthesizer struct {
	Speech
	server *endpoint
}

// synthesize has play read the sound of words, as it comes.
func (s *synthesizer) synthesize(ctx context.Context, words string, play func(sound io.Reader, rate int) error) error {
	fields := map[string]any{"model": s.Model, "voice": s.Voice, "input": words, "response_format": s.Format}
	if s.Instructions != "" {
		fields["instructions"] = s.Instructions
	}
	if s.Speed != 1 {
		fields["speed"] = s.Speed
	}
	request, _ := json.Marshal(fields) // strings, and a number that was checked
	return s.server.post(ctx, "application/json", request, func(contentType string, body io.Reader) error {
		sound, rate, err := s.open(contentType, bufio.NewReader(body))
		if err != nil {
			return err
		}
		return play(sound, rate)
	})
}

// open goes by what the server sent, since some ignore the format that was asked for.
func (s *synthesizer) open(contentType string, body *bufio.Reader) (sound io.Reader, rate int, err error) {
	start, err := body.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	if string(start) == "RIFF" {
		return pcm.OpenWAV(body)
	}
	kind, parameters, _ := mime.ParseMediaType(contentType) // a bad one is like none
	unlabelled := kind == "" || kind == "application/octet-stream" || kind == "audio/wav"
	if raw := kind == "audio/pcm" || kind == "audio/l16" || unlabelled && s.Format == "pcm"; !raw {
		return nil, 0, s.server.errorf(events.CodeModelFailed,
			"sent %.40q, which is neither WAV nor raw PCM; check that it offers voice.speech.format, which is %s", kind, s.Format)
	}
	stated, ok := parameters["rate"]
	if !ok {
		return body, s.Rate, nil
	}
	if rate, _ = strconv.Atoi(stated); rate < pcm.MinRate || rate > pcm.MaxRate {
		return nil, 0, s.server.errorf(events.CodeModelFailed, "sent sound at the rate %.20q; have it use %d to %d", stated, pcm.MinRate, pcm.MaxRate)
	}
	return body, rate, nil
}
