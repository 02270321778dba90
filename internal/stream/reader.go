// Package stream makes blocking input and output give way to a signal, without
// losing track of any byte.
package stream

import (
	"errors"
	"io"
	"time"
)

const (
	// After a stop, the rest of a record is waited for while bytes keep coming
	// within finishGap, for finishWithin in all.
	finishGap    = 100 * time.Millisecond
	finishWithin = time.Second
	// signalLag is how long after its effects a signal may reach us.
	signalLag = 20 * time.Millisecond
)

// ErrStopped ends a Reader that was told to stop.
var ErrStopped = errors.New("reading was stopped")

type result struct {
	n   int
	err error
}

// Reader reads from a source that may block for ever. It never reads ahead, so
// what it has not handed over is still in the source, but for Leftover.
type Reader struct {
	src  io.Reader
	stop <-chan struct{}
	// MidRecord, where set, says that the caller holds part of a record. A stop
	// then waits briefly for the rest, and takes not a byte more.
	MidRecord func() bool
	// File says that the source has no writer for a signal to cut short.
	File bool

	buf      []byte
	results  chan result
	reading  bool
	deadline time.Time
}

// NewReader returns a Reader that stops when stop is closed.
func NewReader(src io.Reader, stop <-chan struct{}) *Reader {
	return &Reader{src: src, stop: stop, results: make(chan result, 1)}
}

func (r *Reader) Read(p []byte) (int, error) {
	select {
	case <-r.stop:
	default:
		r.begin(len(p))
		select {
		case res := <-r.results:
			if res.n == 0 && r.cutShort() {
				r.reading = false
				return 0, ErrStopped
			}
			return r.finish(p, res)
		case <-r.stop:
		}
	}
	if r.deadline.IsZero() {
		r.deadline = time.Now().Add(finishWithin)
	}
	if r.MidRecord != nil && r.MidRecord() && time.Now().Before(r.deadline) {
		r.begin(1)
	}
	if r.reading {
		select {
		case res := <-r.results:
			if n, _ := r.finish(p, res); n > 0 {
				return n, nil
			}
		case <-time.After(finishGap):
		}
	}
	return 0, ErrStopped
}

// cutShort reports whether the source has ended inside a record because of the
// signal that is about to stop us: Ctrl-C reaches a pipe's writer too.
func (r *Reader) cutShort() bool {
	if r.File || r.MidRecord == nil || !r.MidRecord() {
		return false
	}
	select {
	case <-r.stop:
		return true
	case <-time.After(signalLag):
		return false
	}
}

func (r *Reader) begin(size int) {
	if r.reading {
		return
	}
	if r.reading = true; cap(r.buf) < size {
		r.buf = make([]byte, size)
	}
	go func(buf []byte) {
		n, err := r.src.Read(buf)
		r.results <- result{n, err}
	}(r.buf[:size])
}

func (r *Reader) finish(p []byte, res result) (int, error) {
	r.reading = false
	return copy(p, r.buf[:res.n]), res.err
}

// Leftover returns what the read that a stop left waiting has taken from the
// source since. Call it as late as possible, and never during a Read.
func (r *Reader) Leftover() []byte {
	select {
	case res := <-r.results:
		r.reading = false
		return r.buf[:res.n]
	default:
		return nil
	}
}
