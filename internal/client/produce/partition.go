package produce

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sys/cpu"

	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// partitionState is the account of one partition on one kgo client. Records leave it
// in the order in which they entered, so counting is enough to tell, when one
// fails, whether it may be in the log all the same.
type partitionState struct {
	tp topology.TopicPartition

	// Only the producer's loop touches these.
	entered  int64
	lastLeft int64 // left, at the tick before
	avoid    bool
	// movedAt is the last tick at which nothing waited, or something had left.
	movedAt time.Time
	// stalled is why records wait. It stays until one has left.
	stalled error

	_    cpu.CacheLinePad // each side writes for every record
	left atomic.Int64

	mu sync.Mutex
	// failed counts the records that left as certainly not written.
	failed int64
	// maybeWritten counts the records that a broker has written, or may have.
	maybeWritten int64
	batches      []*sentBatch // the most recent
	refusal      error        // the broker's last answer, if that was one
}

// sentBatch is a batch that has been on the wire, perhaps several times.
type sentBatch struct {
	id      batchID
	records int64
	// unrefused counts the attempts that were not definitely turned away.
	unrefused  int
	sentBefore atomic.Bool
}

type batchID struct {
	producer int64
	epoch    int16
	sequence int32
}

// rememberBatches exceeds the five that can be in flight. A batch that is
// forgotten is counted twice, which errs towards unknown.
const rememberBatches = 16

func (ps *partitionState) sending(batch *kmsg.RecordBatch) *sentBatch {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	id := batchID{batch.ProducerID, batch.ProducerEpoch, batch.FirstSequence}
	i := slices.IndexFunc(ps.batches, func(b *sentBatch) bool { return b.id == id && b.records == int64(batch.NumRecords) })
	// Without idempotence a retry cannot be told from a new batch.
	if i < 0 || batch.ProducerID < 0 {
		ps.batches = append(ps.batches[max(0, len(ps.batches)-rememberBatches):], &sentBatch{id: id, records: int64(batch.NumRecords)})
		i = len(ps.batches) - 1
	}
	b := ps.batches[i]
	if b.unrefused++; b.unrefused == 1 {
		ps.maybeWritten += b.records
	}
	return b
}

func (ps *partitionState) answered(b *sentBatch, code int16) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	err := kerr.ErrorForCode(code)
	// The batches behind a refused one are out of sequence, which says nothing.
	behind := code == kerr.OutOfOrderSequenceNumber.Code
	if !behind {
		ps.refusal = err
	}
	if behind || err != nil && !fault.MaybeWritten(err) {
		if b.unrefused--; b.unrefused == 0 {
			ps.maybeWritten -= b.records
		}
	}
}

func (ps *partitionState) lastRefusal() error {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.refusal
}

// undelivered returns the outcome of the next record to leave, which failed.
func (ps *partitionState) undelivered() record.Outcome {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.left.Load()-ps.failed < ps.maybeWritten {
		return record.Unknown
	}
	ps.failed++
	return record.Failed
}

var errUnknownPartition = fault.New(event.Unreachable, "ksteady has no account of the partition, and did not send its records")

// tapProduce enters each batch of a request in its partition's account, and then its answer.
func (p *Producer) tapProduce(req *kmsg.ProduceRequest) (func(*kmsg.ProduceResponse), error) {
	sent := make(map[*partitionState]*sentBatch)
	for _, t := range req.Topics {
		for _, part := range t.Partitions {
			ps := p.topics.partition(t.Topic, t.TopicID, part.Partition)
			if ps == nil {
				return nil, errUnknownPartition
			}
			var batch kmsg.RecordBatch
			if batch.ReadFrom(part.Records) != nil || batch.Magic != 2 {
				// An old format does not give its count, so any record may be in it.
				batch = kmsg.RecordBatch{ProducerID: -1, NumRecords: math.MaxInt32}
			}
			if sent[ps] = ps.sending(&batch); sent[ps].sentBefore.Swap(true) {
				p.cluster.CountRetry()
			}
		}
	}
	return func(resp *kmsg.ProduceResponse) {
		for _, t := range resp.Topics {
			for _, part := range t.Partitions {
				if ps := p.topics.partition(t.Topic, t.TopicID, part.Partition); sent[ps] != nil {
					ps.answered(sent[ps], part.ErrorCode)
				}
				if err := kerr.ErrorForCode(part.ErrorCode); err == nil && p.firstAck.Load() == nil {
					p.firstAck.Store(new(time.Now()))
				} else if err != nil && fault.StaleMetadata(err) {
					p.cluster.Suspect()
				}
			}
		}
	}, nil
}
