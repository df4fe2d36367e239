package model

// All audio here is mono 16-bit little-endian PCM, in whole samples. The session
// resamples it to and from each device's rate, and paces what it sends them.
//
// The session decides when a turn starts, for speech as for text. A spoken turn is:
//
//	in:  Listen, then Audio…
//	out: SpeechStarted, any Partial, Heard (and later Transcript, if Heard had no text)
//	in:  *Request, whose last message has the ID of Heard
//	out: Delta and Speech…, Done; and Spoken, before or after Done
//
// A model that begins to answer by itself holds its output until that request comes.

// Listen says that [Audio] will follow. It is sent again when the voice moves to another device.
type Listen struct {
	// PushToTalk says that the device marks the end of speech with [Commit], so the model must not detect it.
	PushToTalk bool
	// Conversation is what has been said so far, for a model that must be set up before it hears. Its ID is empty.
	Conversation *Request
}

// Audio is more sound from the user, at the rate of [Info].Listens. The model owns PCM from then on.
type Audio struct{ PCM []byte }

// Commit ends what the user says, with push to talk. The model answers with [Heard] or [Silence].
type Commit struct{}

// Mute says that no more [Audio] comes until the next [Listen]. What has come since the last [Heard] is dropped.
type Mute struct{}

// Truncate says how much of a reply's speech the user heard. It follows the reply's [Cancel].
type Truncate struct {
	ID string
	// PlayedMS is never more than the speech that the model gave.
	PlayedMS int
}

// SpeechStarted says that the user has begun to speak, which interrupts the assistant. [Heard] or [Silence] follows.
// With push to talk the session knows that by itself, and the model need not say it.
type SpeechStarted struct{}

// Partial is what the user has said so far, in full.
type Partial struct {
	Text string
	// Paused says that this may be all, so a speculative turn is worth starting.
	Paused bool
}

// Heard is the user's finished utterance. It takes its place in the conversation at once, even if Text is yet to come.
type Heard struct {
	ID   string // unique within the session, for ever
	Text string
}

// Transcript is the late text of [Heard].
type Transcript struct {
	ID   string
	Text string
}

// Silence says that what began as speech came to nothing. Err, an *events.Error,
// is set if the cause is a failure that the user should be told of. It may also come unasked.
type Silence struct{ Err error }

// Speech is more of a reply's sound. The session owns PCM from then on.
type Speech struct {
	ID   string
	Rate int // the same for all of one reply
	PCM  []byte
	// Through, if not 0, says that the reply's sound up to the end of PCM speaks its first Through bytes of text.
	// Between such marks, and without them, the session takes the pace of speech to be even.
	Through int
}

// Spoken ends the speech of a request that had Speak set, even if there was none, unless the request failed
// or was cancelled. Err, an *events.Error, is set if the text came but could not all be spoken.
type Spoken struct {
	ID  string
	Err error
}

// Withdraw says that the provider no longer wants some of the calls of its reply, counted from 0.
type Withdraw struct {
	ID    string
	Calls []int
}

func (Listen) input()         {}
func (Audio) input()          {}
func (Commit) input()         {}
func (Mute) input()           {}
func (Truncate) input()       {}
func (SpeechStarted) output() {}
func (Partial) output()       {}
func (Heard) output()         {}
func (Transcript) output()    {}
func (Silence) output()       {}
func (Speech) output()        {}
func (Spoken) output()        {}
func (Withdraw) output()      {}
