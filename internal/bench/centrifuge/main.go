// Command centrifuge is the gateway's peer for idle devices and for cards: the
// Centrifuge library, which checks each device's token and subscribes it to one
// channel. It stores nothing.
package main

import (
	"context"
	"flag"
	"io"
	"log"
	"net/http"
	_ "net/http/pprof"
	"os"
	"time"

	"github.com/centrifugal/centrifuge"
	"github.com/golang-jwt/jwt/v5"
)

const channel = "everyone"

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve")
	flag.String("base-url", "", "ignored")
	delay := flag.Duration("write-delay", 0, "batch writes for this long, and turn on the settings that save memory")
	flag.Parse()
	tuned, secret := *delay > 0, []byte(os.Getenv("UNIREALTIME_SECRET"))

	node, err := centrifuge.New(centrifuge.Config{})
	if err != nil {
		log.Fatal(err)
	}
	node.OnConnecting(func(_ context.Context, e centrifuge.ConnectEvent) (reply centrifuge.ConnectReply, _ error) {
		var claims jwt.RegisteredClaims
		if _, err := jwt.ParseWithClaims(e.Token, &claims, func(*jwt.Token) (any, error) { return secret, nil },
			jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired()); err != nil {
			return reply, centrifuge.DisconnectInvalidToken
		}
		reply.Credentials = &centrifuge.Credentials{UserID: claims.Subject, ExpireAt: claims.ExpiresAt.Unix()}
		reply.Subscriptions = map[string]centrifuge.SubscribeOptions{channel: {}}
		if tuned {
			reply.WriteDelay, reply.WriteWithTimer, reply.MaxMessagesInFrame, reply.ReplyWithoutQueue = *delay, true, -1, true
		}
		return reply, nil
	})
	if err := node.Run(); err != nil {
		log.Fatal(err)
	}

	var sockets centrifuge.WebsocketConfig
	if tuned {
		sockets = centrifuge.WebsocketConfig{ReadBufferSize: 512, UseWriteBufferPool: true, ProcessCommandsOffReadLoop: true}
	}
	http.Handle("/v1/ws", centrifuge.NewWebsocketHandler(node, sockets))
	http.HandleFunc("POST /v1/everyone/cards", func(w http.ResponseWriter, r *http.Request) {
		card, err := io.ReadAll(r.Body)
		if err == nil {
			_, err = node.Publish(channel, card)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	log.Fatal((&http.Server{Addr: *listen, ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
