package copier

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ksteady/internal/hint"
	"ksteady/internal/record"
)

// deadLetterForm is the headers with which one kind of consumer says where a dead letter is from.
type deadLetterForm struct {
	topic, partition string
	// prefixes begin the names of all that it adds.
	prefixes []string
	// retries is true where it adds them at each of several topics on the way, so that the first are those of the origin.
	retries bool
	number  func([]byte) (int32, bool)
}

var deadLetterForms = []deadLetterForm{
	{"ksteady.dead-letter.topic", "ksteady.dead-letter.partition", []string{"ksteady.dead-letter."}, false, decimal},
	{"__connect.errors.topic", "__connect.errors.partition", []string{"__connect.errors."}, false, decimal},
	{"kafka_dlt-original-topic", "kafka_dlt-original-partition", []string{"kafka_dlt-", "retry_topic-"}, true, bigEndian},
	{"kafka_original-topic", "kafka_original-partition", []string{"kafka_original-", "kafka_exception-", "kafka_key-exception-", "retry_topic-"}, true, bigEndian},
}

func decimal(text []byte) (int32, bool) {
	n, err := strconv.ParseUint(string(text), 10, 31)
	return int32(n), err == nil
}

func bigEndian(data []byte) (int32, bool) {
	if len(data) != 4 {
		return 0, false
	}
	n := int32(binary.BigEndian.Uint32(data))
	return n, n >= 0
}

var errNoOrigin = hint.With(errors.New("no header names its origin"),
	"ksteady and Spring add one; Connect does with errors.deadletterqueue.context.headers.enable=true; to name the topic yourself, give a TARGET in place of {to-origin}")

// sendHome undoes the last time that a record became a dead letter: it gives it the topic and the
// partition that it had, and takes away the headers that were added then.
func (c *Copier) sendHome(_ context.Context, e *record.Entry) error {
	var form *deadLetterForm
	at := -1
	for i, h := range e.Headers {
		if j := slices.IndexFunc(deadLetterForms, func(f deadLetterForm) bool { return f.topic == h.Key }); j >= 0 && (form != &deadLetterForms[j] || !form.retries) {
			form, at = &deadLetterForms[j], i
		}
	}
	e.Topic = "" // or sending the failed file again would make it a dead letter once more
	if form == nil {
		e.Refuse(errNoOrigin)
		return nil
	}
	origin, partition := string(e.Headers[at].Value), record.AnyPartition
	err := c.Mapping.checkTarget(origin)
	if read := c.topicOf(origin); read != nil && c.isOnTarget(read.source) {
		err = fmt.Errorf("%s is being read, so it would come round again", origin)
	}
	if i := slices.IndexFunc(e.Headers[at:], func(h record.Header) bool { return h.Key == form.partition }); i >= 0 && err == nil {
		var valid bool
		if partition, valid = form.number(e.Headers[at+i].Value); !valid {
			err = fmt.Errorf("its header %s is not a partition", form.partition)
		}
	}
	if err != nil {
		e.Refuse(fmt.Errorf("cannot go back to its origin: %w", err))
		return nil
	}
	if form.retries {
		at = 0
	}
	added := func(h record.Header) bool {
		return slices.ContainsFunc(form.prefixes, func(prefix string) bool { return strings.HasPrefix(h.Key, prefix) })
	}
	e.Topic, e.Partition = origin, partition
	e.Headers = slices.Concat(e.Headers[:at], slices.DeleteFunc(slices.Clone(e.Headers[at:]), added))
	return nil
}
