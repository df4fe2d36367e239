module github.com/unirealtime/unirealtime/internal/bench

go 1.26.0

require (
	github.com/coder/websocket v1.8.15
	github.com/golang-jwt/jwt/v5 v5.3.1
	github.com/openai/openai-go/v3 v3.105.0
	github.com/tidwall/gjson v1.21.0
	github.com/unirealtime/unirealtime v0.0.0
	golang.org/x/sync v0.25.0
	golang.org/x/sys v0.49.0
)

require (
	github.com/tidwall/match v1.1.1 // indirect
	github.com/tidwall/pretty v1.3.0 // indirect
	github.com/tidwall/sjson v1.2.5 // indirect
)

replace github.com/unirealtime/unirealtime => ../..
