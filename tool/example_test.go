package tool_test

import (
	"context"
	"fmt"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/tooltest"
)

func ExampleNew() {
	type args struct {
		Text  string `json:"text" jsonschema_description:"What to label."`
		Count int    `json:"count,omitempty" jsonschema:"minimum=1,default=2"`
	}
	label := tool.New(tool.Descriptor{Name: "label", Description: "Word a label.", Scope: tool.Read, AutoApprove: true},
		func(_ context.Context, _ *tool.Call, a args) (string, error) {
			return fmt.Sprint(a.Count, " × ", a.Text), nil
		})

	fmt.Println(tooltest.Run(context.Background(), label, `{"text": "jam"}`).Text())
	fmt.Println(tooltest.Run(context.Background(), label, `{"text": "jam", "count": 0}`).Text())
	// Output:
	// "2 × jam"
	// invalid arguments; correct them and call again:
	// - at '/count': minimum: got 0, want 1
}

func ExamplePolicy() {
	type args struct {
		Room string `json:"room"`
	}
	heat := tool.New(tool.Descriptor{Name: "heat"}, func(context.Context, *tool.Call, args) (string, error) { return "on", nil })
	heat.Approve = tool.Policy(func(_ context.Context, _ *tool.Call, a args) (tool.Verdict, error) {
		return tool.Ask("Heat the "+a.Room+"?", events.RememberOption{ID: a.Room, Label: "Always allow the " + a.Room}), nil
	})

	verdict := tooltest.Run(context.Background(), heat, args{Room: "hall"}).Verdict
	fmt.Println(verdict.Summary, verdict.Options[0].Label)
	// Output: Heat the hall? Always allow the hall
}

func ExampleDescriptor_Schema() {
	d := tool.Descriptor{Parameters: []byte(`{"type": "object", "properties": {"city": {"type": "string"}}}`)}
	schema, err := d.Schema(tool.SchemaFormat{Dialect: tool.OpenAIStrict})
	fmt.Println(string(schema), err)
	// Output: {"type":"object","properties":{"city":{"anyOf":[{"type":"string"},{"type":"null"}]}},"required":["city"],"additionalProperties":false} <nil>
}
