// Package soak holds a test that churns users through the real binary, lets it
// rest, and checks that it gave back what it took.
//
//	go test ./internal/soak -v -timeout 40m -soak 30m
package soak
