package gateway

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// origins are the other sites whose pages may use the gateway.
type origins []*regexp.Regexp

var originForm = regexp.MustCompile(`^[a-z][a-z0-9+.-]*://[^/?#@\s]+$`)

func parseOrigins(list []string) (origins, error) {
	var parsed origins
	for _, entry := range list {
		origin := strings.TrimRight(strings.ToLower(strings.TrimSpace(entry)), "/")
		if origin != "*" && !originForm.MatchString(origin) {
			return nil, fmt.Errorf("the allowed origin %q must be a scheme and a host, such as https://app.example.org", entry)
		}
		parsed = append(parsed, regexp.MustCompile("^"+strings.ReplaceAll(regexp.QuoteMeta(withoutDefaultPort(origin)), `\*`, ".+")+"$"))
	}
	return parsed, nil
}

func withoutDefaultPort(origin string) string {
	if strings.HasPrefix(origin, "https:") {
		return strings.TrimSuffix(origin, ":443")
	}
	return strings.TrimSuffix(origin, ":80")
}

func (o origins) lists(origin string) bool {
	return slices.ContainsFunc(o, func(allowed *regexp.Regexp) bool { return allowed.MatchString(strings.ToLower(origin)) })
}

// allowsOrigin says whether a request comes from no page at all, from the gateway's own, or from a listed one.
func (g *Gateway) allowsOrigin(r *http.Request) bool {
	origin := strings.ToLower(r.Header.Get("Origin"))
	_, host, _ := strings.Cut(origin, "://")
	return origin == "" || host != "" && strings.EqualFold(host, r.Host) ||
		strings.HasPrefix(strings.ToLower(g.cfg.PublicURL)+"/", origin+"/") || g.origins.lists(origin)
}

// cors lets a listed origin read the response, and says whether it has answered a preflight.
func (o origins) cors(w http.ResponseWriter, r *http.Request) (answered bool) {
	if len(o) == 0 {
		return false
	}
	w.Header().Add("Vary", "Origin")
	origin := r.Header.Get("Origin")
	if !o.lists(origin) {
		return false
	}
	w.Header().Set("Access-Control-Allow-Origin", origin)
	if r.Method != http.MethodOptions {
		return false
	}
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST, PUT, DELETE")
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Mcp-Session-Id, Mcp-Protocol-Version, Mcp-Method, Mcp-Name")
	w.Header().Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}
