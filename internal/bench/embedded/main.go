// Command embedded is the gateway as a library, with a tool that no config file
// can make: a job that reports its progress as often as it is asked to.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/unirealtime/unirealtime/gateway"
	"github.com/unirealtime/unirealtime/session/model/openai"
	"github.com/unirealtime/unirealtime/tool"
)

type arguments struct {
	PerSecond int `json:"per_second"`
}

// report gives as its progress the number of reports so far. It catches up after a late tick.
func report(ctx context.Context, call *tool.Call, args arguments) (string, error) {
	if args.PerSecond == 0 {
		<-ctx.Done()
	}
	began, tick := time.Now(), time.Tick(time.Millisecond)
	for made := 0; ctx.Err() == nil; <-tick {
		for ; float64(made) < time.Since(began).Seconds()*float64(args.PerSecond); made++ {
			if err := call.Report(map[string]int{"done": made}, nil); err != nil {
				return "", err
			}
		}
	}
	return "", ctx.Err()
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve")
	baseURL := flag.String("base-url", "", "the upstream")
	data := flag.String("data", "", "the store's folder")
	flag.Parse()
	model, err := openai.New(openai.Config{Name: "bench", BaseURL: *baseURL})
	if err != nil {
		log.Fatal(err)
	}
	tools, err := tool.NewRegistry(tool.New(tool.Descriptor{Name: "report", Description: "Report progress.", AutoApprove: true, Background: true}, report))
	if err != nil {
		log.Fatal(err)
	}
	g, err := gateway.New(context.Background(), gateway.Config{Model: model, Tools: tools, Data: *data})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal((&http.Server{Addr: *listen, Handler: g, ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
