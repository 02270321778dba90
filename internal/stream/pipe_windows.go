package stream

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sys/windows"
)

func brokenPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}

// WhileRead cannot see a pipe close here: the next write shows it.
func WhileRead(ctx context.Context, _ io.Writer) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}
