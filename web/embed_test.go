package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/unirealtime/unirealtime/internal/binarytest"
)

// serveWithSite starts a gateway, and a site on another origin whose page holds the elements.
func serveWithSite(t *testing.T, flags ...string) (gateway *binarytest.Gateway, siteURL string) {
	site := httptest.NewUnstartedServer(nil)
	gateway = binarytest.Serve(t, binarytest.Command{Args: append(flags, "--allow-origin", "http://"+site.Listener.Addr().String())})
	site.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html>
			<uni-cards></uni-cards>
			<uni-chat style="height: 30em"></uni-chat>
			<script type="module">
				import { Client } from "%[1]s/client.js";
				const client = new Client({ url: %[1]q, token: async () => %[2]q });
				for (const element of document.querySelectorAll("uni-chat, uni-cards")) element.client = client;
				// The elements are defined only after they were given their client.
				import("%[1]s/elements.js");
			</script>`, gateway.URL, gateway.Token)
	})
	site.Start()
	t.Cleanup(site.Close)
	return gateway, site.URL
}

func TestTheElementsWorkInAPageOnAnotherOrigin(t *testing.T) {
	_, site := serveWithSite(t)
	b := browse(t, site)
	b.say("set a timer for 10 minutes")
	b.await(`one(".assistant") && one(".card uni-countdown")`)
}
