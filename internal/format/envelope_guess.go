package format

import "ksteady/internal/record"

// IsDump reports whether line is an envelope as consume, a failed file or another tool
// writes it, or what is plainly left of one. Other JSON that merely has a "value" is not.
func IsDump(line []byte) bool {
	if _, err := (&envelopeDecoder{ignoreUnknown: true}).decode(line, new(record.Record)); err != nil {
		return false
	}
	o := objectOf(line)
	placed := o.has("offset") && (o.has("partition") || o.has("partitionID") || o.has("partition_id")) || o.has("Offset") && o.has("Partition")
	if placed || o.has("headers") && o.has("line") && o.has("outcome") {
		return true
	}
	_, err := new(envelopeDecoder).decode(line, new(record.Record))
	return err == nil && o.has("key") && (o.has("headers") || o.has("topic") && o.has("partition"))
}
