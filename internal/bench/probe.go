//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// cpu is the user and system time that all of the server's threads have used.
func (s *server) cpu() (time.Duration, error) { return cpuOf(s.cmd.Process.Pid) }

func cpuOf(pid int) (time.Duration, error) {
	var t unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|2), &t) // as clock_getcpuclockid(3) makes it
	return time.Duration(t.Nano()), err
}

// spend returns the CPU that the server uses while fn runs.
func (s *server) spend(fn func() error) (time.Duration, error) {
	before, err := s.cpu()
	if err = errors.Join(err, fn()); err != nil {
		return 0, err
	}
	after, err := s.cpu()
	return after - before, err
}

var api = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// fetch returns the body of a 2xx answer to an admin's request.
func fetch(method, url, body string) ([]byte, error) {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+sign("backend", "admin"))
	res, err := api.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = res.Body.Close() }()
	data, err := io.ReadAll(res.Body)
	if res.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%s %s: %s: %.300s", method, url, res.Status, data)
	}
	return data, err
}

// inspect reads from the ops listener. A peer has only the one listener.
func (s *server) inspect(path string) ([]byte, error) {
	return fetch(http.MethodGet, "http://"+cmp.Or(s.ops, s.addr)+path, "")
}

func numberAfter(label string, text []byte) (float64, error) {
	match := regexp.MustCompile(label + `\s*(\d+)`).FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("the server did not report %q", label)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}

func (s *server) goroutines() (float64, error) {
	text, err := s.inspect("/debug/pprof/goroutine?debug=1")
	if err != nil {
		return 0, err
	}
	return numberAfter("goroutine profile: total", text)
}

// memory returns the bytes of heap and stacks in use after collection, and those resident.
func (s *server) memory() (held, resident float64, err error) {
	var text []byte
	for range 3 { // pools empty in two collections, and a stack halves in each
		if text, err = s.inspect("/debug/pprof/heap?gc=1&debug=1"); err != nil {
			return 0, 0, err
		}
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	heap, noHeap := numberAfter("# HeapInuse =", text)
	stacks, noStacks := numberAfter("# Stack =", text)
	kib, noSize := numberAfter("VmRSS:", status)
	return heap + stacks, kib * 1024, errors.Join(err, noHeap, noStacks, noSize)
}

// profile saves a CPU profile of the gateway, if those were asked for.
func (b *bench) profile(s *server, name string, length time.Duration) error {
	return b.save(s, name, fmt.Sprint("profile?seconds=", max(1, int(length.Seconds()))))
}

func (b *bench) save(s *server, name, profile string) error {
	if b.profiles == "" || s.ops == "" {
		return nil
	}
	data, err := s.inspect("/debug/pprof/" + profile)
	if err != nil {
		return err
	}
	name = regexp.MustCompile(`\W+`).ReplaceAllString(name, "-") + ".pprof"
	return errors.Join(os.MkdirAll(b.profiles, 0o750), os.WriteFile(filepath.Join(b.profiles, strings.ReplaceAll(name, "/", "-")), data, 0o600))
}

// profiled runs fn, and profiles the given length of time from its start.
func (b *bench) profiled(s *server, name string, length time.Duration, fn func() error) error {
	saved := make(chan error, 1)
	go func() { saved <- b.profile(s, name, length) }()
	return errors.Join(fn(), <-saved)
}
