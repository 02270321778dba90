// Package config turns flags, the environment and properties into settings.
package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"ksteady/internal/hint"
)

const defaultPort = "9092"

// Brokers is a bootstrap list.
type Brokers struct {
	// Addrs each have a host and a port.
	Addrs []string
	// Scheme is the listener name that they were pasted with, such as SASL_SSL,
	// in capitals, or "".
	Scheme string
}

// ParseBrokers reads a list as people type and paste it.
func ParseBrokers(list string) (Brokers, error) {
	var b Brokers
	for _, item := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		if scheme, rest, ok := strings.Cut(item, "://"); ok {
			b.Scheme, item = strings.ToUpper(scheme), strings.TrimSuffix(rest, "/")
		}
		if strings.Contains(item, "@") {
			return b, hint.With(errors.New("a broker address cannot hold credentials"), "give them as SASL properties")
		}
		addr, err := hostPort(item)
		if err != nil {
			return b, hint.With(fmt.Errorf("bad broker address %q: %w", item, err), "write HOST, HOST:PORT or [IPv6]:PORT, with commas between")
		}
		if !slices.Contains(b.Addrs, addr) {
			b.Addrs = append(b.Addrs, addr)
		}
	}
	if len(b.Addrs) == 0 {
		return b, hint.With(errors.New("the list of brokers is empty"), "write -b HOST:PORT")
	}
	return b, nil
}

func hostPort(item string) (string, error) {
	if ip, err := netip.ParseAddr(strings.Trim(item, "[]")); err == nil && !strings.ContainsAny(ip.Zone(), `[]:/"'=`) {
		return net.JoinHostPort(ip.String(), defaultPort), nil
	}
	if !strings.Contains(item, ":") {
		item += ":" + defaultPort
	}
	host, port, err := net.SplitHostPort(item)
	if err != nil || host == "" || strings.ContainsAny(host, `/"'=`) {
		return "", errors.New("it is not a host with a port")
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", fmt.Errorf("%q is not a port", port)
	}
	return item, nil
}
