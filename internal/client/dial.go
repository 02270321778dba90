package client

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

const dialTimeout = 10 * time.Second

func (cfg Config) dial(ctx context.Context, addr string) (net.Conn, error) {
	plain := &net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}
	if cfg.TLS == nil {
		return plain.DialContext(ctx, "tcp", addr)
	}
	return (&tls.Dialer{NetDialer: plain, Config: cfg.TLS}).DialContext(ctx, "tcp", addr)
}
