package model

// Settings choose a model and its server. Each text provider takes them as its Config.
type Settings struct {
	// Name is the server's name for the model.
	Name string
	// BaseURL defaults to the provider's variable, such as OPENAI_BASE_URL, or else to its own service.
	BaseURL string
	// APIKey defaults to the provider's variable, such as OPENAI_API_KEY. With a base URL there may be none.
	APIKey string
	// NoEnvironment ignores the provider's variables, for a server that they are not meant for.
	NoEnvironment bool
	// Headers go with each request, such as "anthropic-beta".
	Headers map[string]string
	// Extra holds more fields for each request, such as "max_tokens". A nil value leaves
	// out a field that would be sent. "tools" lists the provider's own, which join the gateway's.
	Extra map[string]any
	// TextOnly says that the model reads only text, so other media is replaced by a note.
	TextOnly bool
	Timeouts Timeouts
}
