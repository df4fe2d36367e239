package main

type sessionsCommand struct {
	adminFlags
}
