package pcm_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/unirealtime/unirealtime/internal/pcm"
)

func pack(values ...any) (data []byte) {
	for _, v := range values {
		if text, ok := v.(string); ok {
			v = []byte(text)
		}
		data, _ = binary.Append(data, binary.LittleEndian, v)
	}
	return data
}

func chunk(name string, values ...any) []byte {
	data := pack(values...)
	return pack(name, uint32(len(data)), data, make([]byte, len(data)%2))
}

func format(tag, channels, bits uint16, more ...any) []byte {
	return chunk("fmt ", tag, channels, uint32(22050), uint32(22050*int(channels*bits/8)), channels*bits/8, bits, pack(more...))
}

func file(chunks ...any) []byte { return chunk("RIFF", "WAVE", pack(chunks...)) }

func TestWAVFilesOfEveryUsualKindGiveTheSameSound(t *testing.T) {
	want := pack([]int16{16384, -32768})
	if got := pcm.WAV(want, 22050); !bytes.Equal(got, file(format(1, 1, 16), chunk("data", want))) {
		t.Errorf("wrote %q", got)
	}
	for name, data := range map[string][]byte{
		"stereo":     file(format(1, 2, 16), chunk("data", []int16{16000, 16768, -32768, -32768})),
		"8-bit":      file(format(1, 1, 8), chunk("data", []byte{192, 0})),
		"extensible": file(format(0xfffe, 1, 24, uint16(22), uint16(24), uint32(4), uint16(1), make([]byte, 14)), chunk("data", []byte{0, 0, 64, 0, 0, 128})),
		"32-bit":     file(format(1, 1, 32), chunk("data", []int32{1 << 30, -1 << 31})),
		"loud float": file(format(3, 1, 32), chunk("data", []float32{0.5, -3})),
		"double":     file(format(3, 1, 64), chunk("data", []float64{0.5, -1})),
		"with tags":  file(chunk("JUNK", "odd"), format(1, 1, 16), chunk("LIST", make([]byte, 99)), chunk("data", want), chunk("id3 ", "title")),
		"piped":      file(format(1, 1, 16), "data", uint32(0xffffffff), want),
		"unsized":    file(format(1, 1, 16), "data", uint32(0), want),
		"cut short":  append(file(format(1, 1, 16), "data", uint32(100), want), 7),
	} {
		if got, rate, err := pcm.ReadWAV(iotest.OneByteReader(bytes.NewReader(data))); err != nil || rate != 22050 || !bytes.Equal(got, want) {
			t.Errorf("%s: %v at %d, %v", name, got, rate, err)
		}
	}
	if got, rate, err := pcm.ReadWAV(bytes.NewReader(pcm.WAV(tone(440, 96000), 96000))); err != nil || rate != 48000 || len(got) != 24000 {
		t.Errorf("a studio's rate: %d bytes at %d, %v", len(got), rate, err)
	}
}

func TestAFileThatCannotBeReadSaysWhy(t *testing.T) {
	for want, data := range map[string][]byte{
		"not a WAV":  []byte("ID3\x04 and then an MP3"),
		"ffmpeg":     nil,
		"compressed": file(format(0x55, 1, 0), chunk("data", "xx")),
		"0 channels": file(format(1, 0, 16), chunk("data", "xx")),
		"cut short":  file(format(1, 1, 16)),
		"damaged":    file(chunk("data", "xx")),
	} {
		if _, _, err := pcm.ReadWAV(bytes.NewReader(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADamagedHeaderGivesAnErrorOrUsableSound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := pcm.WAV(make([]byte, 64), 16000)
		data[rapid.IntRange(12, 43).Draw(t, "at")] = rapid.Byte().Draw(t, "to")
		if got, rate, err := pcm.ReadWAV(bytes.NewReader(data)); err == nil && (len(got)%2 != 0 || rate < pcm.MinRate || rate > pcm.MaxRate) {
			t.Fatalf("%d bytes at %d", len(got), rate)
		}
	})
}
