package consume

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/fetch"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// A member acquires shareBatch records at a time by default, in at most shareBytes.
const shareBatch, shareBytes = 500, 256 << 10

// share is a Consumer's membership of a share group, and the source of its records.
type share struct {
	consumer *Consumer
	cluster  *client.Cluster
	name     string
	batch    record.Batch
	faults   map[topology.TopicPartition]shareFault
	// maxDeliveries is how often the group offers a record before it drops it.
	maxDeliveries int
	// mayBeAborted, where set, ends the read at the first record of a transaction.
	mayBeAborted error

	mu sync.Mutex
	// answeredAt is the last time that a broker answered a fetch, and resumesAt
	// when the last pause that a quota has imposed ends.
	answeredAt, resumesAt time.Time
	// refusal is the answer to the last acknowledgements, if that was no.
	refusal error
}

func newShare(c *Consumer) *share {
	return &share{consumer: c, cluster: c.cluster, name: c.opts.ShareGroup, faults: make(map[topology.TopicPartition]shareFault)}
}

func (s *share) options() []kgo.Opt {
	o := s.consumer.opts
	opts := []kgo.Opt{
		kgo.ShareGroup(s.name), kgo.ShareAckCallback(s.acknowledged), kgo.WithHooks(s),
		kgo.FetchMaxWait(o.fetchWait()), kgo.FetchMaxBytes(cmp.Or(o.FetchBytes, shareBytes)),
		kgo.MaxDecompressBatchBytes(cmp.Or(o.MaxBatch, fetch.DefaultMaxBatch)), kgo.KeepRetryableFetchErrors(),
	}
	if o.Limit == 0 {
		return opts
	}
	// A record that is handed back has used up one of its few deliveries, so a
	// limited read must acquire as little as it can beyond what it prints.
	batch := min(o.Limit, shareBatch)
	for o.Limit%batch != 0 {
		batch--
	}
	return append(opts, kgo.ShareMaxRecords(int32(batch)), kgo.ShareMaxRecordsStrict(), kgo.FetchMaxWait(client.TickEvery/2))
}

func (s *share) acknowledged(_ *kgo.Client, results kgo.ShareAckResults) {
	err := results.Error()
	s.mu.Lock()
	first := err != nil && s.refusal == nil
	s.refusal = err
	s.mu.Unlock()
	if first {
		s.cluster.Publish(event.Event{Kind: event.Warning, Group: s.name, Cause: event.AckFailed, Err: fault.Explain(err)})
	}
}

// handedBack takes a record that goes back to the group, which drops it after its last delivery.
func (s *share) handedBack(k *kgo.Record) {
	if int(k.DeliveryCount()) >= s.maxDeliveries {
		s.consumer.miss(topology.TopicPartition{Topic: k.Topic, Partition: k.Partition}, k.Offset, new(k.Offset+1), event.DeliveryLimit)
	}
}

// OnFetchRecordUnbuffered sees the records that were fetched ahead, and never polled.
func (s *share) OnFetchRecordUnbuffered(k *kgo.Record, polled bool) {
	if !polled {
		s.handedBack(k)
	}
}

// flushAcks sends the last acknowledgements.
func (s *share) flushAcks(ctx context.Context) error {
	ctx, cancel := s.cluster.WithTimeout(ctx, commitTimeout)
	defer cancel()
	err := s.consumer.kafka.FlushAcks(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err = cmp.Or(err, s.refusal); err != nil {
		return hint.With(fmt.Errorf("cannot acknowledge to share group %s: %w", s.name, fault.Explain(err)), "the last records will be delivered again")
	}
	return nil
}
