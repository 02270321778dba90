//go:build unix

package stream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func brokenPipe(err error) bool {
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
}

// Watch calls closed with ErrClosed when dst is a pipe whose reader goes before ctx ends.
// A write would show that too, but on a quiet topic there may never be one.
func Watch(ctx context.Context, dst io.Writer, closed context.CancelCauseFunc) {
	if IsPipe(dst) {
		go watchPipe(ctx, int32(dst.(*os.File).Fd()), closed)
	}
}

func watchPipe(ctx context.Context, fd int32, closed context.CancelCauseFunc) {
	const waitMillis = 200
	for ctx.Err() == nil {
		// With no events asked for, it waits only for the reader to go.
		fds := []unix.PollFd{{Fd: fd}}
		if n, _ := unix.Poll(fds, waitMillis); n == 0 {
			fds[0].Events = unix.POLLOUT // some systems tell of that only to a writer
			_, _ = unix.Poll(fds, 0)
		}
		if fds[0].Revents&(unix.POLLERR|unix.POLLHUP|unix.POLLNVAL) != 0 {
			closed(ErrClosed)
		}
	}
}

// AwaitReader returns once the reader of a pipe has taken all that was written to it.
// After a stop it waits no longer than a write would.
func (w *Writer) AwaitReader() error {
	if !IsPipe(w.dst) {
		return nil
	}
	var stopped time.Time
	for pause := 20 * time.Microsecond; ; pause = min(pause*5/4, 20*time.Millisecond) {
		cause := context.Cause(w.stop) // first, since a reader may take the rest and go
		if n, err := unread(w.dst.(*os.File)); n == 0 || err != nil {
			return err
		}
		if cause == nil {
			stopped = time.Now()
		} else if stopped = cmp.Or(stopped, time.Now()); errors.Is(cause, ErrClosed) || time.Since(stopped) > WriteGrace {
			return cause
		}
		time.Sleep(pause)
	}
}
