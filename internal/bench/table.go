//go:build linux

package main

import (
	"cmp"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// figures are what one round measured, by name.
type figures map[string]float64

func (f figures) String() string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		list = append(list, fmt.Sprintf("%s %.1f", name, f[name]))
	}
	return strings.Join(list, ", ")
}

// show gives a median, the least and the most of its rounds, and the unit that ends its name.
func (f figures) show(name string) string {
	median, least, most, digits := f[name], f[name+" least"], f[name+" most"], 0
	if median < 10 {
		digits = 2
	} else if median < 100 {
		digits = 1
	}
	text := fmt.Sprintf("%.*f %s", digits, median, name[strings.LastIndex(name, " ")+1:])
	if least != most {
		text += fmt.Sprintf(" [%.*f-%.*f]", digits, least, digits, most)
	}
	return text
}

// inTurn measures each contender once in each round, so that a noisy spell
// falls on all of them, and returns each one's medians, with their spread for show.
func (b *bench) inTurn(contenders []contender, measure func(contender) (figures, error)) ([]figures, error) {
	samples := make([]map[string][]float64, len(contenders))
	for i := range samples {
		samples[i] = map[string][]float64{}
	}
	for round := range b.rounds {
		for i, c := range contenders {
			measured, err := measure(c)
			if err != nil {
				return nil, err
			}
			log.Printf("round %d, %s: %s", round+1, c.name, measured)
			for name, value := range measured {
				samples[i][name] = append(samples[i][name], value)
			}
		}
	}
	medians := make([]figures, len(contenders))
	for i := range medians {
		medians[i] = figures{}
		for name, values := range samples[i] {
			medians[i][name] = quantile(values, 0.5)
			medians[i][name+" least"], medians[i][name+" most"] = slices.Min(values), slices.Max(values)
		}
	}
	return medians, nil
}

// quantile sorts values, and returns the one at q.
func quantile[T cmp.Ordered](values []T, q float64) T {
	slices.Sort(values)
	return values[int(q*float64(len(values)))]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// atMost shows a value beside its target, and counts a miss.
func (b *bench) atMost(format string, value, target float64) string {
	return fmt.Sprintf(format+" (%s "+format+")", value, b.verdict(value <= target), target)
}

func (b *bench) atLeast(format string, value, target float64) string {
	return fmt.Sprintf(format+" (%s "+format+")", value, b.verdict(value >= target), target)
}

// within is show, with a target that the median must not exceed.
func (b *bench) within(f figures, name string, target float64) string {
	return fmt.Sprintf("%s (%s %v)", f.show(name), b.verdict(f[name] <= target), target)
}

func (b *bench) verdict(met bool) string {
	if met {
		return "target"
	}
	b.missed++
	return "MISSED"
}

func printTable(title string, rows [][]string) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Printf("\n%s\n", title)
	for _, row := range rows {
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t")) // Flush reports a failure
	}
	return w.Flush()
}
