package soak

import (
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/internal/binarytest"
)

var length = flag.Duration("soak", time.Second, "how long new rounds of users begin")

// What pools and caches may keep, however many users have come.
const (
	heapAllowance = 2 << 20
	// The store's four readers open two files each, when they are first needed.
	descriptorAllowance = 4 * 2
)

func TestMain(m *testing.M) { binarytest.Main(m) }

func TestGatewayGivesBackWhatUsersTook(t *testing.T) {
	g := binarytest.Serve(t, binarytest.Command{Env: []string{"UNIREALTIME_SECRET=" + secret}})
	start := measure(t, g)
	t.Logf("start: %s", start)

	open, cancel := context.WithTimeout(t.Context(), *length)
	defer cancel()
	c := crowd{url: g.URL}
	var users sync.WaitGroup
	users.Go(func() { repeat(t, open, c.tidy) })
	users.Go(func() { repeat(t, open, c.careless) })
	for open.Err() == nil {
		select {
		case <-time.After(min(*length/2, time.Minute)):
			t.Logf("%d users: %s", c.users.Load(), measure(t, g))
		case <-open.Done():
		}
	}
	users.Wait()
	if busy := measure(t, g); len(busy.above(start)) == 0 {
		t.Fatalf("the users left no mark to give back: %s", busy)
	}

	end := measure(t, g)
	for deadline := time.Now().Add(binarytest.Patience); len(end.above(start)) > 0 && time.Now().Before(deadline); end = measure(t, g) {
		time.Sleep(time.Second)
	}
	t.Logf("at rest, after %d users: %s", c.users.Load(), end)
	if kept := end.above(start); len(kept) > 0 {
		t.Errorf("not given back: %v\n%s", kept, get(t, g.OpsURL+"/debug/pprof/goroutine?debug=1"))
	}
	if grown := end[heap] - start[heap]; grown > heapAllowance {
		t.Errorf("the live heap grew by %.0f bytes", grown)
	}
}

func repeat(t *testing.T, open context.Context, visit func(context.Context) error) {
	for open.Err() == nil {
		ctx, cancel := context.WithTimeout(t.Context(), binarytest.Patience)
		err := visit(ctx)
		if cancel(); err != nil {
			t.Error(err)
			time.Sleep(time.Second)
		}
	}
}

const (
	heap        = "go_memstats_heap_alloc_bytes"
	goroutines  = "go_goroutines"
	descriptors = "process_open_fds"
)

// A sample holds the gauges that have no labels, and the CPU time, by name.
type sample map[string]float64

var series = regexp.MustCompile(`(?m)^# TYPE (\w+) (gauge|counter)\n\w+ (\S+)$`)

// measure collects garbage, twice so that pools empty, and then scrapes.
func measure(t *testing.T, g *binarytest.Gateway) sample {
	get(t, g.OpsURL+"/debug/pprof/heap?gc=1")
	get(t, g.OpsURL+"/debug/pprof/heap?gc=1")
	s := sample{}
	for _, match := range series.FindAllStringSubmatch(get(t, g.OpsURL+"/metrics"), -1) {
		if match[2] == "gauge" || match[1] == "process_cpu_seconds_total" {
			s[match[1]], _ = strconv.ParseFloat(match[3], 64)
		}
	}
	return s
}

// above returns the counts that should have come back to those of start, and have not.
func (s sample) above(start sample) map[string]float64 {
	kept := maps.Clone(s)
	maps.DeleteFunc(kept, func(name string, value float64) bool {
		if name == descriptors {
			return value <= start[name]+descriptorAllowance
		}
		return value <= start[name] || name != goroutines && !strings.HasPrefix(name, "unirealtime_")
	})
	return kept
}

func (s sample) String() string {
	return fmt.Sprintf("heap %.2f MiB live and %.2f in use, RSS %.1f MiB, %.0f goroutines, %.0f descriptors, %.0f users awake, %.1f s of CPU",
		s[heap]/(1<<20), s["go_memstats_heap_inuse_bytes"]/(1<<20), s["process_resident_memory_bytes"]/(1<<20),
		s[goroutines], s[descriptors], s["unirealtime_awake_users"], s["process_cpu_seconds_total"])
}

func get(t *testing.T, url string) string {
	t.Helper()
	body, err := request(t.Context(), http.MethodGet, url, "", "")
	if err != nil {
		t.Fatal(err)
	}
	return body
}

// request keeps no connection open, since that would count as a descriptor.
func request(ctx context.Context, method, url, token, body string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if resp.StatusCode/100 != 2 {
		return "", fmt.Errorf("%s %s: %s: %s", method, url, resp.Status, data)
	}
	return string(data), err
}
