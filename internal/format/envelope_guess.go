package format

import "ksteady/internal/record"

// IsDump reports whether line is an envelope as consume, a failed file or another
// tool writes it. Other JSON that merely has a "value" is not.
func IsDump(line []byte) bool {
	if _, err := (&envelopeDecoder{ignoreUnknown: true}).decode(line, new(record.Record)); err != nil {
		return false
	}
	o := objectOf(line)
	placed := o.has("offset") && (o.has("partition") || o.has("partitionID") || o.has("partition_id")) || o.has("Offset") && o.has("Partition")
	return placed || o.has("headers") && o.has("line") && o.has("outcome")
}
