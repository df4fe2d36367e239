package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

const (
	// soundRate, in bytes a second, is half of what the gateway takes, which leaves room for a network that bunches messages.
	soundRate  = 240_000
	leastSound = 256 // the gateway counts a smaller message as this
	maxFrame   = 4 << 10
)

// ErrOffline is what [Client.Speak] returns when there is no socket. Sound is not kept for the next one.
var ErrOffline = errors.New("the connection is lost, so the sound was dropped")

// Sound is the client's own event: the next piece of the speech that the last
// *[events.AudioStarted] announced, as mono 16-bit little-endian PCM.
type Sound struct{ PCM []byte }

// EventType implements [events.Event].
func (*Sound) EventType() string { return "client.sound" }

// Speak sends mono 16-bit little-endian PCM, at the rate stated in [Config.Device]
// or by an *[events.VoiceTake], after the commands sent before it. It returns once
// the sound is written: at once for a microphone's, while a recording is paced
// to what the gateway takes. Events must be read meanwhile.
func (c *Client) Speak(ctx context.Context, pcm []byte) error {
	if len(pcm)%2 != 0 {
		return fmt.Errorf("the sound has %d bytes, which is not a whole number of 16-bit samples", len(pcm))
	}
	for frame := range slices.Chunk(pcm, maxFrame) {
		if err := c.pace.WaitN(ctx, max(len(frame), leastSound)); err != nil {
			return err
		}
		written := make(chan error, 1)
		err := c.outbox.add(parcel{data: slices.Clone(frame), written: written})
		if err == nil {
			select {
			case err = <-written:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if err != nil {
			if ended := context.Cause(c.ctx); ended != nil {
				return ended
			}
			return err
		}
	}
	return nil
}
