package format

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"ksteady/internal/record"

	"ksteady/internal/hint"
	"ksteady/internal/text"
)

// Framing is how input divides into records. Its values are stored in checkpoints.
type Framing string

const (
	Lines          Framing = ""                // text as people save it, a record a line
	Delimited      Framing = "delimited"       // exact bytes, each record ended by a delimiter
	Whole          Framing = "whole"           // all of the input is one record
	LengthPrefixed Framing = "length-prefixed" // a big-endian int32 length before each record
	Envelopes      Framing = "envelopes"       // JSON objects that describe records
	JSONDocuments  Framing = "documents"       // JSON of any layout, a value each
	CSV            Framing = "csv"             // a table with a header, a row each
)

// IsText reports whether the input is text, whose encoding is looked at.
func (f Framing) IsText() bool { return f == Lines || f == Envelopes || f == JSONDocuments || f == CSV }

// ReadOptions says how to read. The zero value reads lines without keys.
type ReadOptions struct {
	Framing Framing
	// Charset is that of text which has no byte order mark.
	Charset text.Charset
	CSV     CSVOptions
	// Delimiter ends a Delimited record. Empty means a newline.
	Delimiter []byte
	// KeyDelimiter, unless empty, ends the key where it first occurs. A record
	// without it has a null key. JSON ignores it.
	KeyDelimiter []byte
	// EmptyIsNull makes an empty value null and, as in kcat, an empty key that
	// KeyDelimiter split off.
	EmptyIsNull bool
	// IgnoreUnknown reads an envelope that has a field which means nothing, and leaves that out.
	IgnoreUnknown bool
	// MaxSize limits the bytes of a record's key, value and headers together,
	// and with them the memory that the reader holds. Zero means 1 GiB.
	MaxSize int
	// SizeHint, unless empty, is the hint for a record that is past MaxSize.
	SizeHint string
	// Resume, where set, is where in its file the input starts. A record that is
	// cut short by a fault is then no entry, since a later reader can have it whole.
	Resume *Position
}

const defaultMaxSize = 1 << 30

// A framer cuts entries off the front of a source. It remembers how far it has
// looked, so that input arriving a byte at a time costs no more than in blocks.
type framer interface {
	// next fills e with the next complete entry, or reports that there is none
	// in what has been read. Once the source has ended it gives up the rest.
	next(e *record.Entry) bool
	// position adds what a later framer needs to go on at the next entry.
	position(p *Position)
}

// Reader turns input into entries. It is not safe for concurrent use.
type Reader struct {
	in     *source
	framer framer
	file   string
	// resumable is true where ReadOptions.Resume was set.
	resumable bool
}

// NewReader returns a reader of src, whose batches carry the name file.
func NewReader(src io.Reader, file string, opts ReadOptions) *Reader {
	if opts.MaxSize <= 0 || opts.MaxSize > defaultMaxSize {
		opts.MaxSize = defaultMaxSize
	}
	if opts.Framing == Lines || len(opts.Delimiter) == 0 {
		opts.Delimiter = newline
	}
	in := &source{
		hold:     opts.MaxSize + len(opts.KeyDelimiter) + len(opts.Delimiter) + prefixSize,
		sniffing: opts.Framing.IsText(),
		charset:  opts.Charset,
	}
	in.src = counter{src, &in.received}
	r := &Reader{in: in, file: file, resumable: opts.Resume != nil}
	from := cmp.Or(opts.Resume, &Position{})
	in.resume(from)
	switch opts.Framing {
	case Lines, Delimited:
		r.framer = &delimitedFramer{in: in, opts: opts, count: from.Line, unended: from.Unended}
	case Whole:
		r.framer = &wholeFramer{in: in, opts: opts, done: from.Line > 0}
	case LengthPrefixed:
		r.framer = &prefixedFramer{in: in, opts: opts, count: from.Line}
	case CSV:
		r.framer = &csvFramer{in: in, opts: opts, file: file, layout: from.CSV, count: from.Line, unended: from.Unended}
	case Envelopes, JSONDocuments:
		if opts.Framing == Envelopes {
			in.hold = maxEnvelopeSize(opts.MaxSize)
		}
		r.framer = &jsonFramer{
			in: in, opts: opts, decoder: envelopeDecoder{ignoreUnknown: opts.IgnoreUnknown},
			line: max(from.Line, 1), indent: from.Indent, midLine: from.MidLine, inArray: from.InArray, damaged: from.Damaged, unended: from.Unended,
		}
	}
	return r
}

// Next returns up to limit entries that are complete in what has been read, and reads
// only when there are none. It returns either entries or an error, which is
// io.EOF at the end of sound input, and the same on every later call. Entries
// stay valid until their batch is recycled.
//
// An entry that is no sendable record has the outcome Failed; the caller saves
// it with WriteFailed and then calls its Release.
func (r *Reader) Next(limit int) (record.Batch, error) {
	for {
		batch := record.NewBatch(record.Origin{File: r.file}, r.in.block)
		if batch.Entries = r.ready(batch.Entries, min(limit, record.MaxBatch)); len(batch.Entries) > 0 {
			return batch, nil
		}
		batch.Recycle()
		if r.in.err != nil {
			return record.Batch{}, r.in.err
		}
		r.in.fill()
	}
}

// MidRecord reports whether the reader holds part of a record. It is meant for
// the source's Read method, where it tells whether input can end cleanly.
func (r *Reader) MidRecord() bool {
	return r.in.holding() || r.in.skipped < r.in.received
}

// Keyed reports whether any record so far has had the key delimiter.
func (r *Reader) Keyed() bool { return r.in.keyed }

func (r *Reader) ready(entries []record.Entry, limit int) []record.Entry {
	if r.resumable && r.in.err != nil && !r.in.ended() {
		return entries
	}
	for !r.in.sniffing && len(entries) < limit {
		entries = append(entries, record.Entry{Record: record.Record{Partition: record.AnyPartition, Offset: -1}})
		if last := len(entries) - 1; !r.framer.next(&entries[last]) {
			return entries[:last]
		}
	}
	return entries
}

// setPlain makes e the record whose bytes, key included, are f.
func (s *source) setPlain(e *record.Entry, f frame, opts *ReadOptions) {
	if f.spool != nil {
		size := f.spool.splitRecord(opts)
		reject(e, f, opts.tooLarge(size))
		return
	}
	if s.misread(f.data) {
		reject(e, f, s.errMisread())
		return
	}
	e.Value = f.data
	if len(opts.KeyDelimiter) > 0 {
		if i := bytes.Index(f.data, opts.KeyDelimiter); i >= 0 {
			e.Key, e.Value, s.keyed = f.data[:i:i], f.data[i+len(opts.KeyDelimiter):], true
			if opts.EmptyIsNull && i == 0 {
				e.Key = nil
			}
		}
	}
	applyOptions(e, opts)
}

// applyOptions finishes a record that is held in memory.
func applyOptions(e *record.Entry, opts *ReadOptions) {
	if opts.EmptyIsNull && len(e.Value) == 0 {
		e.Value = nil
	}
	// Only once it is encoded does a document have the size that counts.
	if size := e.Size(); size > opts.MaxSize && e.Documents == nil {
		e.Refuse(opts.tooLarge(int64(size)))
	}
}

// reject makes e a failed entry that keeps f in place of a record.
func reject(e *record.Entry, f frame, err error) {
	if f.spool != nil && f.spool.err != nil {
		err = fmt.Errorf("%w; only its first %d bytes are kept: %w", err, f.spool.kept(), f.spool.err)
	}
	e.Record = record.Record{Partition: record.AnyPartition, Offset: -1}
	e.Refuse(err)
	if e.Reject = (&record.Reject{Input: f.data}); f.spool != nil {
		e.Reject.Oversized = &f.spool.Oversized
	}
}

func (o *ReadOptions) tooLarge(size int64) error {
	return hint.With(fmt.Errorf("%w: %d bytes, and the limit is %d", record.ErrTooLarge, size, o.MaxSize),
		"%s", cmp.Or(o.SizeHint, "check that the input is split as you meant"))
}

func cutShort(cause error) error {
	return fmt.Errorf("reading stopped inside this record: %w", cause)
}
