package shell

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// The bytes of output that are kept from its start and its end, and that are shown as progress.
const (
	maxHead     = 8 << 10
	maxTail     = 20 << 10
	maxProgress = 2 << 10
)

// output keeps the two ends of what a command writes.
type output struct {
	mu      sync.Mutex
	kept    []byte // the head, and then the tail
	dropped int64  // between them
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.kept = append(o.kept, p...)
	if over := len(o.kept) - maxHead - maxTail; over > 0 {
		o.kept, o.dropped = append(o.kept[:maxHead], o.kept[maxHead+over:]...), o.dropped+int64(over)
	}
	return len(p), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.dropped == 0 {
		return plain(o.kept)
	}
	return fmt.Sprintf("%s\n[%d bytes are left out.]\n%s", plain(o.kept[:maxHead]), o.dropped, plain(o.kept[maxHead:]))
}

func (o *output) latest() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return plain(o.kept[max(0, len(o.kept)-maxProgress):])
}

// controls are a terminal's escape sequences, and the control characters but tab and line feed.
var controls = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)|[^\P{Cc}\t\n]`)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// plain returns output as text that is safe to show.
func plain(data []byte) string {
	return controls.ReplaceAllString(lineEnds.Replace(strings.ToValidUTF8(string(data), "\ufffd")), "")
}
