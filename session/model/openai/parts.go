package openai

import (
	"cmp"

	"github.com/unirealtime/unirealtime/session/model/internal/adapter"
)

// A part is one piece of a user's message.
type part struct {
	Type  string            `json:"type"`
	Text  string            `json:"text,omitempty"`
	Image map[string]string `json:"image_url,omitempty"`
	Audio map[string]string `json:"input_audio,omitempty"`
	File  map[string]string `json:"file,omitempty"`
}

var audioFormats = map[string]string{"audio/wav": "wav", "audio/x-wav": "wav", "audio/wave": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}

func takes(p adapter.Part) bool {
	return p.Kind == adapter.Image && p.File == "" ||
		p.Kind == adapter.Audio && p.Base64 != "" && audioFormats[p.MediaType] != "" ||
		p.Kind == adapter.PDF && p.URL == "" && !p.AnthropicFile()
}

func encodePart(p adapter.Part) part {
	switch {
	case p.Kind == adapter.Text:
		return part{Type: "text", Text: p.Text}
	case p.Kind == adapter.Image:
		return part{Type: "image_url", Image: map[string]string{"url": p.Location()}}
	case p.Kind == adapter.Audio:
		return part{Type: "input_audio", Audio: map[string]string{"data": p.Base64, "format": audioFormats[p.MediaType]}}
	case p.File != "":
		return part{Type: "file", File: map[string]string{"file_id": p.File}}
	}
	return part{Type: "file", File: map[string]string{"filename": cmp.Or(p.Title, "document.pdf"), "file_data": p.Location()}}
}
