package consume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/fetch"
	"ksteady/internal/client/flow"
	"ksteady/internal/event"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// errorGap is the longest that a lasting fetch error goes without recurring.
const errorGap = 600 * time.Millisecond

// shareFault is an error that has kept coming, from first to last.
type shareFault struct {
	err         error
	first, last time.Time
	// silent is true where it is that the broker does not answer.
	silent bool
}

func (s *share) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if key == int16(kmsg.ShareFetch) && err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.answeredAt = time.Now()
	}
}

func (s *share) OnBrokerThrottle(b kgo.BrokerMetadata, pause time.Duration, _ bool) {
	s.cluster.ReportThrottle(event.ConsumerByteRate, b.NodeID, pause)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resumesAt = flow.Latest(s.resumesAt, time.Now().Add(pause))
}

// deliver accepts the records that were flushed, and leaves any over only with an error.
// No poll may follow that, since kgo would accept them. It hands them back as it leaves; any
// earlier, and our own next fetch would use up another of their deliveries.
func (s *share) deliver(ctx context.Context, out *output) (err error) {
	poll, cancel := context.WithTimeout(ctx, client.TickEvery)
	fetches := s.consumer.kafka.PollFetches(poll)
	cancel()
	records, written, accepted := fetches.Records(), 0, 0
	flushed := func() { accepted = written }
	sure := slices.IndexFunc(records, func(k *kgo.Record) bool { return s.mayBeAborted != nil && k.Attrs.IsTransactional() })
	if sure < 0 {
		sure = len(records)
	}
	for written < len(records) && err == nil {
		if k := records[written]; written == sure {
			err = fmt.Errorf("%s/%d offset %d is of a transaction, and %w", k.Topic, k.Partition, k.Offset, s.mayBeAborted)
			break
		}
		s.fill(records[written:sure], out.sink.Room())
		given := records[written : written+len(s.batch.Entries)]
		if err = out.sink.Write(&s.batch); err != nil { // those after the last that the sink has taken go back
			given = slices.DeleteFunc(slices.Clone(given), func(k *kgo.Record) bool {
				return len(s.batch.Entries) == 0 || k.Offset > s.batch.Entries[len(s.batch.Entries)-1].Line
			})
		}
		if written += len(given); err == nil && out.sink.Room() <= 0 {
			err = cmp.Or(out.flush(flushed, maps.Values(out.consumer.cursors)), context.Cause(ctx))
		}
	}
	if len(records) > 0 {
		err = out.finish(err, flushed)
	}
	for _, k := range records[:accepted] {
		k.Ack(kgo.AckAccept)
	}
	for _, k := range records[accepted:] {
		s.handedBack(k)
	}
	fetches.EachError(func(topic string, partition int32, cause error) {
		err = cmp.Or(err, s.failed(topology.TopicPartition{Topic: topic, Partition: partition}, cause))
	})
	return err
}

// fill makes the batch of the first records, as long as they are of one partition and in order.
func (s *share) fill(records []*kgo.Record, room int) {
	first := records[0]
	delete(s.faults, topology.TopicPartition{Topic: first.Topic, Partition: first.Partition})
	s.batch = record.Batch{Origin: record.Origin{Topic: first.Topic}, Borrowed: true, Entries: s.batch.Entries[:0]}
	for i, k := range records[:min(len(records), max(room, 1))] {
		if i > 0 && (k.Topic != first.Topic || k.Partition != first.Partition || k.Offset <= records[i-1].Offset) {
			return
		}
		r := record.Record{Topic: k.Topic, Partition: k.Partition, Offset: k.Offset, Timestamp: k.Timestamp, Key: k.Key, Value: k.Value}
		for _, h := range k.Headers {
			r.Headers = append(r.Headers, record.Header(h))
		}
		s.batch.Entries = append(s.batch.Entries, record.Entry{Record: r, Line: k.Offset, From: k.Partition})
	}
}

// failed takes an error that came with a poll, and returns one that ends the read.
func (s *share) failed(tp topology.TopicPartition, err error) error {
	if huge, ok := errors.AsType[*kgo.ErrDecompressTooLarge](err); ok {
		return cannotRead(tp, fetch.TooLarge(huge.Offset, cmp.Or(s.consumer.opts.MaxBatch, fetch.DefaultMaxBatch)))
	}
	f, now := s.faults[tp], time.Now()
	if now.Sub(f.last) > errorGap+2*s.cluster.Line().RoundTrip() {
		f.first = now
	}
	s.faults[tp] = shareFault{err: fault.Explain(err), first: f.first, last: now}
	return s.consumer.membership.failure(tp, err)
}

// status cannot tell which partitions the group has given to this member, so an
// answer from any broker counts for all whose leader is well.
func (s *share) status(tp topology.TopicPartition) (status fetch.Status) {
	s.mu.Lock()
	answeredAt, resumesAt := s.answeredAt, s.resumesAt
	s.mu.Unlock()
	snapshot, now := s.cluster.Snapshot(), time.Now()
	err := s.cluster.PartitionFault(snapshot, tp)
	if err == nil {
		leader, _ := snapshot.Broker(snapshot.Partition(tp).Leader)
		if slices.Contains(s.cluster.Health(leader).Overdue, kmsg.ShareFetch) {
			err = fault.New(event.NoAnswer, "broker %d at %s: no answer to a fetch", leader.ID, leader.Addr())
		}
	}
	if err != nil {
		s.faults[tp] = shareFault{err: err, last: now, silent: true}
	}
	gap := errorGap + 2*s.cluster.Line().RoundTrip()
	if f := s.faults[tp]; f.silent && answeredAt.Before(f.last) || !f.silent && now.Sub(f.last) < gap && f.last.Sub(f.first) > gap {
		status.Err = f.err
	}
	if answeredAt.After(flow.Latest(resumesAt, s.cluster.Line().BusyAt())) {
		status.EmptyAt = answeredAt
	}
	return status
}
