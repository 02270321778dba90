package stream

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/windows"
)

func brokenPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}

// Watch cannot see a pipe close here: the next write shows it.
func Watch(context.Context, io.Writer, context.CancelCauseFunc) {}

// AwaitReader returns once the reader of a pipe has taken all that was written to it.
func (w *Writer) AwaitReader() error {
	if !IsPipe(w.dst) {
		return nil
	}
	_, err := w.do(func() (int, error) { return 0, w.dst.(*os.File).Sync() })
	return err
}
