// Command bare is the floor for sending a card to every device: one write to
// each socket, from one loop. It never reads a socket, and one that blocks holds
// up the rest.
package main

import (
	"crypto/sha1"
	"encoding/base64"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"sync"
	"time"
)

var (
	mu      sync.Mutex
	sockets []net.Conn
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve")
	flag.String("base-url", "", "ignored")
	flag.Parse()
	http.HandleFunc("/v1/ws", accept)
	http.HandleFunc("POST /v1/everyone/cards", push)
	log.Fatal((&http.Server{Addr: *listen, ReadHeaderTimeout: time.Minute}).ListenAndServe())
}

// accept makes the handshake of RFC 6455 by hand, since a library would keep buffers.
func accept(w http.ResponseWriter, r *http.Request) {
	proof := sha1.Sum([]byte(r.Header.Get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	socket, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		log.Fatal(err)
	}
	mu.Lock()
	defer mu.Unlock()
	sockets = append(sockets, socket)
	if _, err := fmt.Fprintf(socket, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n%s",
		base64.StdEncoding.EncodeToString(proof[:]), frame([]byte(`{"type":"synced"}`))); err != nil {
		log.Print(err)
	}
}

func push(_ http.ResponseWriter, r *http.Request) {
	card, err := io.ReadAll(r.Body)
	if err != nil {
		log.Fatal(err)
	}
	card = frame(card)
	mu.Lock()
	defer mu.Unlock()
	for _, socket := range sockets {
		if _, err := socket.Write(card); err != nil {
			log.Print(err)
		}
	}
}

func frame(text []byte) []byte {
	if len(text) > 125 {
		log.Fatal("a card must fit a short frame: 125 bytes")
	}
	return append([]byte{0x81, byte(len(text))}, text...)
}
