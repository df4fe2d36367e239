package pcm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

var le = binary.LittleEndian

// WAV returns a WAV file that holds data.
func WAV(data []byte, rate int) []byte {
	data = data[:len(data)&^1]
	file := le.AppendUint32(append(make([]byte, 0, 44+len(data)), "RIFF"...), uint32(36+len(data)))
	file = append(file, "WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00"...) // 16 bytes long: integers, one channel
	file = le.AppendUint32(le.AppendUint32(file, uint32(rate)), uint32(2*rate))
	file = le.AppendUint32(append(file, "\x02\x00\x10\x00data"...), uint32(len(data))) // 2 bytes a sample, 16 bits
	return append(file, data...)
}

// ReadWAV reads a whole WAV file, as [OpenWAV] does, and brings its rate within [MinRate] and [MaxRate].
func ReadWAV(r io.Reader) (data []byte, rate int, err error) {
	sound, from, err := OpenWAV(r)
	if err == nil {
		data, err = io.ReadAll(sound)
	}
	if err != nil {
		return nil, 0, err
	}
	rate = min(max(from, MinRate), MaxRate)
	resampler := NewResampler(from, rate)
	return append(resampler.Convert(data), resampler.Flush()...), rate, nil
}

// OpenWAV reads a WAV file's header, and returns its sound as it comes: mono and
// 16-bit, whatever the file's channels and depth. The sound may end before the
// header says, as it does in a file that was written to a pipe.
func OpenWAV(r io.Reader) (sound io.Reader, rate int, err error) {
	var head [12]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, 0, ended(err, errNotWAV)
	}
	if kind := string(head[:4]); kind != "RIFF" && kind != "RF64" || string(head[8:]) != "WAVE" {
		return nil, 0, errNotWAV
	}
	var d *decoder
	for {
		if _, err := io.ReadFull(r, head[:8]); err != nil {
			return nil, 0, ended(err, errNoSound)
		}
		name, size := string(head[:4]), int64(le.Uint32(head[4:]))
		if name == "data" && d == nil {
			return nil, 0, errNoSound
		}
		if name == "data" {
			if d.from = r; size > 0 && size < 0x7fff0000 { // writers that cannot seek put 0 or a huge size
				d.from = io.LimitReader(r, size)
			}
			return d, d.rate, nil
		}
		var format [26]byte
		n, err := io.ReadFull(r, format[:min(size, int64(len(format)))])
		if err == nil {
			_, err = io.CopyN(io.Discard, r, size+size%2-int64(n))
		}
		if err != nil {
			return nil, 0, ended(err, errNoSound)
		}
		if name == "fmt " {
			if d, err = newDecoder(format); err != nil {
				return nil, 0, err
			}
		}
	}
}

const convert = "convert it, as with: ffmpeg -i FILE -ar 16000 -ac 1 out.wav"

var (
	errNotWAV  = errors.New("this is not a WAV file; " + convert)
	errNoSound = errors.New("the WAV file is damaged or cut short before its sound begins")
)

// ended gives the meaning of an early end, and leaves other errors alone.
func ended(err, meaning error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return meaning
	}
	return err
}

// encodings read one sample, on the 16-bit scale. The key is the format's tag and the bytes of a sample.
var encodings = map[[2]int]func([]byte) float64{
	{1, 1}: func(b []byte) float64 { return (float64(b[0]) - 128) * 256 },
	{1, 2}: func(b []byte) float64 { return float64(int16(le.Uint16(b))) },
	{1, 3}: func(b []byte) float64 { return float64(int16(le.Uint16(b[1:]))) + float64(b[0])/256 },
	{1, 4}: func(b []byte) float64 { return float64(int32(le.Uint32(b))) / 65536 },
	{3, 4}: func(b []byte) float64 { return float64(math.Float32frombits(le.Uint32(b))) * 32768 },
	{3, 8}: func(b []byte) float64 { return math.Float64frombits(le.Uint64(b)) * 32768 },
}

type decoder struct {
	from                  io.Reader
	rate, channels, width int
	sample                func([]byte) float64
	in                    []byte // less than one sample of every channel, between reads
	out                   bytes.Buffer
	err                   error
}

func newDecoder(format [26]byte) (*decoder, error) {
	tag, bits := int(le.Uint16(format[:])), int(le.Uint16(format[14:]))
	if tag == 0xfffe { // the extensible format
		tag = int(le.Uint16(format[24:]))
	}
	d := &decoder{channels: int(le.Uint16(format[2:])), rate: int(le.Uint32(format[4:])), width: (bits + 7) / 8, in: make([]byte, 0, 32<<10)}
	if d.sample = encodings[[2]int{tag, d.width}]; d.sample == nil {
		return nil, fmt.Errorf("the WAV file is compressed (format %d, %d bits); %s", tag, bits, convert)
	}
	if d.channels < 1 || d.channels > 64 || d.rate < 4000 || d.rate > 384000 {
		return nil, fmt.Errorf("the WAV file has %d channels at %d Hz, where 1 to 64 at 4000 to 384000 can be read; %s", d.channels, d.rate, convert)
	}
	return d, nil
}

func (d *decoder) Read(p []byte) (int, error) {
	for d.out.Len() == 0 {
		if d.err != nil {
			return 0, d.err
		}
		var n int
		n, d.err = d.from.Read(d.in[len(d.in):cap(d.in)])
		rest := d.in[:len(d.in)+n]
		for len(rest) >= d.channels*d.width {
			var sum float64
			for range d.channels {
				if v := d.sample(rest); !math.IsNaN(v) {
					sum += min(max(v, math.MinInt16), math.MaxInt16)
				}
				rest = rest[d.width:]
			}
			d.out.Write(le.AppendUint16(d.out.AvailableBuffer(), uint16(int16(math.Round(sum/float64(d.channels))))))
		}
		d.in = append(d.in[:0], rest...)
	}
	return d.out.Read(p)
}
