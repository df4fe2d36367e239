package gateway

import (
	"net/http"
	"strings"

	"github.com/gorilla/mux"

	"github.com/unirealtime/unirealtime/events"
)

func (g *Gateway) routes() http.Handler {
	// Names may hold "/" and "..", so paths are matched as they were encoded.
	router := mux.NewRouter().UseEncodedPath().SkipClean(true)
	admin := func(method, path string, e endpoint) {
		router.Handle("/v1"+path, g.serve(g.asAdmin, e)).Methods(method)
	}
	backend := func(method, path string, e endpoint) { admin(method, "/users/{user}"+path, e) }
	both := func(method, path string, e endpoint) {
		backend(method, path, e)
		router.Handle("/v1/me"+path, g.serve(g.asSelfPaced, e)).Methods(method)
	}
	router.HandleFunc("/v1/ws", g.serveSocket).Methods("GET")
	router.Handle("/mcp", g.mcp())

	backend("POST", "/cards", pushCard)
	backend("DELETE", "/cards/{id}", dismissCard)
	admin("POST", "/everyone/cards", g.pushEveryone)
	admin("DELETE", "/everyone/cards/{id}", g.dismissEveryone)

	router.Handle("/v1/tools", g.serve(g.asSelf, g.listTools)).Methods("GET")
	backend("POST", "/approvals/{call}", answerApproval)
	both("GET", "/grants", listGrants)
	both("DELETE", "/grants/{id}", revokeGrant)

	router.Handle("/v1/users/{user}/jobs/{call}", g.serve(g.asJob, reportJob)).Methods("POST")
	both("GET", "/jobs", listJobs)
	both("DELETE", "/jobs/{call}", cancelJob)
	backend("POST", "/impulses", sendImpulse)
	backend("DELETE", "/impulses/{id}", withdrawImpulse)

	both("GET", "/devices", listDevices)
	both("DELETE", "/devices/{id}", revokeDevice)
	both("POST", "/links", g.makeLink)
	router.Handle("/v1/pair", g.serve(func(*request) error { return nil }, g.pair)).Methods("POST") // it checks the link's code
	router.Handle("/v1/me/token", g.serve(g.asSelf, g.renew)).Methods("POST")

	admin("GET", "/usage", g.getUsage)
	admin("GET", "/audit", g.getAudit)
	both("GET", "", exportUser)
	backend("DELETE", "", eraseUser)

	admin("GET", "/sessions", g.listLive)
	backend("POST", "/sessions/{session}/cancel", cancelTurn)
	both("GET", "/sessions", listSessions)
	both("GET", "/sessions/{session}", exportSession)
	both("DELETE", "/sessions/{session}", eraseSession)
	both("GET", "/sessions/{session}/media/{id}", getMedia)

	router.MatcherFunc(func(r *http.Request, _ *mux.RouteMatch) bool { return !strings.HasPrefix(r.URL.Path, "/v1/") }).Handler(g.app)
	router.NotFoundHandler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writeProblem(w, events.Errorf(events.CodeNotFound, "there is no such route; names in a path must be percent-encoded"))
	})
	router.MethodNotAllowedHandler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writeProblemAs(w, http.StatusMethodNotAllowed, &events.Error{Code: events.CodeInvalid, Message: "the route does not take this method"})
	})
	return router
}
