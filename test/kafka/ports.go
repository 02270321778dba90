package kafka

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

type portRange struct{ first, last int }

func (r portRange) contains(port int) bool { return r.first <= port && port <= r.last }

var (
	validPorts     = portRange{1, 65535}
	candidatePorts = portRange{10000, 65535}

	// usualEphemeralPorts covers the defaults of Linux, macOS and Windows.
	usualEphemeralPorts = portRange{32768, 65535}
)

// portClaims keeps a cluster's TCP ports its own while their brokers are down.
//
// A claim is a UDP socket of the same number. It does not hinder the broker, every other launcher
// on the machine sees it, and it ends with this process.
type portClaims struct{ held []io.Closer }

// claim returns the loopback address of port, provided that nobody uses it or has claimed it.
func (p *portClaims) claim(port int) (string, error) {
	if !validPorts.contains(port) {
		return "", fmt.Errorf("%d is not a port", port)
	}
	addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	marker, err := net.ListenPacket("udp", addr)
	if err != nil {
		return "", fmt.Errorf("claim port %d: %w", port, err)
	}
	probe, err := net.Listen("tcp", addr)
	if err != nil {
		marker.Close()
		return "", fmt.Errorf("claim port %d: %w", port, err)
	}
	probe.Close()
	p.held = append(p.held, marker)
	return addr, nil
}

// claimFree claims a port that the kernel will not hand to an outgoing connection.
func (p *portClaims) claimFree() (string, error) {
	ephemeral := ephemeralPorts()
	for _, offset := range rand.Perm(candidatePorts.last - candidatePorts.first + 1) {
		port := candidatePorts.first + offset
		if ephemeral.contains(port) {
			continue
		}
		if addr, err := p.claim(port); err == nil {
			return addr, nil
		}
	}
	return "", errors.New("no free port outside the ephemeral range")
}

func (p *portClaims) release() {
	for _, marker := range p.held {
		marker.Close()
	}
	p.held = nil
}
