package format

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"ksteady/internal/hint"
	"ksteady/internal/record"
)

// View shows one record at a time as an envelope in which JSON is parsed, and makes records of
// what a filter returns for it. It is for one goroutine at a time.
type View struct {
	Tree
	// Only, unless nil, is what is worth showing.
	Only *Subset
	// Named are the members that the filter reads, and Deleted those that it deletes. A record
	// keeps its partition, its time and its schemas where a result merely leaves them out.
	Named, Deleted map[string]bool

	// Key and Value are those of the record that is shown.
	Key, Value Part

	record   *record.Record
	envelope *node
	decoder  envelopeDecoder
}

// Subset is some of an envelope.
type Subset struct {
	// Members has a part's name for all of its members.
	Members []string
	// Fields, unless nil, are those of a value that is an object.
	Fields []string
}

// Kind is what a key or value has turned out to be.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Parsed
	Text
	// BrokenJSON is text that only starts like a JSON object.
	BrokenJSON
	// Binary is shown as base64, under a name of its own.
	Binary
)

// Part is a key or value in a View.
type Part struct {
	Kind Kind
	Data []byte
	// Repeats is true where an object in it has a name twice. Only the last such member is shown.
	Repeats bool

	name, base64Name string
	doc              *record.Document
	shown            Value
	// marked is true where it is shown with a type that its document lacks.
	marked bool
}

// Name is key or value.
func (p *Part) Name() string { return p.name }

// Text returns what is shown as a string, unless that is base64.
func (p *Part) Text() string {
	if text, ok := p.shown.(string); ok && p.Kind != Binary {
		return text
	}
	return ""
}

// Show returns the envelope of r, which is valid until the next call.
func (v *View) Show(r *record.Record) Object {
	v.Reset()
	docs, o := documentsOf(r), v.newObject()
	v.record, v.envelope = r, o
	v.Key, v.Value = Part{Data: r.Key, name: "key", base64Name: "key_base64", doc: &docs.Key}, Part{Data: r.Value, name: "value", base64Name: "value_base64", doc: &docs.Value}
	if v.wants("topic") {
		o.set("topic", r.Topic)
	}
	if v.wants("partition") && r.Partition != record.AnyPartition {
		o.set("partition", int(r.Partition))
	}
	if v.wants("offset") && r.Offset >= 0 {
		o.set("offset", int(r.Offset))
	}
	if v.wants("timestamp") && !r.Timestamp.IsZero() {
		o.set("timestamp", int(millisOf(r)))
	}
	v.showPart(&v.Key)
	v.showPart(&v.Value)
	if v.wants("headers") {
		headers := make([]Value, len(r.Headers))
		for i, h := range r.Headers {
			header := v.newObject()
			header.setBytes("key", bytesOf(h.Key))
			header.setBytes("value", h.Value)
			headers[i] = header.members
		}
		o.set("headers", headers)
	}
	return o.members
}

func (v *View) wants(member string) bool {
	return v.Only == nil || slices.Contains(v.Only.Members, member)
}

func (o *node) setBytes(name string, data []byte) {
	switch {
	case data == nil:
		o.set(name, nil)
	case utf8.Valid(data):
		o.set(name, string(data))
	default:
		o.set(name+"_base64", base64.StdEncoding.EncodeToString(data))
	}
}

func (v *View) showPart(p *Part) {
	if !v.wants(p.name) {
		return
	}
	if p.Kind, p.shown = v.interpret(p); p.Kind == Binary {
		v.envelope.set(p.base64Name, p.shown)
		return
	}
	v.envelope.set(p.name, p.shown)
	if _, quoted := p.shown.(string); p.Kind == Parsed && !p.doc.Present() && (quoted || p.shown == nil) {
		p.marked = true
		v.envelope.set(p.name+"_type", string(record.JSON)) // or the envelope would stand for other bytes
	}
	if p.doc.Present() {
		members := append(appendDescription(nil, p.name, p.doc), '}')
		members[0] = '{'
		v.Parse(members, nil)
		description := v.objects[v.used-1]
		for _, name := range description.names {
			v.envelope.set(name, description.members[name])
		}
	}
}

func (v *View) interpret(p *Part) (Kind, Value) {
	if p.Data == nil {
		return Null, nil
	}
	if mayBeJSON(p.Data) && (!p.doc.Present() || anyJSON(p.doc) || widthOf(p.doc.Type) > 0) && utf8.Valid(p.Data) {
		var fields []string
		if v.Only != nil && p == &v.Value {
			fields = v.Only.Fields
		}
		first := v.used
		if parsed, ok := v.Parse(p.Data, fields); ok {
			p.Repeats = v.repeats && slices.ContainsFunc(v.objects[first:v.used], func(o *node) bool { return len(o.names) > len(o.members) })
			return Parsed, parsed
		}
	}
	if !IsText(p.Data) {
		return Binary, base64.StdEncoding.EncodeToString(p.Data)
	}
	if rest, opens := bytes.CutPrefix(bytes.TrimLeft(p.Data, "["+spaces+utf8BOM), []byte("{")); opens && bytes.Contains(rest, []byte(":")) {
		return BrokenJSON, string(p.Data)
	}
	return Text, string(p.Data)
}

// mayBeJSON spares most other text the cost of an error.
func mayBeJSON(text []byte) bool {
	return len(text) > 0 && strings.IndexByte(`{["-0123456789tfn`+spaces, text[0]) >= 0
}

var errNoEnvelope = errors.New("the result is not an envelope")

// Record returns the record that a result stands for. It shares what is unchanged with the record that is
// shown, but for the list of its headers. A document that has changed has no Bytes.
func (v *View) Record(result Value) (record.Record, error) {
	const fix = "to change the value, write .value |= FILTER, or {key, value: ...}; to choose records, select(...); a tombstone is .value = null"
	members, ok := result.(Object)
	if !ok {
		return record.Record{}, hint.With(fmt.Errorf("%w, but of type %s", errNoEnvelope, gojq.TypeOf(result)), fix)
	}
	if !has(members, "value") && !has(members, "value_base64") {
		return record.Record{}, hint.With(fmt.Errorf(`%w: it has no "value"`, errNoEnvelope), fix)
	}
	r, err := v.frame(members)
	if err != nil {
		return r, err
	}
	docs := *documentsOf(&r)
	var keyErr error
	r.Key, keyErr = v.part(&v.Key, members, &docs.Key)
	r.Value, err = v.part(&v.Value, members, &docs.Value)
	if r.Documents = nil; docs.Key.Present() || docs.Value.Present() {
		r.Documents = new(docs)
	}
	return r, cmp.Or(keyErr, err)
}

func has(o Object, name string) bool {
	_, found := o[name]
	return found
}

func holdsData(member string) bool {
	return member == "key" || member == "value" || member == "key_base64" || member == "value_base64"
}

// frame returns all of a result but the data of its key and value. What has changed is read as any envelope is.
func (v *View) frame(members Object) (record.Record, error) {
	shown, rest := v.envelope.members, Object{"key": 0, "value": 0}
	r := *v.record
	r.Headers = slices.Clone(r.Headers)
	changed := v.Key.marked || v.Value.marked || slices.ContainsFunc(v.envelope.names, func(name string) bool { return !holdsData(name) && !has(members, name) })
	for name, member := range members {
		changed = changed || !holdsData(name) && !v.same(shown[name], member)
	}
	if !changed {
		return r, nil
	}
	for name, member := range shown {
		if !holdsData(name) && name != "headers" && !v.Deleted[name] {
			rest[name] = member
		}
	}
	for name, member := range members {
		if part, _, _ := strings.Cut(name, "_"); !has(shown, name) && !holdsData(part) && remark().MatchString(name) {
			return r, errStrayMember(name)
		} else if !holdsData(name) {
			rest[name] = member
		}
	}
	r = record.Record{Topic: r.Topic, Partition: record.AnyPartition, Offset: r.Offset}
	_, err := v.decoder.decodeEnvelope(v.Append(nil, rest), &r)
	r.Offset = v.record.Offset
	if err == nil && v.decoder.unknown != nil {
		err = errStrayMember(string(v.decoder.unknown))
	}
	return r, err
}

// errStrayMember cannot be waived: to leave the member out would let through the field that it was meant to mask.
func errStrayMember(name string) error {
	return hint.With(fmt.Errorf("the result has .%.40s, which no envelope has", name), "the filter is given the whole record, so a field of the value is .value.%.40s", name)
}

// part returns the data of a part in a result, and completes its document.
func (v *View) part(p *Part, members Object, doc *record.Document) (data []byte, err error) {
	given, plain := members[p.name]
	encoded := members[p.base64Name]
	text, isString := given.(string)
	switch untouched := p.Kind == Binary && encoded == p.shown; {
	case untouched && plain && given == nil && v.Named[p.base64Name]:
		return nil, hint.With(fmt.Errorf("the result has a null %s beside its %s", p.name, p.base64Name), "delete the one that is not meant")
	case untouched && !plain, plain && encoded == nil && p.Kind != Binary && v.same(p.shown, given):
		data = p.Data
	case encoded != nil && !untouched:
		text, isString = encoded.(string)
		if data, err = appendBase64Bytes([]byte{}, []byte(text)); err != nil || !isString {
			return nil, fmt.Errorf("the %s is not base64", p.base64Name)
		} else if given != nil && !v.same(p.shown, given) {
			return nil, fmt.Errorf("the result gives the %s twice", p.name)
		}
		*doc = record.Document{}
	case given == nil:
	case isString && !anyJSON(doc):
		data = append([]byte{}, text...)
	default:
		data = v.Append(nil, given)
	}
	// JSON needs no encoding, which would take its white space.
	if data == nil || doc.Type == record.JSON && !p.doc.Present() {
		*doc = record.Document{}
	}
	if doc.Text, doc.Bytes = data, nil; doc.Present() && bytes.Equal(data, p.Data) && bytes.Equal(appendDescription(nil, "", doc), appendDescription(nil, "", p.doc)) {
		doc.Bytes = p.doc.Bytes
	}
	return data, nil
}
