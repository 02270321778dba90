package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"ksteady/internal/hint"
	"ksteady/internal/metadata"
)

// diagnosis is a fault in plain words. The original stays reachable.
type diagnosis struct {
	text      string
	permanent bool
	cause     error
}

func (d *diagnosis) Error() string { return d.text }
func (d *diagnosis) Unwrap() error { return d.cause }

// diagnose says why a new connection to addr gave no answer.
func (cfg Config) diagnose(_ context.Context, _ string, err error) error {
	return plainly(err)
}

// plainly strips a network error of the calls and addresses that it names.
func plainly(err error) error {
	if _, done := errors.AsType[*diagnosis](err); done {
		return err
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		text := "cannot resolve the name: " + dns.Err
		if dns.IsNotFound {
			text = "no such host"
		}
		return hint.With(&diagnosis{text: text, cause: err}, "check the spelling in -b, and this machine's DNS; %s", demoHint)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &diagnosis{text: "connection closed", cause: err}
	}
	if sys, ok := errors.AsType[*os.SyscallError](err); ok {
		return &diagnosis{text: sys.Err.Error(), cause: err}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		if op.Timeout() {
			return &diagnosis{text: metadata.ErrSilent.Error(), cause: err}
		}
		return &diagnosis{text: op.Err.Error(), cause: err}
	}
	return err
}

const demoHint = "with no cluster at hand, 'ksteady demo --serve' starts a simulated one"

func bootstrapError(err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("cannot connect to %w", err)
	if hint.Of(err) != "" {
		return err
	}
	return hint.With(err, "name your brokers with -b HOST:PORT or KSTEADY_BROKERS; %s", demoHint)
}

func advertisedError(s *metadata.Snapshot, b metadata.Broker, err error) error {
	err = fmt.Errorf("%s answers, but broker %d advertises %s, which cannot be used: %w", s.Source, b.ID, b.Addr(), err)
	if permanent(err) {
		return err
	}
	return hint.With(err, "set advertised.listeners on the brokers to addresses that this machine can reach, or connect to another listener")
}
