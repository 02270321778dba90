package consume_test

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/record"
	"ksteady/internal/sandbox"
)

// Each record's timestamp is its number. Two partitions hold more than a merge keeps of them, and the rest are idle.
func TestReadByTime(t *testing.T) {
	const partitions, records = 64, 6000
	for name, end := range map[string]consume.PositionKind{"to the end": consume.AtEnd, "following": consume.Unset} {
		t.Run(name, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			r.Must(r.CreateTopic("wide", partitions, map[string]string{"retention.ms": "-1"}))
			for partition, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.NoCompression(), kgo.Lz4Compression(), kgo.SnappyCompression()} {
				kafka, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(50_000))
				r.Must(err)
				var all []*kgo.Record
				for n := range records {
					if n*n/7%4 == partition {
						all = append(all, &kgo.Record{Topic: "wide", Partition: int32(partition), Key: make([]byte, 1000), Value: []byte(strconv.Itoa(n)), Timestamp: time.UnixMilli(int64(n + 1))})
					}
				}
				r.Must(kafka.ProduceSync(t.Context(), all...).FirstErr())
				kafka.Close()
			}
			c, err := consume.New(t.Context(), r.Connect("wide"), consume.Options{Topics: []string{"wide"}, ByTime: true, End: consume.Position{Kind: end}})
			r.Must(err)
			var got []int
			r.Must(r.Run(func(signals client.Signals) error {
				return c.Run(signals, consume.Each(func(rec *record.Record) error {
					n, err := strconv.Atoi(string(rec.Value))
					if got = append(got, n); len(got) == records && end == consume.Unset {
						return errors.Join(err, consume.ErrEnough)
					}
					return err
				}))
			}).Wait())
			if !slices.Equal(got, clienttest.UpTo(records)) {
				t.Errorf("read %d of %d records; in order: %t", len(got), records, slices.IsSorted(got))
			}
		})
	}
}
