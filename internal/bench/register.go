//go:build linux

package main

func init() {
	scenarios["capacity"], scenarios["devices"], scenarios["history"] = capacity, devices, history
	scenarios["progress"], scenarios["resume"], scenarios["start"] = progress, resume, start
	scenarios["telemetry"], scenarios["timers"], scenarios["tools"] = telemetry, timers, tools
}
