package files_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/internal/need"
)

// BenchmarkGrep searches 10,000 files of about 6 KB by turns with the system's grep, and reports the medians.
func BenchmarkGrep(b *testing.B) {
	grep := need.Program(b, "grep")
	d, random := newDesk(b), rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("func return if err != nil { } := the session user Event context.Context // 42 range string café for Name(x) needs handle")
	for i := range 10_000 {
		var text strings.Builder
		for range 20 + random.IntN(240) {
			for range 1 + random.IntN(14) {
				text.WriteString(words[random.IntN(len(words))] + " ")
			}
			text.WriteString("\n")
		}
		if i%100 == 0 {
			text.WriteString("func NeedleHandler() // TODO 555-0100\n")
		}
		d.put(fmt.Sprintf("%d/%d/%d.go", i/1000, i/20%50, i), text.String())
	}
	for _, c := range []struct{ name, flag, pattern string }{
		{"literal", "-F", "NeedleHandler"},
		{"ignore-case", "-Fi", "needlehandler"},
		{"regexp", "-E", `func [A-Z]\w+Handler\(`},
		{"alternatives", "-E", `TODO|FIXME|XXX`},
		{"classes", "-E", `[0-9]{3}[-.][0-9]{4}`},
		{"wide-classes", "-E", `[A-Z]{4}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			var ours, theirs []time.Duration
			for b.Loop() {
				cmd := exec.Command(grep, "-rnI", c.flag, c.pattern, ".")
				cmd.Dir, cmd.Env = d.dir, []string{"LC_ALL=C"} // its fastest
				began := time.Now()
				want, err := cmd.Output()
				theirs, began = append(theirs, time.Since(began)), time.Now()
				got := d.run("grep", args{"pattern": c.pattern, "literal": c.flag != "-E", "ignore_case": c.flag == "-Fi"}).Text()
				ours = append(ours, time.Since(began))
				if err != nil || !slices.Equal(slices.Sorted(strings.Lines(got+"\n")), slices.Sorted(strings.Lines(strings.ReplaceAll(string(want), "./", "")))) {
					b.Fatalf("the answers differ (%v): %.200s", err, got)
				}
			}
			median := func(times []time.Duration) float64 { slices.Sort(times); return times[len(times)/2].Seconds() * 1000 }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "ms")
			b.ReportMetric(median(theirs), "grep-ms")
			b.ReportMetric(median(ours)/median(theirs), "ratio")
		})
	}
}
