//go:build unix

package wire

import "syscall"

// tryWrite writes what the kernel takes at once. An error is left for the blocking write that follows to find.
func tryWrite(conn syscall.RawConn, data []byte) (n int) {
	_ = conn.Write(func(fd uintptr) bool {
		n, _ = syscall.Write(int(fd), data)
		return true
	})
	return max(n, 0)
}
