package format

import (
	"bytes"
	"errors"
	"fmt"

	"ksteady/internal/record"

	"ksteady/internal/hint"
)

// headerList reads headers as a map, as a list of objects, or as kcat's list
// in which names and values take turns.
func (d *envelopeDecoder) headerList() []record.Header {
	d.scratch = d.scratch[:0]
	switch d.peek() {
	case '{':
		for ok := d.enter('}'); ok; ok = d.more('}') {
			name := d.unescape(d.name())
			d.addHeader(name, d.data())
		}
	case '[':
		for ok := d.enter(']'); ok; ok = d.more(']') {
			d.header()
		}
	default:
		if d.data() != nil {
			d.badHeaders("the headers are neither a list nor a map")
		}
	}
	n := len(d.scratch)
	if n == 0 {
		return nil
	}
	if len(d.headers) < n {
		d.headers = make([]record.Header, max(n, 256))
	}
	headers := d.headers[:n:n]
	d.headers = d.headers[n:]
	copy(headers, d.scratch)
	return headers
}

func (d *envelopeDecoder) header() {
	switch d.peek() {
	case '{':
		d.headerObject()
	case '"':
		name := d.data()
		if !d.more(']') {
			d.badHeaders(fmt.Sprintf("the header %.40q has no value", name))
		}
		value := d.data()
		if isPair(name) && isPair(value) {
			d.badHeaders(fmt.Sprintf("%.40q holds both a name and a value", name))
		}
		d.addHeader(name, value)
	default:
		d.value()
		d.badHeaders("a header is neither an object nor a name")
	}
}

func isPair(text []byte) bool {
	return bytes.Contains(text, []byte("=")) || bytes.Contains(text, []byte(": "))
}

func (d *envelopeDecoder) headerObject() {
	var key, value field
	var unknown []byte
	for ok := d.enter('}'); ok; ok = d.more('}') {
		// The capitals are kaf's, which gives both parts as base64.
		switch name := d.unescape(d.name()); string(name) {
		case "key", "name":
			d.set(&key, "header's key", d.data())
		case "key_base64", "Key":
			d.set(&key, "header's key", d.base64(name))
		case "value", "stringValue": // the second is Confluent Control Center's
			d.set(&value, "header's value", d.data())
		case "value_base64", "Value":
			d.set(&value, "header's value", d.base64(name))
		default:
			unknown = name
			d.passOver(name)
		}
	}
	if key.data == nil {
		d.badHeaders(`a header has no "key"`)
	} else if !value.present && unknown != nil {
		d.badHeaders(fmt.Sprintf(`a header has %.40q, and no "value"`, unknown))
	}
	d.addHeader(key.data, value.data)
}

func (d *envelopeDecoder) addHeader(name, value []byte) {
	d.scratch = append(d.scratch, record.Header{Key: d.intern(name), Value: value})
}

func (d *envelopeDecoder) badHeaders(cause string) {
	d.fail(hint.With(errors.New(cause), `write "headers":[{"key":"name","value":"text"}] or "headers":{"name":"text"}`))
}
