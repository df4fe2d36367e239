package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
)

// adminFlags are shared by the commands that call a running gateway's HTTP API.
type adminFlags struct {
	URL       string `help:"The gateway's address. The default follows --listen."`
	Token     string `help:"A token with the admin scope. The default is one signed with the local secret."`
	Workspace string `help:"The workspace to sign in to with the local secret."`
	Listen    string `default:"${listen}" help:"Where the local gateway listens."`
	dataFlag
}

// target finds the gateway as chat does, and so never offers the local secret's token to another machine.
func (a *adminFlags) target() (address, token string, err error) {
	address, _, _ = strings.Cut(strings.TrimSpace(a.URL), "#") // a link's token is no admin's
	token = strings.TrimSpace(a.Token)
	if token != "" && a.Workspace != "" {
		return "", "", errors.New("a token names its own workspace: leave out --workspace")
	}
	found, err := (&chatCommand{URL: address, Token: token, Listen: a.Listen, dataFlag: a.dataFlag}).config()
	if err != nil {
		return "", "", err
	}
	address = strings.TrimRight(found.URL, "/")
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", "", errors.New("--url must look like http://" + defaultListen)
	}
	if token != "" {
		return address, token, nil
	}
	secret, err := gateway.LoadSecret(gateway.Config{Data: a.folder()})
	if err != nil {
		return "", "", err
	}
	token, err = gateway.Sign(secret, gateway.Claims{User: "cli", Workspace: a.Workspace, Scopes: []string{"admin"}, TTL: 5 * time.Minute})
	return address, token, err
}

// post sends body to a route under /v1, and prints the id of what it made.
func (a *adminFlags) post(route string, body any) error {
	encoded, err := events.JSON(body)
	if err != nil {
		return err
	}
	id, err := a.call(http.MethodPost, route, encoded)
	if err == nil {
		_, err = fmt.Println(printable(id))
	}
	return err
}

func (a *adminFlags) remove(route, id string) error {
	_, err := a.call(http.MethodDelete, route+"/"+url.PathEscape(id), nil)
	return err
}

func (a *adminFlags) call(method, route string, body []byte) (id string, err error) {
	address, token, err := a.target()
	if err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(context.Background(), method, address+"/v1"+route, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return "", fmt.Errorf("%w\nStart a gateway with \"unirealtime serve\", or give its address with --url", err)
	}
	defer resp.Body.Close()
	var answer struct{ ID, Detail string }
	_ = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&answer) // what is not the API's answer has neither field
	switch {
	case resp.StatusCode == http.StatusNoContent, resp.StatusCode/100 == 2 && answer.ID != "":
		return answer.ID, nil
	case resp.StatusCode == http.StatusUnauthorized:
		return "", fmt.Errorf("%s\nGive --token, or the --data folder or UNIREALTIME_SECRET that the gateway runs with", answer.Detail)
	}
	return "", errors.New(cmp.Or(answer.Detail, "the server answered "+resp.Status+", and not as a gateway does: check --url"))
}

func userRoute(user, rest string) string { return "/users/" + url.PathEscape(user) + rest }
