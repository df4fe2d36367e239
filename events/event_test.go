package events_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
)

func TestEveryTypeComesBackAsItself(t *testing.T) {
	for _, e := range events.Events() {
		data, _ := events.Marshal(e)
		if back, err := events.Unmarshal(data); reflect.TypeOf(back) != reflect.TypeOf(e) {
			t.Errorf("%s came back as %T, %v", data, back, err)
		}
	}
	for _, c := range events.Commands() {
		data, _ := events.MarshalCommand(c)
		if back, err := events.UnmarshalCommand(data); reflect.TypeOf(back) != reflect.TypeOf(c) {
			t.Errorf("%s came back as %T, %v", data, back, err)
		}
	}
	if _, err := events.Unmarshal([]byte(`{"type":"from.the.future"}`)); !errors.Is(err, events.ErrUnknownType) {
		t.Errorf("an unknown type gave %v", err)
	}
}

func TestBlocksKeepAllButTheirOpaqueData(t *testing.T) {
	content := []events.Block{
		{Type: events.BlockText, Text: "a < b", Citations: []events.Citation{{Type: "url", URL: "https://example.org", End: 5}}},
		{Type: events.BlockImage, Source: &events.Source{Type: events.SourceBase64, MediaType: "image/png", Data: []byte{0, 255}}},
		{Type: events.BlockDocument, Source: &events.Source{Type: events.SourceBlocks, Content: []events.Block{events.Text("page")}}},
		{Type: events.BlockJSON, JSON: json.RawMessage(`12345678901234567890.10`)},
		{Type: events.BlockReasoning, Text: "Hmm.", Opaque: &events.Opaque{Provider: "p", Data: json.RawMessage(`"signature"`)}},
	}
	data, _ := events.Marshal(&events.MessageAdded{Content: content})
	back, err := events.Unmarshal(data)
	content[4].Opaque = nil
	if err != nil || !reflect.DeepEqual(back.(*events.MessageAdded).Content, content) {
		t.Errorf("%s came back as %+v, %v", data, back, err)
	}
}

func TestNestingIsCountedOutsideStrings(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for text, ok := range map[string]bool{nested(100): true, nested(101): false, `"\"` + nested(500) + `"`: true, `["\\",` + nested(100) + `]`: false} {
		if err := events.CheckJSON([]byte(text)); (err == nil) != ok {
			t.Errorf("%.20s…: %v", text, err)
		}
	}
}

func FuzzCommandDecoder(f *testing.F) {
	for _, c := range events.Commands() {
		data, _ := events.MarshalCommand(c)
		f.Add(data)
	}
	f.Add([]byte(`{"type":"message.send","content":[{"type":"image","source":{"type":"base64","data":"AA=="}}],"context":{"a":1}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := events.UnmarshalCommand(data)
		if err != nil || events.CheckJSON(data) != nil {
			return
		}
		again, err := events.MarshalCommand(c)
		if err != nil || events.CheckJSON(again) != nil {
			t.Fatalf("%q was taken, and cannot be sent on: %v", data, err)
		}
	})
}
