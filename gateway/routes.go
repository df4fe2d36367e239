package gateway

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/gorilla/mux"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/web"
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
		router.Handle("/v1/me"+path, g.serve(g.asSelf, e)).Methods(method)
	}
	router.HandleFunc("/v1/ws", g.serveSocket).Methods("GET")

	backend("POST", "/cards", pushCard)
	backend("DELETE", "/cards/{id}", dismissCard)
	admin("POST", "/everyone/cards", g.pushEveryone)
	admin("DELETE", "/everyone/cards/{id}", g.dismissEveryone)

	both("GET", "/sessions", listSessions)
	both("GET", "/sessions/{session}", exportSession)
	both("GET", "/sessions/{session}/media/{id}", getMedia)

	router.MatcherFunc(func(r *http.Request, _ *mux.RouteMatch) bool { return !strings.HasPrefix(r.URL.Path, "/v1/") }).Handler(web.Handler())
	router.NotFoundHandler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writeProblem(w, events.Errorf(events.CodeNotFound, "there is no such route; names in a path must be percent-encoded"))
	})
	router.MethodNotAllowedHandler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writeProblemAs(w, http.StatusMethodNotAllowed, &events.Error{Code: events.CodeInvalid, Message: "the route does not take this method"})
	})
	return router
}

// created is the answer that names what a request made.
type created struct {
	ID string `json:"id"`
}

// post decodes a body of type T, and answers with the id that push gives it.
func post[T any](ctx context.Context, r *request, push func(context.Context, T) (string, error)) (any, error) {
	var body T
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	id, err := push(ctx, body)
	return created{id}, err
}

func pushCard(ctx context.Context, r *request) (any, error) { return post(ctx, r, r.user.PushCard) }

func dismissCard(ctx context.Context, r *request) (any, error) {
	return nil, r.user.DismissCard(ctx, r.param("id"))
}

func (g *Gateway) pushEveryone(ctx context.Context, r *request) (any, error) {
	return post(ctx, r, g.hub.Everyone(r.id.Workspace).PushCard)
}

func (g *Gateway) dismissEveryone(ctx context.Context, r *request) (any, error) {
	return nil, g.hub.Everyone(r.id.Workspace).DismissCard(ctx, r.param("id"))
}

func listSessions(ctx context.Context, r *request) (any, error) {
	sessions, err := r.user.Sessions(ctx)
	return map[string]any{"sessions": sessions}, err
}

// exportSession streams the log, which may be larger than memory should hold.
func exportSession(ctx context.Context, r *request) (any, error) {
	name, _ := events.JSON(r.param("session"))
	before, begun := `{"session":`+string(name)+`,"facts":[`, false
	r.w.Header().Set("Content-Type", "application/json")
	err := r.user.Export(ctx, r.param("session"), func(fact []byte) error {
		_, err := io.WriteString(r.w, before+"\n"+string(fact))
		before, begun = ",", true
		return err
	})
	if err != nil && begun {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
	if err == nil {
		_, _ = io.WriteString(r.w, "\n]}\n")
	}
	return answered, err
}

func getMedia(ctx context.Context, r *request) (any, error) {
	mediaType, data, err := r.user.Media(ctx, r.param("session"), r.param("id"))
	if err != nil {
		return nil, err
	}
	// The type is the sender's word, so a browser must never run what it names.
	r.w.Header().Set("Content-Type", mediaType)
	r.w.Header().Set("Content-Disposition", "attachment")
	r.w.Header().Set("Content-Security-Policy", "sandbox")
	_, _ = r.w.Write(data)
	return answered, nil
}
