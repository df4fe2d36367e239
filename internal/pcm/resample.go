// Package pcm handles mono 16-bit little-endian sound.
package pcm

import (
	"encoding/binary"
	"math"
	"sync"
	"time"
)

// The sample rates that devices may use.
const (
	MinRate = 8000
	MaxRate = 48000
)

// Duration is how long n bytes of sound last.
func Duration(n, rate int) time.Duration {
	return time.Duration(n/2) * time.Second / time.Duration(rate)
}

// Bytes is the size of the whole samples in d of sound.
func Bytes(d time.Duration, rate int) int { return 2 * int(d*time.Duration(rate)/time.Second) }

const (
	crossings = 16   // of the filter's sinc, on each side
	maxPhases = 512  // between two samples; odd ratios use the nearest
	passband  = 0.92 // of the lower rate's Nyquist frequency
)

// A Resampler converts a stream between rates, with a windowed-sinc filter. The
// output does not depend on how the input is split, even within a sample.
type Resampler struct {
	*filter           // nil if the rates are the same
	spare   []byte    // half a sample
	input   []float32 // from the first sample that the next output needs
	phase   int       // the next output's place after that, in 1/up of a sample
}

type filter struct {
	up, down int
	taps     int
	phases   [][]float32
}

var filters sync.Map // by [2]int of the usual rates

// NewResampler returns a resampler from one rate to another.
func NewResampler(from, to int) *Resampler {
	if from == to {
		return &Resampler{}
	}
	known, ok := filters.Load([2]int{from, to})
	if !ok {
		known = design(from, to)
		if usual := func(rate int) bool { return rate%4000 == 0 || rate%11025 == 0 }; usual(from) && usual(to) {
			filters.Store([2]int{from, to}, known)
		}
	}
	f := known.(*filter)
	return &Resampler{filter: f, input: make([]float32, f.taps/2-1)} // so that the output begins where the input does
}

func design(from, to int) *filter {
	gcd := from
	for rest := to; rest > 0; {
		gcd, rest = rest, gcd%rest
	}
	cutoff := passband * min(1, float64(to)/float64(from))
	half := 2 * int(math.Ceil(crossings/cutoff/2))
	f := &filter{up: to / gcd, down: from / gcd, taps: 2 * half}
	f.phases = make([][]float32, min(f.up, maxPhases))
	for p := range f.phases {
		f.phases[p] = make([]float32, f.taps)
		for i := range f.taps {
			x := float64(i-half+1) - float64(p)/float64(len(f.phases))
			weight := cutoff
			if x != 0 {
				weight = math.Sin(math.Pi*cutoff*x) / (math.Pi * x)
			}
			angle := math.Pi * x / float64(half)
			f.phases[p][i] = float32(weight * (0.42 + 0.5*math.Cos(angle) + 0.08*math.Cos(2*angle))) // Blackman's window
		}
	}
	return f
}

// Convert returns the whole samples that data completes. It may return data itself.
func (r *Resampler) Convert(data []byte) []byte {
	if len(r.spare) > 0 {
		data, r.spare = append(r.spare, data...), nil
	}
	if whole := len(data) &^ 1; whole < len(data) {
		data, r.spare = data[:whole], []byte{data[whole]}
	}
	if r.filter == nil {
		return data
	}
	for i := 0; i < len(data); i += 2 {
		r.input = append(r.input, float32(int16(binary.LittleEndian.Uint16(data[i:]))))
	}
	out, at := make([]byte, 0, len(data)*r.up/r.down+4), 0
	for ; at+r.taps <= len(r.input); at, r.phase = at+r.phase/r.up, r.phase%r.up {
		sample := dot(r.phases[r.phase*len(r.phases)/r.up], r.input[at:])
		out = binary.LittleEndian.AppendUint16(out, uint16(int16(math.RoundToEven(float64(max(min(sample, math.MaxInt16), math.MinInt16))))))
		r.phase += r.down
	}
	r.input = r.input[:copy(r.input, r.input[at:])]
	return out
}

// Flush ends the stream, and returns the millisecond or two that the filter still holds.
func (r *Resampler) Flush() []byte {
	if r.spare = nil; r.filter == nil {
		return nil
	}
	return r.Convert(make([]byte, r.taps))
}

// dot needs a multiple of four weights.
func dot(weights, samples []float32) float32 {
	var a, b, c, d float32
	for len(weights) >= 4 && len(samples) >= 4 {
		a, b, c, d = a+weights[0]*samples[0], b+weights[1]*samples[1], c+weights[2]*samples[2], d+weights[3]*samples[3]
		weights, samples = weights[4:], samples[4:]
	}
	return a + b + c + d
}
