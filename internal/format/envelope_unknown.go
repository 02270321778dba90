package format

import (
	"errors"
	"fmt"
	"regexp"
	"sync"

	"ksteady/internal/hint"
)

// ErrUnknownField is wrapped by the error of an envelope with a field that means nothing.
var ErrUnknownField = errors.New("the envelope has a field that means nothing here")

// remark matches the fields in which other tools describe a record, and which hold no part of it.
var remark = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(` +
		`(serialized_?)?(key|value|payload|headers)?_?(size|length|encoding|format|serde|subject|schema_?id|json_?preview|decoding_?error|deserialize_?properties)|` +
		`(ts|timestamp)_?type|broker|(partition_?)?leader_?epoch|producer_?(id|epoch)|sequence|delivery_?count|high_?watermark|compression|codec|attributes|attrs|magic(_?byte)?|batch_?context|` +
		`(is_?)?(transactional|control(_?record)?|tombstone|value_?null|truncated)|exceptions|exceeded_fields|metadata|__confluent_index|` +
		`event_?source(_?arn|_?key)?|bootstrap_?servers|cluster_?id` +
		`)$`)
})

// passOver skips the value of a field that the record takes nothing from.
func (d *envelopeDecoder) passOver(name []byte) {
	const maxRemarks = 1024
	if d.value(); d.ignoreUnknown || d.unknown != nil || d.remarks[string(name)] {
		return
	}
	if !remark().Match(name) {
		d.unknown = append([]byte{}, name...)
		return
	}
	if d.remarks == nil || len(d.remarks) == maxRemarks {
		d.remarks = make(map[string]bool)
	}
	d.remarks[string(name)] = true
}

// checkFields returns err, or else the error of a field that means nothing.
func (d *envelopeDecoder) checkFields(err error) error {
	if err != nil || d.unknown == nil {
		return err
	}
	return hint.With(fmt.Errorf("%w: %.40q", ErrUnknownField, d.unknown),
		"an envelope has key, value, headers, timestamp, topic and partition; {waive} unknown-fields leaves out any other field")
}
