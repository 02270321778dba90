package format

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"ksteady/internal/record"

	"ksteady/internal/hint"
	"ksteady/internal/timeparse"
)

var (
	errNotObject = hint.With(errors.New("not an envelope: expected a JSON object"),
		`-J reads objects such as {"key":"k","value":"v"}; leave it out to send each line as it is`)
	errNoValue = hint.With(errors.New(`the envelope has no "value" field`),
		`leave out -J to send the JSON itself as the value; a tombstone is "value":null`)
	errUndecoded = hint.With(errors.New("kcat could not decode this record, and left out its bytes"),
		"dump it again without -s")
)

// A savedInputError is a line of a failed file that never held a record.
type savedInputError struct {
	input []byte
}

func (*savedInputError) Error() string {
	return "saved input that was not a record"
}

// An envelopeDecoder turns envelopes into records. Their bytes are slices of
// the envelope where they can be, and of the decoder's slabs otherwise.
type envelopeDecoder struct {
	cursor
	bytes   []byte            // slab for decoded bytes
	headers []record.Header   // slab for headers
	scratch []record.Header   // the current envelope's headers
	names   map[string]string // topics and header names seen lately

	documents record.Documents // the current envelope's
	// dump is true where the current envelope shows signs of another tool's conventions.
	dump bool
	// unknown is the name of a field in it that means nothing, which is an error without ignoreUnknown.
	unknown       []byte
	ignoreUnknown bool
	remarks       map[string]bool // the names that isRemark has matched
}

// A field is a key or value, which an envelope can give under several names.
type field struct {
	data    []byte
	present bool
	literal []byte // the JSON that the field's plain name gave
}

// decode sets r from the envelope that starts text, and returns its length.
func (d *envelopeDecoder) decode(text []byte, r *record.Record) (int, error) {
	n, err := d.decodeEnvelope(text, r)
	if !d.dump && !errors.Is(err, errNoValue) {
		return n, d.checkFields(err)
	}
	c := cursor{text: text}
	if text = c.value(); c.err != nil {
		return 0, c.err
	}
	envelope, err := fromDump(objectOf(text))
	if err == nil {
		*r = record.Record{Partition: record.AnyPartition, Offset: -1}
		_, err = d.decodeEnvelope(envelope, r)
	}
	return len(text), d.checkFields(err)
}

func (d *envelopeDecoder) decodeEnvelope(text []byte, r *record.Record) (int, error) {
	d.cursor, d.dump, d.unknown = cursor{text: text}, false, nil
	if d.peek() != '{' {
		return 0, errNotObject
	}
	var key, value, input field
	foreign := false   // it has a field that no failed file has
	described := false // it says something of a schema or a type
	for ok := d.enter('}'); ok; ok = d.more('}') {
		switch name := d.unescape(d.name()); string(name) {
		case "value", "payload":
			d.part(&value, "value")
		case "value_base64":
			d.set(&value, "value", d.base64(name))
		case "key":
			d.part(&key, "key")
		case "key_base64":
			d.set(&key, "key", d.base64(name))
		case "headers":
			r.Headers = d.headerList()
		case "topic":
			r.Topic = d.intern(d.data())
		case "partition":
			r.Partition = d.partition()
		case "timestamp", "ts":
			r.Timestamp = d.timestamp()
		case "input":
			input = field{data: d.data()}
		case "input_base64":
			input = field{data: d.base64(name)}
		case "key_error", "payload_error":
			if d.data() != nil {
				d.fail(errUndecoded)
			}
		case "file", "source_partition", "line", "outcome", "error":
			d.value()
		case "offset":
			foreign = true
			if offset, ok := wholeNumber(d.value()); ok {
				r.Offset = offset
			}
		default:
			if !described {
				d.documents = record.Documents{}
			}
			if d.documentMember(name, &key, &value) {
				described = true
			} else {
				foreign, d.dump = true, d.dump || changesMeaning(name)
				d.passOver(name)
			}
		}
	}
	switch {
	case d.err != nil:
		return 0, d.err
	case value.present && described && (d.documents.Key.Present() || d.documents.Value.Present()):
		d.attachDocuments(r, &key, &value)
		return d.pos, nil
	case value.present:
		r.Key, r.Value = key.data, value.data
		return d.pos, nil
	case input.data != nil && !key.present && !foreign:
		return 0, hint.With(&savedInputError{input.data}, `replace its "input" field with the "value" to send`)
	}
	return 0, errNoValue
}

// part reads a key or value that is given under its plain name.
func (d *envelopeDecoder) part(f *field, what string) {
	d.peek()
	start := d.pos
	data := d.data()
	if d.set(f, what, data); data != nil || f.data == nil {
		f.literal = d.text[start:d.pos:d.pos]
	}
}

// set gives f its data. A null beside real data is ignored, since that is what
// jq makes of a field that was absent.
func (d *envelopeDecoder) set(f *field, what string, data []byte) {
	if f.data != nil && data != nil {
		d.fail(fmt.Errorf("the envelope gives the %s twice", what))
	}
	f.present = true
	if data != nil {
		f.data = data
	}
}

// data reads any value as bytes: nil for null, the content of a string, and
// the JSON text of anything else.
func (d *envelopeDecoder) data() []byte {
	switch d.peek() {
	case '"':
		return d.unescape(d.str())
	case 'n':
		d.word("null")
		return nil
	case '{', '[':
		text := d.value()
		d.dump = d.dump || mayBeWrapper(bytes.TrimPrefix(text, []byte("["))) // a header may have a list of them
		return d.keep(appendCompact(d.room(len(text)), text))
	}
	return d.value()
}

func (d *envelopeDecoder) unescape(raw []byte, escaped bool) []byte {
	if !escaped {
		return raw
	}
	data, err := appendUnescaped(d.room(len(raw)), raw)
	if err != nil {
		d.fail(hint.With(err, "give bytes that are not text as base64, in value_base64 or key_base64"))
	}
	return d.keep(data)
}

// base64 reads the value of the field name, with or without its padding.
func (d *envelopeDecoder) base64(name []byte) []byte {
	quoted := d.peek() == '"'
	text := d.data()
	if text == nil {
		return nil
	}
	text = bytes.TrimRight(text, "=\r\n")
	encoding := base64.RawStdEncoding
	data, err := encoding.AppendDecode(d.room(encoding.DecodedLen(len(text))), text)
	if err != nil || !quoted {
		d.fail(fmt.Errorf("the field %q is not base64", name))
	}
	return d.keep(data)
}

func (d *envelopeDecoder) partition() int32 {
	text := d.data()
	if text == nil {
		return record.AnyPartition
	}
	n, ok := wholeNumber(text)
	if !ok || n < int64(record.AnyPartition) || n > math.MaxInt32 {
		d.fail(fmt.Errorf("the partition %.40q is not a partition number", text))
	}
	return int32(n)
}

// timestamp takes a number for milliseconds, as a dump has them, and a string as a flag would.
func (d *envelopeDecoder) timestamp() time.Time {
	quoted := d.peek() == '"'
	text := d.data()
	if text == nil {
		return time.Time{}
	}
	if ms, ok := wholeNumber(text); ok && (!quoted || !timeparse.LooksLikeSeconds(ms)) {
		return time.UnixMilli(ms)
	}
	var t time.Time
	if t.UnmarshalText(text) == nil { // the usual spelling, at a fraction of the cost
		return t
	}
	t, err := timeparse.Time(string(text), time.Now())
	if err != nil {
		d.fail(hint.With(fmt.Errorf("the timestamp %.40q is not a time", text), "%v", err))
	}
	return t
}

// wholeNumber reads an integer, also where a tool has written it as 1.7e12.
func wholeNumber(text []byte) (int64, bool) {
	const safeDigits = 18 // any number this long fits an int64
	var n int64
	digits := 0
	for ; digits < len(text) && text[digits]-'0' <= 9; digits++ {
		n = n*10 + int64(text[digits]-'0')
	}
	switch {
	case digits == len(text) && digits <= safeDigits:
		return n, digits > 0
	case bytes.IndexByte(text, ':') >= 0:
		return 0, false // a time, for which strconv would allocate its errors
	}
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(string(text), 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) <= 1<<53
}

// room returns an empty slice that n bytes can be appended to, and then kept.
func (d *envelopeDecoder) room(n int) []byte {
	if d.bytes == nil || len(d.bytes) < n {
		d.bytes = make([]byte, max(n, blockSize))
	}
	return d.bytes[:0]
}

// keep claims data, which was appended to the latest room.
func (d *envelopeDecoder) keep(data []byte) []byte {
	n := len(data)
	d.bytes = d.bytes[n:]
	return data[:n:n]
}

// intern returns name as a string, without allocating where it is a usual one.
func (d *envelopeDecoder) intern(name []byte) string {
	const maxNames, maxLength = 1024, 256
	if s, ok := d.names[string(name)]; ok {
		return s
	}
	s := string(name)
	if len(s) <= maxLength {
		if d.names == nil || len(d.names) == maxNames {
			d.names = make(map[string]string)
		}
		d.names[s] = s
	}
	return s
}
