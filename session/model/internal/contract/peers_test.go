package contract_test

import (
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/standin/aimock"
	"github.com/unirealtime/unirealtime/session/model"
)

func TestAToolRoundTripWithAimock(t *testing.T) {
	url := aimock.Start(t, "testdata/aimock.json") + "/v1"
	each(t, func(t *testing.T, p provider) {
		m := p.open(t, model.Settings{BaseURL: url})
		req := &model.Request{Messages: says("How is the weather?"), Tools: toolSet("weather.now")}
		equal(t, describe(converse(t, m, req, events.Text("sleet"))), `tool_call weather.now{"city":"Tromsø"}`)
		reply := converse(t, m, req)
		equal(t, describe(reply), "text Expect sleet in Tromsø, so take a coat.")
	})
}
