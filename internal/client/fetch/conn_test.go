package fetch

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/record"
	"ksteady/test/proc"
)

// Partition 1 starts again and again, so that its items are passed over while
// they are being decompressed.
func TestAnAnswerIsNotWrittenOverWhileItIsInUse(t *testing.T) {
	t.Parallel()
	const batches, batchBytes = 200, 50_000
	text := noise(batchBytes + batches)
	for _, c := range []codec{uncompressed, zstdSized} {
		var l partitionLog
		for i := range batches {
			l.repeat(1, c, text[i:][:batchBytes])
		}
		r := newRig(t, 2, Options{MaxBytes: 8 * batchBytes, PartitionBytes: 4 * batchBytes}, serve(&l, &l))
		r.assign(0, 0, 1)
		var rec record.Record
		count := 0
		proc.Until(t, "all is read", func() bool {
			for it := r.Next(); it != nil; it = r.Next() {
				must(readEach(it, &rec, noEnd, func(kgo.EpochOffset) bool {
					if !bytes.Equal(rec.Value, text[rec.Offset:][:batchBytes]) {
						t.Fatalf("%s: offset %d has other bytes", c.name, rec.Offset)
					}
					if rec.Partition == 0 {
						count++
					}
					return true
				}))
				if it.Partition == 1 {
					r.assign(0, 1)
				}
			}
			return count == batches
		})
	}
}
