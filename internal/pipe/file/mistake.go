package file

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
)

// judgedLines is how many lines are enough to tell envelopes or JSON by.
const judgedLines = 100

// Meant says what the user has declared to be no mistake.
type Meant struct {
	// Values may be envelopes, or pieces of JSON.
	Values bool
	// Keyless input has no line with the key delimiter.
	Keyless bool
}

// sample is the beginning of one input, from which it shows whether that is read as it was meant.
type sample struct {
	Meant
	opts   *format.ReadOptions
	reader *format.Reader
	// doubt is the source's, and doubted its last answer.
	doubt   func(*record.Batch) error
	doubted error

	origin record.Origin
	lines  [][]byte
	// firstKey is how many bytes of the first line are its key and the delimiter.
	firstKey int
	count    int
	// oldest is the envelope with the earliest time, less its bytes.
	oldest *record.Record
	// unknown is the error of the first envelope with a field that means nothing.
	unknown error
}

func (s *sample) add(b *record.Batch) {
	if s.origin = b.Origin; s.doubt != nil {
		s.doubted = s.doubt(b)
	}
	for i := range b.Entries {
		e := &b.Entries[i]
		if e.Outcome != 0 {
			if s.unknown == nil && errors.Is(e.Err, format.ErrUnknownField) {
				s.unknown = pipe.FaultOf(b.Origin, e)
			}
			continue
		}
		if s.count++; e.HasTime() && (s.oldest == nil || e.Timestamp.Before(s.oldest.Timestamp)) {
			s.oldest = &record.Record{Timestamp: e.Timestamp, Offset: e.Offset}
		}
		if framing := s.opts.Framing; !s.Values && len(s.lines) < judgedLines && (framing == format.Lines || framing == format.Delimited) {
			line := bytes.Clone(e.Value)
			if e.Key != nil {
				line = slices.Concat(e.Key, s.opts.KeyDelimiter, e.Value)
			}
			if s.lines = append(s.lines, line); len(s.lines) == 1 {
				s.firstKey = len(line) - len(e.Value)
			}
		}
	}
}

// mistake returns what the sample looks like so far, or nil, and whether more of the input could clear it.
func (s *sample) mistake(ended bool) (open bool, err error) {
	const meant = "{value-type} string sends each line as it is"
	switch more := !ended && len(s.lines) < judgedLines; {
	case s.unknown != nil:
		return false, s.unknown
	case len(s.lines) > 0 && !slices.ContainsFunc(s.lines, func(line []byte) bool { return !format.IsDump(bytes.TrimPrefix(line, []byte("["))) }):
		return more, s.describe("is envelopes, and without -J each would be sent whole, as a value", "add -J to send the records that they describe; "+meant)
	case s.opts.Framing == format.Lines && (spansLines(s.lines, 0, ended) || s.firstKey > 0 && spansLines(s.lines, s.firstKey, ended)):
		return more, s.describe("is JSON that spans lines, and each line would be sent as a record", "{value-type} json sends each document, and -J the records of a dump; "+meant)
	case len(s.opts.KeyDelimiter) > 0 && !s.Keyless && s.count > 0 && !s.reader.Keyed():
		return !ended, s.describe(fmt.Sprintf("has no line with the key delimiter %q, in %d read", s.opts.KeyDelimiter, s.count),
			"give {key-delimiter} the delimiter that the input has; {waive} keyless sends the lines without keys")
	}
	return s.doubted != nil && !ended, s.doubted
}

func (s *sample) describe(what, fix string) error {
	return hint.With(errors.New(cmp.Or(s.origin.File, "the input")+" "+what), "%s", fix)
}

// spansLines reports whether lines, after the first skip bytes, start with JSON objects or arrays of which one takes several.
func spansLines(lines [][]byte, skip int, ended bool) bool {
	text := append(bytes.Join(lines, []byte("\n")), '\n')[skip:]
	for documents := json.NewDecoder(bytes.NewReader(text)); ; {
		rest := bytes.TrimSpace(text[documents.InputOffset():])
		if len(rest) == 0 || rest[0] != '{' && rest[0] != '[' {
			return false
		}
		var document json.RawMessage
		if err := documents.Decode(&document); err != nil {
			return errors.Is(err, io.ErrUnexpectedEOF) && (bytes.Contains(rest, []byte("\n")) || len(lines) == 1 && !ended)
		} else if bytes.Contains(document, []byte("\n")) {
			return true
		}
	}
}
