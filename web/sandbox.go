package web

import (
	"embed"
	"fmt"
	"html"
	"path"
	"regexp"
	"slices"
	"strings"
)

// originForm is what a content policy can name. It also keeps an entry from adding to the policy or the page.
var originForm = regexp.MustCompile(`^(http|ws)s?://(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:\d{1,5})?$`)

//go:embed sandbox/*.js core/id.js core/json.js ui/palette.js
var sandboxFiles embed.FS

var (
	importLine  = regexp.MustCompile(`(?m)^import .* from "(.*)";`)
	cardScript  = inline("sandbox/card.js")
	relayScript = inline("sandbox/relay.js")
	viewScript  = inline("sandbox/view.js")
)

// inline returns a module with each import replaced by its source, since a sandbox may load no script.
func inline(name string) string {
	source, err := sandboxFiles.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return importLine.ReplaceAllStringFunc(string(source), func(line string) string {
		return inline(path.Join(path.Dir(name), importLine.FindStringSubmatch(line)[1]))
	})
}

// A Sandbox is where HTML cards are shown, in the app and in MCP hosts alike.
type Sandbox struct{ origins []string }

// NewSandbox lets cards load from, connect to and open the given origins, and nothing else.
func NewSandbox(origins ...string) (*Sandbox, error) {
	s := &Sandbox{origins: []string{}}
	for _, entry := range origins {
		origin := strings.TrimRight(strings.ToLower(strings.TrimSpace(entry)), "/")
		if !originForm.MatchString(origin) {
			return nil, fmt.Errorf("the card origin %q must be a scheme and a host, such as https://images.example.org or https://*.example.org", entry)
		}
		s.origins = append(s.origins, origin)
	}
	return s, nil
}

// Origins returns what cards may reach, as a content policy names it.
func (s *Sandbox) Origins() []string { return slices.Clone(s.origins) }

// MCPView returns the MCP Apps page that shows the cards in a tool's result.
func (s *Sandbox) MCPView() string {
	// A page that is not fetched has no headers, so its policy goes first in its markup, and "sandbox" on its frame.
	page := s.page(`<meta http-equiv="Content-Security-Policy" content="` + html.EscapeString(s.policy()) + `">`)
	return fmt.Sprintf(`<!doctype html><meta charset="utf-8"><title>Card</title>`+
		`<style>body { display: flow-root; margin: 0; font-family: system-ui, sans-serif } iframe { display: block; width: 100%%; height: 0; border: 0 } p { white-space: pre-wrap }</style>`+
		`<body><template><iframe title="Card" sandbox="allow-scripts" srcdoc="%s"></iframe></template><script type="module">%s</script>`,
		html.EscapeString(string(page)), viewScript)
}

// page is the outer of a card's two frames. The inner one inherits its
// policy, and adds a nonce, so that of inline scripts only the card's own runs.
// A frame's navigation obeys its parent's policy, which is why there are two:
// the page that shows the card may be anyone's, and have none.
func (s *Sandbox) page(head string) []byte {
	return fmt.Appendf(nil, `<!doctype html><html data-origins="%s">%s<title>Card</title>`+
		`<style>html, body, iframe { display: block; width: 100%%; height: 100%%; margin: 0; border: 0; overflow: hidden }</style>`+
		`<body><script type="text/plain">%s</script><script type="module">%s</script>`, strings.Join(s.origins, " "), head, cardScript, relayScript)
}

func (s *Sandbox) policy() string {
	return fmt.Sprintf("default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "+
		"img-src %[1]s; media-src %[1]s; font-src %[1]s; connect-src %[1]s; "+
		"frame-src 'none'; worker-src 'none'; base-uri 'none'; form-action 'none'", strings.Join(append([]string{"data:"}, s.origins...), " "))
}
