// Package gemini is a speech-to-speech model behind Google's Gemini Live API.
//
// The provider answers speech by itself, so its output is held until the session asks for it. A socket
// is opened when there is something to send. It resumes the last one, or is seeded with the conversation so far.
package gemini

import (
	"cmp"
	"net/http"
	"net/url"
	"os"

	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/session/model/internal/adapter"
	"github.com/unirealtime/unirealtime/session/model/internal/duplex"
)

// Config chooses a model and its server. BaseURL is what comes before /ws, and Extra goes into the
// setup message. The variables are GEMINI_API_KEY or GOOGLE_API_KEY, and GOOGLE_GEMINI_BASE_URL.
type Config = duplex.Config

var provider = &duplex.Provider{
	API: adapter.API{
		Provider: "gemini-live", Name: "Live", Example: "gemini-3.8-live", Env: "GEMINI",
		BaseURL: "https://generativelanguage.googleapis.com", BaseHint: "--base-url, which usually has no path",
		Path: "ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent",
		Own:  []string{"systemInstruction", "sessionResumption"},
	},
	Rate:        16000,
	AudioPrefix: `{"realtimeInput":{"audio":{"mimeType":"audio/pcm;rate=16000","data":"`, AudioSuffix: `"}}}`,
	Authorize: func(s *adapter.Server, header http.Header, _ url.Values) {
		if s.Key != "" {
			header.Set("X-Goog-Api-Key", s.Key)
		}
	},
	Protocol: func(c *duplex.Conn) duplex.Protocol { return &protocol{Conn: c} },
}

// New checks cfg and returns its model. It does no I/O.
func New(cfg Config) (model.Model, error) {
	if !cfg.NoEnvironment {
		cfg.APIKey = cmp.Or(cfg.APIKey, os.Getenv("GEMINI_API_KEY"), os.Getenv("GOOGLE_API_KEY"))
		cfg.BaseURL = cmp.Or(cfg.BaseURL, os.Getenv("GOOGLE_GEMINI_BASE_URL"))
	}
	return duplex.New(provider, cfg)
}
