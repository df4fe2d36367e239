package telemetry

import (
	"strings"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/model"
)

// maxContent is the most bytes of any one text in a span.
const maxContent = 16 << 10

// A message and its parts have the JSON form of the GenAI conventions.
type message struct {
	Role   model.Role `json:"role"`
	Parts  []part     `json:"parts"`
	Finish string     `json:"finish_reason,omitempty"`
}

type part struct {
	Type      string `json:"type"`
	Content   string `json:"content,omitempty"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Response  string `json:"response,omitempty"`
}

func (w *Watch) wantsContent(s span) bool { return w.metrics.cfg.Content && s.IsRecording() }

func cut(text string) string { return events.Cut(text, maxContent) }

// inputMessages has only what follows the assistant's last message. The rest is in earlier spans.
func inputMessages(all []model.Message) string {
	var fresh []message
	for _, m := range all {
		if m.Role == model.Assistant {
			fresh = nil
		} else {
			fresh = append(fresh, message{Role: m.Role, Parts: parts(m.Content)})
		}
	}
	return encode(fresh)
}

func outputMessages(reply model.Reply) string {
	return encode([]message{{Role: model.Assistant, Parts: parts(reply.Content), Finish: finishReason(reply)}})
}

func encode(messages []message) string {
	data, _ := events.JSON(messages) // strings always encode
	return string(data)
}

// parts gives only the type of media.
func parts(blocks []events.Block) []part {
	list := make([]part, len(blocks))
	for i, b := range blocks {
		switch b.Type {
		case events.BlockToolCall:
			list[i] = part{Type: "tool_call", ID: b.Call, Name: b.Tool, Arguments: cut(string(b.Arguments))}
		case events.BlockToolResult:
			list[i] = part{Type: "tool_call_response", ID: b.Call, Response: resultText(b.Content)}
		default:
			list[i] = part{Type: string(b.Type), Content: resultText(blocks[i : i+1])}
		}
	}
	return list
}

func resultText(blocks []events.Block) string {
	var text strings.Builder
	for _, b := range blocks {
		text.WriteString(cut(b.Text))
		text.Write(b.JSON)
	}
	return cut(text.String())
}
