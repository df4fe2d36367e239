// Package when reads durations and times as people and models write them.
package when

import "time"

// A Duration is a time.Duration that JSON, YAML and flags spell as a phrase.
type Duration time.Duration
