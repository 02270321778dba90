package format

import (
	"bytes"
	"errors"
	"strings"

	"ksteady/internal/record"

	"ksteady/internal/hint"
)

// maxEnvelopeSize is the longest envelope that can describe a record within
// limit: any byte may take a six-byte escape, and other fields come on top.
func maxEnvelopeSize(limit int) int {
	return int(min(6*int64(limit)+blockSize, 1<<31-1))
}

// jsonFramer frames envelopes or documents that follow one another, on one line or
// many, inside an array or not.
//
// Nearly every one is sound and has been read whole, so it is simply decoded
// where it lies. Only when that fails does an extent work out where it, or the
// damage, ends.
type jsonFramer struct {
	in      *source
	opts    ReadOptions
	decoder envelopeDecoder

	line    int64 // of the first pending byte
	indent  int   // of that line
	midLine bool  // something other than its indent has been read

	inArray bool
	damaged bool // the array's closing bracket may have gone with a broken entry

	// unended is true where the input ended with an entry that no bracket has closed, which more bytes would continue.
	unended bool

	extent    *extent // set while an entry's end is being looked for
	firstLine int64   // of that entry
}

func (f *jsonFramer) next(e *record.Entry) bool {
	in := f.in
	if f.extent == nil {
		if len(in.pending) > 0 && (isSpace(in.pending[0]) || in.pending[0] == ',') {
			f.unended = false
		}
		if !f.skipGap() {
			f.checkEnd()
			return false
		}
		f.firstLine, f.midLine = f.line, true
		// Only a bracket shows that nothing more belongs to the entry.
		bracketed := in.pending[0] == '{' || in.pending[0] == '[' && f.opts.Framing == JSONDocuments
		if n, err := f.decode(in.pending, &e.Record); bracketed && err == nil {
			f.unended = false
			f.take(n)
			e.Line = f.firstLine
			applyOptions(e, &f.opts)
			return true
		}
		f.extent = newExtent(bracketed, f.indent, f.inArray)
	}

	x := f.extent
	found := x.find(in.pending, in.err != nil)
	if !found && in.err == nil {
		pending := in.pending
		if n := in.spill(x.end); n > 0 {
			f.line += int64(bytes.Count(pending[:n], newline))
			x.spilled()
		}
		return false
	}
	f.extent = nil
	f.damaged = f.damaged || x.broken
	if x.atLineStart {
		f.indent, f.midLine = x.column, false
	}
	e.Line = f.firstLine
	text := f.take(x.end)
	switch {
	case f.unended:
		reject(e, text, errContinued)
	case found || in.ended():
		f.settle(e, text)
	default:
		reject(e, text, cutShort(in.err))
	}
	f.unended = !found && len(text.data) > 0 && !isSpace(text.data[len(text.data)-1])
	return true
}

// decode sets r from the JSON that starts text, and returns its length.
func (f *jsonFramer) decode(text []byte, r *record.Record) (n int, err error) {
	if f.opts.Framing == Envelopes {
		n, err = f.decoder.decode(text, r)
	} else {
		c := cursor{text: text}
		r.Value = c.value()
		n, err = c.pos, c.err
	}
	if err == nil && f.in.misread(text[:n]) {
		err = f.in.errMisread()
	}
	return n, err
}

func (f *jsonFramer) take(n int) frame {
	f.line += int64(bytes.Count(f.in.pending[:n], newline))
	return f.in.take(n)
}

// settle makes e what text describes, or a failed entry.
func (f *jsonFramer) settle(e *record.Entry, text frame) {
	if text.spool != nil {
		reject(e, text, f.opts.tooLarge(text.spool.size))
		return
	}
	text.data = bytes.TrimRight(text.data, spaces)
	n, err := f.decode(text.data, &e.Record)
	if err == nil && n < len(text.data) && f.opts.Framing == JSONDocuments {
		_, err = compactDocument(nil, text.data)
	}
	if err == nil {
		applyOptions(e, &f.opts)
		return
	}
	if saved, ok := errors.AsType[*savedInputError](err); ok {
		text.data = saved.input
	}
	reject(e, text, err)
}

// skipGap passes over what lies between entries, and reports whether an
// entry starts at the first pending byte.
func (f *jsonFramer) skipGap() bool {
	in := f.in
	for len(in.pending) > 0 {
		switch c := in.pending[0]; {
		case c == '\n':
			f.line++
			f.indent, f.midLine = 0, false
		case isSpace(c):
			if !f.midLine {
				f.indent++
			}
		case c == ',':
			f.midLine = true
		case c == ']' && f.inArray:
			f.inArray, f.midLine = false, true
		case c == '[' && !f.inArray:
			// A stray line such as "[INFO] started" opens no array.
			const lookahead = 256
			after := bytes.TrimLeft(in.pending[1:min(len(in.pending), lookahead)], spaces)
			if len(after) == 0 && len(in.pending) < lookahead && in.err == nil {
				return false
			}
			if len(after) > 0 && after[0] != '{' && after[0] != ']' {
				return true
			}
			f.inArray, f.damaged, f.midLine = true, false, true
		case c == utf8BOM[0]:
			// Files that were joined each bring their own mark.
			head := string(in.pending[:min(len(in.pending), len(utf8BOM))])
			if head != utf8BOM {
				return in.err != nil || !strings.HasPrefix(utf8BOM, head)
			}
			in.skip(len(utf8BOM) - 1)
		default:
			return true
		}
		in.skip(1)
	}
	return false
}

// checkEnd keeps an array that was cut off between two entries from passing
// as complete.
func (f *jsonFramer) checkEnd() {
	if f.inArray && !f.damaged && f.in.ended() {
		f.in.err = hint.With(errors.New("the input ends before its array does"),
			"everything up to there was read; check whether the file was cut short")
	}
}
