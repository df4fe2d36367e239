package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// healthCommand is the check of an image that has no shell and no curl.
type healthCommand struct {
	OpsListen string `default:"127.0.0.1:9464" help:"Where the local gateway serves /readyz and /healthz."`
	Live      bool   `help:"Ask only whether the process answers, and not whether it is ready."`
}

func (h *healthCommand) Run() error {
	if err := checkAddress("--ops-listen", h.OpsListen); err != nil {
		return err
	}
	route := "/readyz"
	if h.Live {
		route = "/healthz"
	}
	req, err := http.NewRequestWithContext(context.Background(), http.MethodGet, localURL(h.OpsListen)+route, nil)
	if err != nil {
		return err
	}
	client := http.Client{Timeout: 4 * time.Second, Transport: &http.Transport{}} // never through a proxy
	resp, err := client.Do(req)
	if err != nil {
		return fmt.Errorf("%w\nStart a gateway with \"unirealtime serve\", or give its --ops-listen", err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<10))
	switch answer := strings.TrimSpace(string(body)); {
	case resp.StatusCode == http.StatusServiceUnavailable:
		return fmt.Errorf("not ready: %s", answer)
	case resp.StatusCode != http.StatusOK || answer != "ok":
		return fmt.Errorf("the server answered %s, and not as a gateway's --ops-listen does", resp.Status)
	}
	_, err = fmt.Println("ok")
	return err
}
