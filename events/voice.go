package events

// Audio says how a device sends and plays sound. Binary messages, both ways, are bare mono 16-bit little-endian PCM.
type Audio struct {
	Rate int `json:"rate" jsonschema:"minimum=8000,maximum=48000"`
	// BufferMS, if set, is the most sound that the device can hold. Speech is then paced to it.
	BufferMS int `json:"buffer_ms,omitempty"`
	// PushToTalk says that all sound sent is speech, which the device ends with [VoiceCommit].
	PushToTalk bool `json:"push_to_talk,omitempty"`
	// SpeakCards has the assistant read out the cards that are pushed to the device.
	SpeakCards bool `json:"speak_cards,omitempty"`
}

// VoiceTake makes this device the one that speaks and listens in its session. Audio replaces that of its [Hello].
type VoiceTake struct {
	Audio *Audio `json:"audio,omitempty"`
}

// VoiceRelease gives the voice up, so that replies are text alone.
type VoiceRelease struct{}

// VoiceCommit ends what the user says, with push to talk.
type VoiceCommit struct{}

// AudioPlayed says how much of a message's speech the device has played. It answers [AudioClear], and may be sent at any time.
type AudioPlayed struct {
	Message  string `json:"message"`
	PlayedMS int    `json:"played_ms"`
}

// VoiceMoved names the device that has the session's voice, or none.
type VoiceMoved struct {
	Device string `json:"device"`
	Yours  bool   `json:"yours"`
}

// SpeechStarted says that the user is speaking.
type SpeechStarted struct{}

// SpeechPartial is what the user has said so far.
type SpeechPartial struct {
	Text string `json:"text"`
}

// SpeechStopped says that the user has finished. A [MessageAdded] follows if they said anything.
type SpeechStopped struct {
	// Empty says that no message follows. With push to talk that comes as a second event.
	Empty bool `json:"empty,omitempty"`
}

// AudioStarted says that the binary messages that follow speak a message.
type AudioStarted struct {
	Message string `json:"message"`
	Rate    int    `json:"rate"`
}

// AudioDone says that all of a message's sound has been sent.
type AudioDone struct {
	Message string `json:"message"`
}

// AudioClear has the device drop all the sound that it holds, and answer with [AudioPlayed].
type AudioClear struct {
	Message string `json:"message"` // the one that the gateway takes to be playing
}

func (*VoiceTake) CommandType() string    { return "voice.take" }
func (*VoiceRelease) CommandType() string { return "voice.release" }
func (*VoiceCommit) CommandType() string  { return "voice.commit" }
func (*AudioPlayed) CommandType() string  { return "audio.played" }
func (*VoiceMoved) EventType() string     { return "voice.moved" }
func (*SpeechStarted) EventType() string  { return "speech.started" }
func (*SpeechPartial) EventType() string  { return "speech.partial" }
func (*SpeechStopped) EventType() string  { return "speech.stopped" }
func (*AudioStarted) EventType() string   { return "audio.started" }
func (*AudioDone) EventType() string      { return "audio.done" }
func (*AudioClear) EventType() string     { return "audio.clear" }
