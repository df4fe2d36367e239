package adapter

import "net/http"

// DialFailed words a failure to open a WebSocket, and says whether another attempt may do better. res is nil if nothing answered.
func (s *Server) DialFailed(res *http.Response, err error) (passing bool, _ error) {
	return res == nil || mayPass(res), s.explain(res, err)
}

// Quote makes a server's words fit to show: one short line, without the key.
func (s *Server) Quote(text string) string { return s.quote(text) }
