package tool

import (
	"cmp"
	"fmt"

	"github.com/unirealtime/unirealtime/events"
)

// The most that one result holds. What is over is left out, and a notice says so.
const (
	MaxResultText   = 64 << 10 // bytes of text and JSON
	MaxResultMedia  = 8 << 20  // bytes of images, sound and documents
	maxResultBlocks = 256
)

// A Result is a call's answer.
type Result struct {
	Content []events.Block
	IsError bool
	// Timer, if set, starts a timer with the call's id, in the same write as the result.
	Timer *events.Timer
	// Await says that something outside has taken on the work. The call
	// becomes a job, which ends when its result is reported to the gateway.
	Await bool
}

// Text returns a result of plain text.
func Text(text string) Result { return Result{Content: []events.Block{events.Text(text)}} }

// Errorf returns a failed result, worded for the model.
func Errorf(format string, args ...any) Result {
	result := Text(fmt.Sprintf(format, args...))
	result.IsError = true
	return result
}

// JSON returns a result that holds v as JSON.
func JSON(v any) Result {
	data, err := events.JSON(v)
	if err != nil {
		return Errorf("the tool ran, but its result is not JSON: %v", err)
	}
	return Result{Content: []events.Block{{Type: events.BlockJSON, JSON: data}}}
}

// Image returns a result that holds an image, of a type such as "image/png".
func Image(mediaType string, data []byte) Result {
	source := &events.Source{Type: events.SourceBase64, MediaType: mediaType, Data: data}
	return Result{Content: []events.Block{{Type: events.BlockImage, Source: source}}}
}

// Component returns a result that shows as a card, made from a registered template
// and values. The model, and any place that cannot show it, gets fallback.
func Component(template string, values any, fallback string) Result {
	result := JSON(values)
	if !result.IsError {
		result.Content[0] = events.Block{Type: events.BlockComponent, Template: template, JSON: result.Content[0].JSON, Text: fallback}
	}
	return result
}

// Bounded returns the result within the limits above, and fit to be stored.
func (r Result) Bounded() Result {
	text, media := MaxResultText, MaxResultMedia
	content := make([]events.Block, 0, len(r.Content))
	over := 0
	for _, b := range r.Content {
		if b.Type == events.BlockJSON && (len(b.JSON) > text || events.CheckJSON(b.JSON) != nil) {
			b = events.Text(string(b.JSON))
		}
		room, size := &text, len(b.Text)+len(b.JSON)
		if b.Type != events.BlockText && b.Type != events.BlockJSON {
			encoded, err := events.JSON(b)
			if err = cmp.Or(err, events.CheckJSON(encoded)); err != nil {
				return Errorf("the tool ran, but a block of its result is not JSON: %v", err)
			}
			room, size = &media, len(encoded)*3/4 // as base64
		}
		switch {
		case len(content) == maxResultBlocks:
			over += size
		case size <= *room:
			content, *room = append(content, b), *room-size
		case b.Type == events.BlockText && text > 0:
			kept := events.Cut(b.Text, text)
			content, text, over = append(content, events.Text(kept)), 0, over+size-len(kept)
		default:
			over += size
		}
	}
	if over > 0 {
		content = append(content, events.Text(fmt.Sprintf("\n[The result was too large, and was cut: %d more bytes were left out.]", over)))
	}
	r.Content = content
	return r
}
