package cascade

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/textproto"
	"regexp"
	"strings"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/pcm"
)

// maxTranscript bounds the server's answer, which may list every word with its time.
const maxTranscript = 1 << 20

// noWords matches what Whisper writes for sound that is not speech, such as "[BLANK_AUDIO]", "(wind)" and "...".
var noWords = regexp.MustCompile(`^(\[[^]]*\]|\([^)]*\)|[^\pL\pN])*$`)

type transcriber struct {
	Transcription
	server *endpoint
}

// transcribe returns the words in sound, or "" if it has none.
func (t *transcriber) transcribe(ctx context.Context, sound []byte) (text string, err error) {
	var body bytes.Buffer // so the form's writes cannot fail
	form := multipart.NewWriter(&body)
	for name, value := range map[string]string{"model": t.Model, "language": t.Language, "prompt": t.Prompt, "response_format": "json"} {
		if value != "" {
			_ = form.WriteField(name, value)
		}
	}
	file, _ := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition("file", "speech.wav")}, "Content-Type": {"audio/wav"},
	})
	_, _ = file.Write(pcm.WAV(sound, rate))
	_ = form.Close()

	err = t.server.post(ctx, form.FormDataContentType(), body.Bytes(), func(_ string, body io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(body, maxTranscript))
		if err != nil {
			return err
		}
		var answer struct{ Text *string }
		if json.Unmarshal(data, &answer) != nil || answer.Text == nil {
			return t.server.errorf(events.CodeModelFailed, `gave no transcript: it must answer {"text": …} in under 1 MiB; check voice.transcription.base_url`)
		}
		if !noWords.MatchString(*answer.Text) {
			text = strings.Join(strings.Fields(*answer.Text), " ")
		}
		return nil
	})
	return text, err
}
