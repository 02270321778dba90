//go:build unix

package chaos

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/test/chaos/rig"
)

const (
	// fedTopic is the topic on the source that copy and consume read.
	fedTopic = "orders"
	// aborted is the value of each record in a transaction that the feeder aborts.
	aborted       = "aborted"
	transactEvery = 50 * time.Millisecond
)

// fedTopics are those of a copy of many. The last is created only after the first fault.
var fedTopics = []string{fedTopic, "payments", "refunds"}

// feeder writes transactions to the source, and aborts a third of them. It keeps
// no account: what counts as committed is what the independent reader finds.
type feeder struct {
	brokers []string
	rand    *rand.Rand
	client  *kgo.Client
	written int
	topics  *atomic.Int32
}

// startFeeder returns a function that stops it between two transactions.
func (r *jobRun) startFeeder() (stop func()) {
	for range fedTopics[1:] {
		r.addFedTopic()
	}
	f := &feeder{brokers: r.source.Addrs(), rand: r.newRand(), topics: &r.fedSoFar}
	return r.background(func(feeding context.Context) error {
		defer f.close()
		for rig.Pause(feeding, transactEvery) == nil {
			if err := rig.Retry(r.ctx, "feed "+fedTopic, f.transact); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *jobRun) addFedTopic() {
	if n := int(r.fedSoFar.Load()); n < len(fedTopics) && r.ctx.Err() == nil {
		r.createTopic(r.source, fedTopics[n])
		r.fedSoFar.Add(1)
	}
}

// transact drops the client after a failure. The next one aborts what it left open.
func (f *feeder) transact(ctx context.Context) (err error) {
	if f.client == nil {
		f.client, err = kgo.NewClient(kgo.SeedBrokers(f.brokers...), kgo.TransactionalID("feeder"), kgo.RecordPartitioner(kgo.ManualPartitioner()),
			kgo.MetadataMinAge(100*time.Millisecond), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0))
		if err != nil {
			return err
		}
	}
	// Only Close ends the wait for a batch that a frozen broker has.
	client := f.client
	spare := context.AfterFunc(ctx, client.Close)
	defer func() {
		if !spare() {
			f.client = nil
		} else if err != nil {
			f.close()
		}
	}()
	end := kgo.TransactionEndTry(f.rand.IntN(3) > 0)
	if err := client.BeginTransaction(); err != nil {
		return err
	}
	if err := client.ProduceSync(ctx, f.records(end)...).FirstErr(); err != nil {
		return err
	}
	return client.EndTransaction(ctx, end)
}

// records have all that a copy must keep: keys, headers, old timestamps and tombstones.
func (f *feeder) records(end kgo.TransactionEndTry) []*kgo.Record {
	batch := make([]*kgo.Record, 1+f.rand.IntN(120))
	for i := range batch {
		f.written++
		key, value := keyAndValue(f.written)
		r := &kgo.Record{
			Topic: fedTopics[f.rand.Int32N(f.topics.Load())], Partition: f.rand.Int32N(jobPartitions), Key: []byte(key), Value: []byte(value),
			Timestamp: time.Now().Add(-time.Duration(f.rand.Int64N(int64(time.Hour)))),
		}
		switch {
		case end == kgo.TryAbort:
			r.Value = []byte(aborted)
		case f.written%7 == 0:
			r.Value = nil
		case f.written%3 == 0:
			r.Headers = []kgo.RecordHeader{{Key: "trace", Value: []byte(key)}, {Key: "trace", Value: []byte("again")}}
		}
		batch[i] = r
	}
	return batch
}

func (f *feeder) close() {
	if f.client != nil {
		f.client.Close()
		f.client = nil
	}
}

// fed returns the committed records of the source, once the feeder has stopped.
func (r *jobRun) fed(t *testing.T) []Record {
	t.Helper()
	log := r.committed(t, r.source, fedTopic)
	for _, record := range log {
		if strings.HasSuffix(record.Value, aborted) {
			t.Fatalf("the reader shows an aborted record: %v", record)
		}
	}
	return log
}
