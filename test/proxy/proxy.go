// Package proxy puts a network between a client and plaintext brokers on
// loopback: delay, jitter, a rate limit, resets and lost answers.
//
// It listens on 127.0.0.2 at the brokers' own ports, and replaces 127.0.0.1 in
// their answers, so it works for any client with no change to the brokers. That
// address needs an alias on systems other than Linux. Records must not hold it.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const near, far = "127.0.0.1", "127.0.0.2"

// Line describes the network. The zero Line is as good as loopback.
type Line struct {
	// RoundTrip is also paid once for each new connection.
	RoundTrip time.Duration
	// Jitter is the most that is added to each direction, at random.
	Jitter time.Duration
	// Bits is the rate a second in each direction, which all connections share.
	Bits int
}

// Fate is what happens to a request.
type Fate uint8

// The fates.
const (
	Pass Fate = iota
	// LoseAnswer lets the broker have it, and passes nothing more back on that connection.
	LoseAnswer
	// Reset resets the connection in its place.
	Reset
)

// Rule decides the fate of each request. Calls never overlap.
type Rule func(key kmsg.Key, version int16) Fate

// Hook decides the fate of each request of one client, and may read the start of
// it meanwhile. Calls for different connections overlap, and each holds up its
// request until it returns.
type Hook func(key kmsg.Key, start []byte) Fate

// Proxy is a running proxy. Its methods are safe for concurrent use.
type Proxy struct {
	addrs    []string
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	up, down link

	mu       sync.Mutex
	line     Line
	rule     Rule
	hooks    map[string]Hook // by client ID
	conns    map[*conn]struct{}
	accepted int
}

// Start stands in front of each of the brokers.
func Start(brokers []string, line Line) (*Proxy, error) {
	p := &Proxy{line: line, hooks: make(map[string]Hook), conns: make(map[*conn]struct{})}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	for _, broker := range brokers {
		addr := strings.Replace(broker, near, far, 1)
		listener, err := net.Listen("tcp4", addr)
		if err != nil {
			p.Close()
			return nil, fmt.Errorf("cannot start the proxy: %w", err)
		}
		p.running.Go(func() { // so that the port is free once Close returns
			<-p.ctx.Done()
			listener.Close()
		})
		p.addrs = append(p.addrs, addr)
		p.running.Go(func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				p.running.Go(func() { p.serve(client.(*net.TCPConn), broker) })
			}
		})
	}
	return p, nil
}

// For returns a proxy that lasts as long as the test.
func For(t testing.TB, brokers []string, line Line) *Proxy {
	t.Helper()
	p, err := Start(brokers, line)
	if errors.Is(err, syscall.EADDRNOTAVAIL) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// Close ends every connection.
func (p *Proxy) Close() {
	p.cancel()
	p.running.Wait()
}

// Addrs returns where to reach the brokers through the proxy.
func (p *Proxy) Addrs() []string { return p.addrs }

// SetLine changes the network, for open connections too.
func (p *Proxy) SetLine(line Line) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line = line
}

// SetRule replaces the rule. With nil every request passes.
func (p *Proxy) SetRule(rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rule = rule
}

// Intercept gives the requests with a client ID to hook, in place of the rule.
// Close waits for any call of it to return.
func (p *Proxy) Intercept(clientID string, hook Hook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hooks[clientID] = hook
}

// LoseAnswers loses the answers to the next n requests of a kind, or with -1 to
// all. It returns how many have been lost so far.
func (p *Proxy) LoseAnswers(of kmsg.Key, n int64) *atomic.Int64 {
	lost := new(atomic.Int64)
	p.SetRule(func(key kmsg.Key, _ int16) Fate {
		if key != of || lost.Load() == n {
			return Pass
		}
		lost.Add(1)
		return LoseAnswer
	})
	return lost
}

// ResetAll resets every open connection.
func (p *Proxy) ResetAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.conns {
		c.reset()
	}
}

// Deaf returns how many connections that have lost an answer are still open.
func (p *Proxy) Deaf() (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.conns {
		if c.deafFrom.Load() > 0 {
			count++
		}
	}
	return count
}

// Accepted returns how many connections clients have opened.
func (p *Proxy) Accepted() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.accepted
}

func (p *Proxy) current() Line {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.line
}

func (p *Proxy) fate(start []byte, key kmsg.Key, version int16) Fate {
	p.mu.Lock()
	if hook := p.hooks[string(clientID(start))]; hook != nil {
		p.mu.Unlock()
		return hook(key, start)
	}
	defer p.mu.Unlock()
	if p.rule == nil {
		return Pass
	}
	return p.rule(key, version)
}
