package format

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"strconv"
	"unicode/utf8"

	"ksteady/internal/record"
)

// AppendReceipt appends the line of JSON that says what became of e, which was
// read at origin.
func AppendReceipt(dst []byte, origin record.Origin, e *record.Entry) []byte {
	dst = appendOutcome(append(dst, '{'), origin, e)
	if e.Outcome == record.Delivered {
		dst = appendLabel(append(dst, `,"topic":`...), e.Topic, true)
		dst = strconv.AppendInt(append(dst, `,"partition":`...), int64(e.Partition), 10)
		dst = strconv.AppendInt(append(dst, `,"offset":`...), e.Offset, 10)
	}
	return append(dst, "}\n"...)
}

// appendOutcome appends the members that receipts and the failed file share.
func appendOutcome(dst []byte, origin record.Origin, e *record.Entry) []byte {
	if name := cmp.Or(origin.File, origin.Topic); name != "" {
		dst = append(appendLabel(append(dst, `"file":`...), name, true), ',')
	}
	if origin.Topic != "" {
		dst = append(strconv.AppendInt(append(dst, `"source_partition":`...), int64(e.From), 10), ',')
	}
	dst = strconv.AppendInt(append(dst, `"line":`...), e.Line, 10)
	dst = appendLabel(append(dst, `,"outcome":`...), e.Outcome.String(), true)
	if e.Err != nil && e.Outcome != record.Delivered {
		dst = appendLabel(append(dst, `,"error":`...), e.Err.Error(), true)
	}
	return dst
}

// WriteFailed writes e, which was read at origin, as one line of a failed file:
// an envelope that sends the record again, or else the input that was no
// record. The line is safe on a terminal, since stderr is the last resort.
//
// It leaves e as it was, so after an error it can be called with another writer.
func WriteFailed(w io.Writer, origin record.Origin, e *record.Entry) error {
	line := failedLine{w: w, buf: make([]byte, 0, 512+e.Size())}
	line.buf = append(line.buf, '{')
	switch reject := e.Reject; {
	case reject == nil, reject.Oversized != nil && reject.Oversized.Value != nil:
		line.record(e)
	case reject.Oversized != nil:
		line.stream(`"input`, reject.Oversized.Input)
	default:
		line.buf = appendField(line.buf, `"input`, append([]byte{}, reject.Input...), true)
	}
	line.buf = append(appendOutcome(append(line.buf, ','), origin, e), "}\n"...)
	line.flush()
	return line.err
}

// FailedEnvelope returns the envelope that WriteFailed would save of an entry without a Reject.
func FailedEnvelope(e *record.Entry) []byte {
	line := failedLine{buf: []byte("{")}
	line.record(e)
	return append(line.buf, '}')
}

// A failedLine is written in one piece unless it has a spool to stream. Its
// first error sticks.
type failedLine struct {
	w   io.Writer
	buf []byte
	err error
}

func (l *failedLine) record(e *record.Entry) {
	if e.Topic != "" {
		l.buf = append(appendLabel(append(l.buf, `"topic":`...), e.Topic, true), ',')
	}
	if e.Partition != record.AnyPartition {
		l.buf = append(strconv.AppendInt(append(l.buf, `"partition":`...), int64(e.Partition), 10), ',')
	}
	if !e.Timestamp.IsZero() {
		l.buf = append(strconv.AppendInt(append(l.buf, `"timestamp":`...), millisOf(&e.Record), 10), ',')
	}
	var key, value *io.SectionReader
	if e.Reject != nil {
		key = e.Reject.Oversized.Key
		if !e.Reject.Oversized.Tombstone {
			value = e.Reject.Oversized.Value
		}
	}
	docs := documentsOf(&e.Record)
	l.part("key", e.Key, key, &docs.Key)
	l.buf = append(l.buf, ',')
	l.part("value", e.Value, value, &docs.Value)
	l.buf = appendHeaders(append(l.buf, `,"headers":`...), e.Headers, true)
}

// part writes the spooled bytes where there are any, and held otherwise.
func (l *failedLine) part(name string, held []byte, spooled *io.SectionReader, doc *record.Document) {
	open := func() io.Reader { return io.NewSectionReader(spooled, 0, spooled.Size()) }
	switch {
	case spooled == nil:
		l.buf = appendPart(l.buf, name, held, doc, true)
	case doc.Present():
		l.stream(`"`+name+"_text", open)
		l.buf = appendDescription(l.buf, name, doc)
	default:
		l.stream(`"`+name, open)
	}
}

// stream does what appendField does, for bytes that do not fit in memory. It
// reads them twice, since the field's name depends on all of them.
func (l *failedLine) stream(opening string, open func() io.Reader) {
	text := true
	l.chunks(open(), wholeRunes, func(chunk []byte) { text = text && utf8.Valid(chunk) })

	l.buf = append(l.buf, opening...)
	if text {
		l.buf = append(l.buf, `":"`...)
		l.chunks(open(), wholeRunes, func(chunk []byte) {
			l.buf, _ = appendEscaped(l.buf, chunk, true)
			l.flush()
		})
	} else {
		l.buf = append(l.buf, `_base64":"`...)
		l.chunks(open(), wholeTriples, func(chunk []byte) {
			l.buf = base64.StdEncoding.AppendEncode(l.buf, chunk)
			l.flush()
		})
	}
	l.buf = append(l.buf, '"')
}

// chunks passes all of r to use, cutting each full block where cut says.
func (l *failedLine) chunks(r io.Reader, cut func(block []byte) int, use func(chunk []byte)) {
	blocks := bufio.NewReaderSize(r, blockSize)
	for l.err == nil {
		block, err := blocks.Peek(blockSize)
		if errors.Is(err, io.EOF) {
			use(block)
			return
		}
		if l.err = err; err == nil {
			n := cut(block)
			use(block[:n])
			_, _ = blocks.Discard(n) // cannot fail on bytes that were peeked
		}
	}
}

// wholeRunes cuts before the last character, which may be incomplete.
func wholeRunes(block []byte) int {
	for n := len(block) - 1; n >= len(block)-utf8.UTFMax; n-- {
		if utf8.RuneStart(block[n]) {
			return n
		}
	}
	return len(block)
}

// wholeTriples cuts where base64 needs no padding.
func wholeTriples(block []byte) int {
	return len(block) / 3 * 3
}

func (l *failedLine) flush() {
	if l.err == nil {
		_, l.err = l.w.Write(l.buf)
	}
	l.buf = l.buf[:0]
}
