//go:build unix

package stream

import (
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

// WhileRead returns a context that also ends, with ErrClosed, when dst is a
// pipe whose reader has gone. A write would show that too, but on a quiet topic
// there may never be one.
func WhileRead(ctx context.Context, dst io.Writer) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if IsPipe(dst) {
		go watchPipe(ctx, int32(dst.(*os.File).Fd()), cancel)
	}
	return ctx, func() { cancel(nil) }
}

func watchPipe(ctx context.Context, fd int32, closed context.CancelCauseFunc) {
	tick := time.NewTicker(200 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			fds := []unix.PollFd{{Fd: fd, Events: unix.POLLOUT}}
			if _, err := unix.Poll(fds, 0); err == nil && fds[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
				closed(ErrClosed)
			}
		}
	}
}
