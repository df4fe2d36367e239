package openai

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"mime"
	"strings"
	"unicode/utf8"

	"github.com/unirealtime/unirealtime/events"
)

// A part is one piece of a user's message.
type part struct {
	Type  string            `json:"type"`
	Text  string            `json:"text,omitempty"`
	Image map[string]string `json:"image_url,omitempty"`
	Audio map[string]string `json:"input_audio,omitempty"`
	File  map[string]string `json:"file,omitempty"`
}

func textPart(text string) part { return part{Type: "text", Text: text} }

// split joins the text among parts, and returns the rest.
func split(parts []part) (text string, media []part) {
	var texts []string
	for _, p := range parts {
		if p.Type == "text" {
			texts = append(texts, p.Text)
		} else {
			media = append(media, p)
		}
	}
	return strings.Join(texts, "\n\n"), media
}

func (h *history) parts(blocks []events.Block) (parts []part) {
	for _, b := range blocks {
		switch b.Type {
		case events.BlockText, events.BlockRefusal:
			if strings.TrimSpace(b.Text) != "" {
				parts = append(parts, textPart(b.Text))
			}
		case events.BlockJSON:
			parts = append(parts, textPart(cmp.Or(string(b.JSON), "null")))
		case events.BlockServerToolUse:
			parts = append(parts, textPart(fmt.Sprintf("[Used %s with %s]", b.Tool, b.Arguments)))
		case events.BlockServerToolResult:
			parts = append(append(parts, textPart("[Result of "+b.Tool+"]")), h.parts(b.Content)...)
		default:
			parts = append(parts, h.media(b)...)
		}
	}
	return parts
}

var (
	imageTypes   = map[string]bool{"image/png": true, "image/jpeg": true, "image/webp": true, "image/gif": true}
	audioFormats = map[string]string{"audio/wav": "wav", "audio/x-wav": "wav", "audio/wave": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}
)

func (h *history) media(b events.Block) []part {
	s := cmp.Or(b.Source, &events.Source{})
	kind, _, _ := mime.ParseMediaType(s.MediaType) // a bad one matches nothing below
	inline := s.Type == events.SourceBase64
	image, document := b.Type == events.BlockImage, b.Type == events.BlockDocument
	heading := "[" + strings.TrimSpace(string(b.Type)+" "+b.Title) + "]"
	dataURL := func() string { return "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(s.Data) }
	switch {
	case s.Type == events.SourceText:
		return []part{textPart(heading + "\n" + s.Text)}
	case s.Type == events.SourceBlocks:
		return append([]part{textPart(heading)}, h.parts(s.Content)...)
	case image && s.Type == events.SourceURL:
		return []part{{Type: "image_url", Image: map[string]string{"url": s.URL}}}
	case inline && imageTypes[kind]:
		return []part{{Type: "image_url", Image: map[string]string{"url": dataURL()}}}
	case inline && audioFormats[kind] != "" && b.Text == "": // few models hear, and all can read a transcript
		return []part{{Type: "input_audio", Audio: map[string]string{
			"data": base64.StdEncoding.EncodeToString(s.Data), "format": audioFormats[kind],
		}}}
	case document && s.Type == events.SourceFile:
		return []part{{Type: "file", File: map[string]string{"file_id": s.ID}}}
	case document && inline && kind == "application/pdf":
		return []part{{Type: "file", File: map[string]string{"filename": cmp.Or(b.Title, "document.pdf"), "file_data": dataURL()}}}
	case document && inline && utf8.Valid(s.Data):
		return []part{textPart(heading + "\n" + strings.TrimPrefix(string(s.Data), "\ufeff"))}
	}
	return []part{h.substitute(b, "the model's API does not take it in this form")}
}

// substitute tells both the model and the operator of a block that cannot be sent.
func (h *history) substitute(b events.Block, why string) part {
	s := cmp.Or(b.Source, &events.Source{})
	h.req.Logger.Warn("replaced a block with text", "model", h.chat.Info(), "block", b.Type, "source", s.Type, "reason", why)
	if b.Type == events.BlockAudio && b.Text != "" {
		return textPart("[audio transcript]\n" + b.Text)
	}
	where := s.URL
	if strings.HasPrefix(where, "data:") {
		where = ""
	}
	what := strings.Join(strings.Fields(fmt.Sprint(b.Type, " ", b.Title, " ", s.MediaType, " ", where)), " ")
	return textPart("[Left out: " + what + ", as " + why + ".]")
}
