// Package faults proves the guarantees of docs/architecture.md on three real
// gateways, while they, PostgreSQL, NATS and the links between them fail.
//
//	go test ./internal/faults -run Guarantees -v -timeout 20m -faults 200 -seed 7
//
// The seed fixes the faults and the users' choices. It does not fix timing.
//
// The harness is in the tests. The package itself runs the two services, which the benchmark needs too.
package faults
