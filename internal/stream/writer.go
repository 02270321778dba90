package stream

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// WriteGrace is how long a write may block once the writer has been stopped.
const WriteGrace = 2 * time.Second

// ErrClosed says that nobody reads the output any more.
var ErrClosed = errors.New("the reader of the output has gone")

// Writer writes to a destination that may block for ever.
type Writer struct {
	dst     io.Writer
	stop    context.Context
	results chan result
	err     error
}

// NewWriter returns a Writer that, after stop, gives up on a blocked write and
// returns the cause of stop. That write goes on reading its buffer, which must
// not be changed again. Every error is final.
func NewWriter(stop context.Context, dst io.Writer) *Writer {
	return &Writer{dst: dst, stop: stop, results: make(chan result, 1)}
}

func (w *Writer) Write(p []byte) (int, error) {
	if w.err != nil || len(p) == 0 {
		return 0, w.err
	}
	return w.do(func() (int, error) { return w.dst.Write(p) })
}

func (w *Writer) do(blocking func() (int, error)) (int, error) {
	go func() {
		n, err := blocking()
		w.results <- result{n, err}
	}()
	var res result
	select {
	case res = <-w.results:
	case <-w.stop.Done():
		select {
		case res = <-w.results:
		case <-time.After(WriteGrace):
			res.err = context.Cause(w.stop)
		}
	}
	if w.err = res.err; brokenPipe(res.err) {
		w.err = ErrClosed
	}
	return res.n, w.err
}

// IsPipe reports whether another process reads w as it is written.
func IsPipe(w io.Writer) bool { return hasType(w, fs.ModeNamedPipe) }

// IsFile reports whether w is a regular file.
func IsFile(w io.Writer) bool { return hasType(w, 0) }

func hasType(w io.Writer, want fs.FileMode) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode().Type() == want
}

// WhileRead returns a context that Watch also ends.
func WhileRead(ctx context.Context, dst io.Writer) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	Watch(ctx, dst, cancel)
	return ctx, func() { cancel(nil) }
}
