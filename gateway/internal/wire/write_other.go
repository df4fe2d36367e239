//go:build !unix

package wire

import "syscall"

// tryWrite leaves all to the writer goroutine, as this system has no write that returns at once.
func tryWrite(syscall.RawConn, []byte) int { return 0 }
