package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"ksteady/internal/record"

	"ksteady/internal/hint"
)

var errBareCR = hint.With(errors.New("the lines end in CR alone, with no LF"),
	`split them with {delimiter} '\r', or send them as one record with {whole}`)

var errContinued = hint.With(errors.New("this is the rest of a record that an earlier run sent while it was still being written"),
	"{follow} waits for the end of a line")

// delimitedFramer frames Lines and Delimited input.
type delimitedFramer struct {
	in      *source
	opts    ReadOptions
	count   int64
	scanned int // no delimiter starts in this many pending bytes
	// unended is true where the input ended without the last record's delimiter.
	unended bool
}

func (d *delimitedFramer) next(e *record.Entry) bool {
	in, delimiter := d.in, d.opts.Delimiter
	for {
		end, width := bytes.Index(in.pending[d.scanned:], delimiter), len(delimiter)
		switch {
		case end >= 0:
			end += d.scanned
		case in.err != nil && in.holding():
			end, width = len(in.pending), 0
		default:
			// The tail stays in memory: it may be the start of a delimiter,
			// or the CR of a CRLF.
			d.scanned = max(len(in.pending)-width, 0)
			d.scanned -= in.spill(d.scanned)
			return false
		}
		d.scanned = 0
		continued, unended := d.unended, width == 0
		if d.unended = unended; !continued {
			d.count++
		}
		e.Line = d.count
		if unended && !in.ended() {
			reject(e, in.takeAll(), cutShort(in.err))
			return true
		}

		text := d.opts.Framing == Lines
		if text && end > 0 && in.pending[end-1] == '\r' {
			end, width = end-1, width+1
		}
		f := in.take(end)
		in.skip(width)
		switch {
		case f.spool == nil && (text && isBlank(f.data) || continued && len(f.data) == 0):
			continue
		case continued:
			reject(e, f, errContinued)
		case text && d.count == 1 && unended && bytes.IndexByte(f.data, '\r') >= 0:
			reject(e, f, errBareCR)
		default:
			in.setPlain(e, f, &d.opts)
		}
		return true
	}
}

func isBlank(line []byte) bool {
	return !slices.ContainsFunc(line, func(b byte) bool { return !isSpace(b) })
}

// wholeFramer makes one record of all the input, even of none.
type wholeFramer struct {
	in   *source
	opts ReadOptions
	done bool
}

func (w *wholeFramer) next(e *record.Entry) bool {
	in := w.in
	switch {
	case in.err == nil:
		in.spill(len(in.pending))
		return false
	case w.done, !in.ended() && !in.holding():
		return false
	case in.ended():
		in.setPlain(e, in.takeAll(), &w.opts)
	default:
		reject(e, in.takeAll(), cutShort(in.err))
	}
	e.Line, w.done = 1, true
	return true
}

const (
	prefixSize = 4
	nullLength = -1
	prefixHint = "{length-prefixed} needs a big-endian int32 length before each record"
)

// prefixedFramer frames LengthPrefixed input. The prefix stays part of the
// frame until the record is complete, so that a broken one is saved as it came.
type prefixedFramer struct {
	in     *source
	opts   ReadOptions
	count  int64
	length int32 // as the current record's prefix gives it
	left   int64 // bytes of the frame not yet spilled; 0 before its prefix is read
}

func (p *prefixedFramer) next(e *record.Entry) bool {
	in := p.in
	if p.left == 0 && len(in.pending) >= prefixSize {
		p.length = int32(binary.BigEndian.Uint32(in.pending))
		p.left = prefixSize + int64(max(p.length, 0))
	}
	switch {
	case p.left > 0 && p.length < nullLength:
		in.err = hint.With(errors.New("cannot find the next record after a bad length"), prefixHint)
		if p.opts.Resume != nil {
			return false
		}
		reject(e, in.takeAll(), hint.With(fmt.Errorf("the length %d is negative", p.length), prefixHint))
	case p.left > 0 && p.left <= int64(len(in.pending)):
		p.complete(e, in.take(int(p.left)))
	case in.err != nil && in.holding():
		err := p.truncated()
		if p.opts.Resume != nil { // no later record could be found after half of this one
			in.err = err
			return false
		}
		reject(e, in.takeAll(), err)
	default:
		p.left -= int64(in.spill(len(in.pending)))
		return false
	}
	p.left = 0
	p.count++
	e.Line = p.count
	return true
}

func (p *prefixedFramer) complete(e *record.Entry, f frame) {
	switch {
	case p.length == nullLength:
		return
	case f.spool != nil:
		f.spool.start = prefixSize
	default:
		f.data = f.data[prefixSize:]
	}
	p.in.setPlain(e, f, &p.opts)
}

func (p *prefixedFramer) truncated() error {
	if !p.in.ended() {
		return cutShort(p.in.err)
	}
	if p.left == 0 {
		return hint.With(errors.New("the input ends inside a length"), prefixHint)
	}
	missing := p.left - int64(len(p.in.pending))
	return hint.With(fmt.Errorf("the input ends after %d of the record's %d bytes", int64(p.length)-missing, p.length), prefixHint)
}
