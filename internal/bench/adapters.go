//go:build linux

package main

import (
	"context"
	"fmt"
)

// adapters measures each provider's CPU for a token, beside a relay on its SDK's typed stream.
func adapters(ctx context.Context, b *bench) error {
	load := tokenLoad{sessions: 60, rate: 200, turns: 1, target: 0.5}
	providers := []string{"openai", "openai-responses", "anthropic"}
	var contenders []contender
	for _, p := range providers {
		flags := []string{"--model", p + "/bench"}
		contenders = append(contenders, contender{name: "relay, " + p, peer: true, flags: flags}, contender{name: "gateway, " + p, flags: flags})
	}
	medians, err := b.inTurn(contenders, func(c contender) (figures, error) { return load.measure(ctx, b, c) })
	if err != nil {
		return err
	}
	rows := [][]string{{"", "relay's CPU/token", "gateway's", "of the relay's"}}
	for i, p := range providers {
		relay, gateway := medians[2*i]["CPU µs"], medians[2*i+1]["CPU µs"]
		rows = append(rows, []string{p, fmt.Sprintf("%.1f µs", relay), fmt.Sprintf("%.1f µs", gateway), b.atMost("%.2fx", gateway/relay, load.target)})
	}
	return printTable(fmt.Sprintf("Each provider, with %d sessions at %d tokens/s", load.sessions, load.rate), rows)
}
