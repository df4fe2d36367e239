package pcm_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"testing"

	"github.com/unirealtime/unirealtime/internal/pcm"
)

func tone(hertz float64, rate int) (data []byte) {
	for i := range rate / 4 {
		data = binary.LittleEndian.AppendUint16(data, uint16(int16(math.Round(16000*math.Sin(2*math.Pi*hertz*float64(i)/float64(rate))))))
	}
	return data
}

func whole(data []byte, from, to int) []byte {
	r := pcm.NewResampler(from, to)
	return append(bytes.Clone(r.Convert(data)), r.Flush()...)
}

// worst is the largest difference between two sounds, away from their ends.
func worst(a, b []byte) (difference float64) {
	for i := 400; i < min(len(a), len(b))-400; i += 2 {
		difference = max(difference, math.Abs(float64(int16(binary.LittleEndian.Uint16(a[i:])))-float64(int16(binary.LittleEndian.Uint16(b[i:])))))
	}
	return difference
}

var ratios = [][2]int{{24000, 24000}, {48000, 24000}, {8000, 48000}, {48000, 8000}, {44100, 16000}, {22050, 24000}, {16001, 24000}}

func TestAToneKeepsItsShapeAndLength(t *testing.T) {
	for _, r := range ratios {
		got, want := whole(tone(1000, r[0]), r[0], r[1]), tone(1000, r[1])
		if d := worst(got, want); d > 16 || math.Abs(float64(len(got)-len(want))) > 4 {
			t.Errorf("%v: %d bytes for %d, and off by %v", r, len(got), len(want), d)
		}
	}
}

func TestWhatTheLowerRateCannotHoldIsRemoved(t *testing.T) {
	if d := worst(whole(tone(9000, 48000), 48000, 16000), make([]byte, 8000)); d > 16 {
		t.Errorf("a 9 kHz tone folds back at %v of 16000", d)
	}
}

func TestSplittingWithinASampleChangesNothing(t *testing.T) {
	for _, ratio := range ratios {
		data, r := tone(440, ratio[0]), pcm.NewResampler(ratio[0], ratio[1])
		var got []byte
		for rest, i := data, 0; len(rest) > 0; i++ {
			n := min([]int{3, 5, 4, 1, 961}[i%5], len(rest))
			got, rest = append(got, r.Convert(rest[:n:n])...), rest[n:]
		}
		if !bytes.Equal(append(got, r.Flush()...), whole(data, ratio[0], ratio[1])) {
			t.Errorf("%v: the split input gave other output", ratio)
		}
	}
}
