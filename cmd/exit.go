package cmd

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/hint"
	"ksteady/internal/stream"
)

// exitCode is part of the interface that scripts depend on.
type exitCode int

const (
	exitOK         exitCode = 0
	exitFailed     exitCode = 1
	exitUsage      exitCode = 2
	exitIncomplete exitCode = 3
	exitNotMet     exitCode = 4
	exitSignal     exitCode = 128 // plus the signal's number
)

// codedError is an error with an exit code other than exitFailed.
type codedError struct {
	error
	code exitCode
}

func (e codedError) Unwrap() error { return e.error }

// exit shows err, unless it is an ordinary way to end, and returns its code.
func (a *app) exit(err error) int {
	if err = respell(err); errors.Is(err, fault.ErrReadOnly) {
		err = codedError{err, exitUsage}
	}
	if coded, ok := errors.AsType[codedError](err); ok {
		a.console.Error(err)
		return int(coded.code)
	}
	if stop, ok := errors.AsType[client.Interrupted](err); ok {
		return int(exitSignal) + int(stop.Signal)
	}
	if err == nil || errors.Is(err, stream.ErrClosed) {
		return int(exitOK)
	}
	a.console.Error(err)
	return int(exitFailed)
}

// usageOf marks err as the user's, and puts cobra's errors into our shape.
func usageOf(cmd *cobra.Command, err error) error {
	if line, rest, more := strings.Cut(err.Error(), "\n"); more {
		err = errors.New(line)
		if _, names, ok := strings.Cut(rest, "?"); ok {
			err = hint.With(err, "did you mean %s?", strings.Join(strings.Fields(names), " or "))
		}
	}
	fix := "see '" + cmd.CommandPath() + " --help'"
	if strings.HasPrefix(err.Error(), "unknown ") { // a flag or a command
		fix += "; docs/switching.md has the equivalents of the flags of kcat and of the console tools"
	}
	if hint.Of(err) == "" {
		err = hint.With(err, "%s", fix)
	}
	return codedError{err, exitUsage}
}

// echoWithin is how soon after a signal the same one is no second signal.
const echoWithin = 500 * time.Millisecond

// watchSignals makes the first signal a stop and the second an abort.
func watchSignals() client.Signals {
	// With this, a closed pipe is an error from write, and not our sudden end.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	received := make(chan os.Signal, 2)
	signal.Notify(received, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(received, syscall.SIGHUP)
	}
	stop, stopWith := context.WithCancelCause(context.Background())
	abort, abortWith := context.WithCancelCause(context.Background())
	go func() {
		cause := client.Interrupted{Signal: (<-received).(syscall.Signal)}
		stopWith(cause)
		// A terminal that closes sends SIGHUP twice, and timeout sends its signal to the
		// process and then to its group. Nobody is impatient there.
		for first := time.Now(); ; {
			if next := <-received; next != syscall.SIGHUP && (next != cause.Signal || time.Since(first) > echoWithin) {
				abortWith(cause)
			}
		}
	}()
	return client.Signals{Stop: stop, Abort: abort}
}

// isFailure is false of nil, and of the ordinary ways to end early.
func isFailure(err error) bool {
	_, signalled := errors.AsType[client.Interrupted](err)
	return err != nil && !signalled && !errors.Is(err, stream.ErrClosed)
}
