package web

import (
	"fmt"
	"regexp"
	"strings"
)

// originForm is what a content policy can name. It also keeps an entry from adding to the policy or the page.
var originForm = regexp.MustCompile(`^(http|ws)s?://(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:\d{1,5})?$`)

// A sandbox is the page in which an HTML card is shown, and its content policy.
type sandbox struct {
	page   []byte
	policy string
}

// newSandbox makes the outer of a card's two frames. The inner one inherits this
// policy, and adds a nonce, so that of inline scripts only the card's own runs.
// A frame's navigation obeys its parent's policy, which is why there are two:
// the page that shows the card may be anyone's, and have none.
func newSandbox(origins []string) (sandbox, error) {
	var listed string
	for _, entry := range origins {
		origin := strings.TrimRight(strings.ToLower(strings.TrimSpace(entry)), "/")
		if !originForm.MatchString(origin) {
			return sandbox{}, fmt.Errorf("the card origin %q must be a scheme and a host, such as https://images.example.org or https://*.example.org", entry)
		}
		listed += " " + origin
	}
	return sandbox{
		page: fmt.Appendf(nil, `<!doctype html><html data-origins="%s"><title>Card</title>`+
			`<style>html, body, iframe { display: block; width: 100%%; height: 100%%; margin: 0; border: 0; overflow: hidden }</style>`+
			`<body><script type="text/plain">%s</script><script type="module">%s</script>`, listed, cardScript, relayScript),
		policy: fmt.Sprintf("sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "+
			"img-src data:%[1]s; media-src data:%[1]s; font-src data:%[1]s; connect-src data:%[1]s; "+
			"frame-src 'none'; worker-src 'none'; base-uri 'none'; form-action 'none'", listed),
	}, nil
}
