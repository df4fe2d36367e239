//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	cardTitle = "Lunch is served"
	card      = `{"id":"lunch%d","title":"` + cardTitle + `","message":"Soup and bread, on the second floor, until two."}`
)

// A crowd is many devices of different users, which count the cards that reach them.
type crowd struct {
	*server
	size   int
	pushed int
	failed chan error // the first device that was cut off

	mu      sync.Mutex // guards what follows
	began   time.Time
	waits   []time.Duration // one for each message
	missing int
	done    chan struct{}
}

// gather attaches n devices. The end of ctx closes them.
func gather(ctx context.Context, s *server, n int, centrifuge bool) (*crowd, error) {
	c := &crowd{server: s, size: n, failed: make(chan error, 1)}
	join := s.dial
	if centrifuge {
		join = s.connect
	}
	return c, each(n, 64, func(i int) error {
		d, err := join(ctx, userName(i))
		if err == nil {
			go func() {
				err := c.listen(d)
				select {
				case c.failed <- err:
				default:
				}
			}()
		}
		return err
	})
}

// connect is dial in Centrifuge's protocol.
func (s *server) connect(ctx context.Context, user string) (*device, error) {
	d, err := s.open(ctx, "/v1/ws", nil)
	if err != nil {
		return nil, err
	}
	if err := d.send(map[string]any{"id": 1, "connect": map[string]string{"token": sign(user, "")}}); err != nil {
		return nil, err
	}
	_, reply, err := d.socket.Read(context.Background())
	if err == nil && !bytes.Contains(reply, []byte(`"subs"`)) {
		err = fmt.Errorf("the server sent %s", reply)
	}
	return d, err
}

// listen counts titles, since Centrifuge puts many cards in one message.
func (c *crowd) listen(d *device) error {
	var message bytes.Buffer
	for {
		_, r, err := d.socket.Reader(context.Background())
		if err != nil {
			return err
		}
		message.Reset()
		if _, err := message.ReadFrom(r); err != nil {
			return err
		}
		if cards := bytes.Count(message.Bytes(), []byte(cardTitle)); cards > 0 {
			c.mu.Lock()
			c.waits = append(c.waits, time.Since(c.began))
			if c.missing -= cards; c.missing == 0 {
				close(c.done)
			}
			c.mu.Unlock()
		} else if strings.TrimSpace(message.String()) == "{}" { // Centrifuge's ping
			if err := d.send(map[string]any{}); err != nil {
				return err
			}
		}
	}
}

// push posts n new cards for everyone at once, and waits until each device has them all.
func (c *crowd) push(ctx context.Context, n int) (figures, error) {
	done, first := make(chan struct{}), c.pushed
	c.pushed += n
	c.mu.Lock()
	c.waits, c.missing, c.done = make([]time.Duration, 0, n*c.size), n*c.size, done
	c.began = time.Now()
	c.mu.Unlock()
	spent, err := c.spend(func() error {
		if err := each(n, n, func(i int) error {
			_, err := fetch(http.MethodPost, "http://"+c.addr+"/v1/everyone/cards", fmt.Sprintf(card, first+i))
			return err
		}); err != nil {
			return err
		}
		select {
		case <-done:
			return nil
		case err := <-c.failed:
			return fmt.Errorf("a device was cut off: %w", err)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	p99 := quantile(c.waits, 0.99)
	return figures{
		"CPU µs": 1e3 * milliseconds(spent) / float64(n*c.size),
		"p99 ms": milliseconds(p99), "last ms": milliseconds(c.waits[len(c.waits)-1]),
	}, nil
}

// pushSingly pushes one card after another, and returns the medians.
func (c *crowd) pushSingly(ctx context.Context, cards int) (figures, error) {
	samples, medians := map[string][]float64{}, figures{}
	for range cards {
		measured, err := c.push(ctx, 1)
		if err != nil {
			return nil, err
		}
		for name, value := range measured {
			samples[name] = append(samples[name], value)
		}
	}
	for name, values := range samples {
		medians[name] = quantile(values, 0.5)
	}
	return medians, nil
}
