package stats

import (
	"errors"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// A label starts with one of these, so that the string "1" is not the number 1.
const stringTag, jsonTag = 's', 'j'

// Values is a pipe.Sink that counts the records of all topics by a field of their values, or else by a part.
type Values struct {
	Field *format.Field
	// Part is the key, the topic or the partition.
	Part format.Attribute

	counting
	counts   topology.ValueCounts
	tally    *tally
	label    []byte
	elements [][]byte
}

// Check returns why r cannot be counted by the Field. Write takes only records that pass it.
func (v *Values) Check(r *record.Record) error {
	if _, valid := v.Field.In(r.Value); !valid && r.Value != nil {
		return errNotJSON
	}
	return nil
}

var errNotJSON = hint.With(errors.New("the value is not JSON, so it has no fields"), "{decode} value decodes what has a schema")

// Write implements pipe.Sink.
func (v *Values) Write(b *record.Batch) error {
	for i := range b.Entries {
		switch r := &b.Entries[i].Record; {
		case v.Part == format.AtTopic:
			v.count(append(append(v.label[:0], stringTag), r.Topic...))
		case v.Part == format.AtPartition:
			v.count(strconv.AppendInt(append(v.label[:0], jsonTag), int64(r.Partition), 10))
		case v.Part == format.AtKey && r.Key != nil:
			v.count(append(append(v.label[:0], stringTag), r.Key...))
		case v.Part == format.AtKey, r.Value == nil:
			v.counts.Missing++
		default:
			v.countField(r.Value)
		}
	}
	v.counts.Records += int64(len(b.Entries))
	v.enter(b)
	return nil
}

// countField counts each element of an array, as a filter tests each.
func (v *Values) countField(document []byte) {
	found, _ := v.Field.In(document)
	v.elements = v.elements[:0]
	for _, value := range found {
		v.elements = format.AppendElements(v.elements, value)
	}
	if len(v.elements) == 0 {
		v.counts.Missing++
	}
	for _, value := range v.elements {
		tag := byte(jsonTag)
		switch value[0] {
		case '"':
			tag, value = stringTag, format.Unquote(value)
		case '{':
			value = format.Compact(value)
		}
		v.count(append(append(v.label[:0], tag), value...))
	}
}

func (v *Values) count(label []byte) {
	if v.label = label; v.tally == nil {
		v.tally = newTally(exactLimit)
	}
	v.tally.add(xxhash.Sum64(label), label)
	v.counts.Total++
}

// Result returns the counts.
func (v *Values) Result() topology.ValueCounts {
	counts := v.counts
	if v.tally == nil {
		return counts
	}
	counts.Distinct, counts.Estimated = min(v.tally.scale(len(v.tally.sample)), counts.Total), !v.tally.exact()
	for _, c := range v.tally.ranking() {
		label, truncated := trim(c.label)
		counts.Values = append(counts.Values, topology.ValueCount{Text: label[1:], String: label[0] == stringTag, Truncated: truncated, Count: c.count})
	}
	return counts
}
