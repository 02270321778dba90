package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

// answer is what became of a fetch, and of the check of epochs beside it.
type answer struct {
	response
	err      error
	canceled bool
	took     time.Duration

	epochs   epochAnswers
	epochErr error
}

// partitions yields what the answer says of each of the partitions asked for.
func (a *answer) partitions(asked map[topology.TopicPartition]*partition) iter.Seq2[*partition, *kmsg.FetchResponseTopicPartition] {
	return func(yield func(*partition, *kmsg.FetchResponseTopicPartition) bool) {
		names := make(map[topology.TopicID]string)
		for _, p := range asked {
			names[p.ID] = p.Topic
		}
		for _, t := range a.Topics {
			for i := range t.Partitions {
				tp := topology.TopicPartition{Topic: cmp.Or(t.Topic, names[t.TopicID]), Partition: t.Partitions[i].Partition}
				if p := asked[tp]; p != nil && !yield(p, &t.Partitions[i]) {
					return
				}
			}
		}
	}
}

func (a *answer) recordBytes() (bytes int) {
	for _, t := range a.Topics {
		for i := range t.Partitions {
			bytes += len(t.Partitions[i].RecordBatches)
		}
	}
	return bytes
}

// handle acts on the answer to r.
func (f *Fetcher) handle(b *broker, r *request, a *answer, checked epochCheck) {
	b.request, f.reserved = nil, f.reserved-r.bytes
	asked := r.take()
	if a.err != nil {
		if b.disconnect(); !a.canceled {
			err := f.brokerError(b, a.err)
			for _, p := range asked {
				p.fail(err)
			}
		}
		return
	}
	incremental := b.session.id != 0
	if b.session.update(a.FetchResponse); a.ErrorCode != 0 {
		if incremental && sessionLost(a.ErrorCode) {
			return // the next fetch is a full one
		}
		for _, p := range asked {
			f.refused(p, kerr.ErrorForCode(a.ErrorCode))
		}
		return
	}
	bytes := a.recordBytes()
	if pause := time.Duration(a.ThrottleMillis) * time.Millisecond; pause > 0 {
		f.connections = 1 // several would compete for the quota, and one might starve
		if f.cluster.ReportThrottle(event.ConsumerByteRate, b.ID, pause); bytes == 0 {
			f.denied(b, r, asked, pause)
			return
		}
	}
	b.quota.served(bytes)
	// A short answer has waited for records, and shows nothing of the line.
	if bytes >= r.bytes/2 && bytes > 0 {
		b.window.Observe(bytes, a.took, f.cluster.Line().RoundTrip(), fetchTrips)
		b.batchBytes = 0
		f.spreadIfBulk(b, bytes)
	}

	// Our own delays count for nothing: the broker looked no later than this.
	lookedAt, queued := r.sent.Add(min(a.took, r.wait)), len(f.queue)
	var good []*partition
	for p, rp := range a.partitions(asked) {
		delete(asked, p.TopicPartition)
		redirected := rp.ErrorCode != 0 && rp.CurrentLeader.LeaderID >= 0
		if _, check := checked[p.TopicPartition]; check && !redirected && !f.checkEpoch(b, p, a) {
			continue
		}
		if f.read(b, p, rp, lookedAt) {
			good = append(good, p)
		}
	}
	for _, p := range asked {
		_, check := checked[p.TopicPartition]
		switch {
		case !incremental && len(f.queue) > queued: // the answer was full
		case !incremental:
			b.session = session{}
			p.fail(fault.New(event.NoAnswer, "broker %d leaves it out of its answers", b.ID))
		case !p.answered: // the session knows it from an earlier assignment
			b.session = session{}
		case !check || f.checkEpoch(b, p, a): // a session leaves out what has not changed
			good = append(good, p)
		}
	}
	for _, p := range good {
		f.accepted(p, lookedAt, len(f.queue) > queued)
	}
	if len(f.queue) > queued {
		last := f.queue[len(f.queue)-1]
		last.holds, last.buffer, f.held = bytes, a.buffer, f.held+bytes
	}
}

// read queues a partition's batches, and reports whether the answer was a good one.
func (f *Fetcher) read(b *broker, p *partition, rp *kmsg.FetchResponseTopicPartition, lookedAt time.Time) bool {
	if rp.CurrentLeader.LeaderID >= 0 {
		p.hint = rp.CurrentLeader
	}
	switch {
	case rp.ErrorCode != 0:
		f.refused(p, kerr.ErrorForCode(rp.ErrorCode))
		return false
	case rp.PreferredReadReplica >= 0 && rp.PreferredReadReplica != b.ID && !p.target.follower:
		p.preferred, p.preferredUntil, p.err = rp.PreferredReadReplica, time.Now().Add(f.opts.RackFor), nil
		return false
	}
	p.rewound, p.doubtedAt = false, time.Time{}
	p.answered, p.visibleEnd, p.highWatermark, p.checkedEpoch = true, rp.HighWatermark, rp.HighWatermark, p.target.epoch
	if !f.opts.Uncommitted && rp.LastStableOffset >= 0 {
		p.visibleEnd = rp.LastStableOffset
	}
	batches, err := split(rp.RecordBatches, p.From.Offset, rp.AbortedTransactions)
	for i := range batches {
		b.batchBytes = max(b.batchBytes, len(batches[i].raw))
	}
	if f.enqueue(p, batches, lookedAt); len(batches) > 0 {
		f.turn++
		p.turn = f.turn
	}
	if err != nil {
		f.stop(p, err)
	}
	return err == nil
}

// accepted takes a good answer for p. Unless it had records for some partition,
// it proves either that p has none, or that the broker keeps them back.
func (f *Fetcher) accepted(p *partition, lookedAt time.Time, anyRecords bool) {
	switch {
	case p.caughtUp():
		p.err, p.failures, p.emptyAt = nil, 0, lookedAt
	case anyRecords:
		p.err, p.failures = nil, 0
	default:
		p.fail(hint.With(fault.New(event.NoAnswer, "broker %d sends no whole batch, although its log has more", p.target.broker.ID),
			"on a tiered topic, a remote read may take longer than the broker's remote.fetch.max.wait.ms"))
	}
}

// refused takes an error code for p.
func (f *Fetcher) refused(p *partition, code error) {
	switch code = fault.OfRead(code); {
	case p.target.follower: // the leader has the last word
		p.fail(fault.Explain(code))
	case errors.Is(code, kerr.OffsetOutOfRange):
		f.stop(p, OutOfRangeError{p.From.Offset})
	case fault.Permanent(code):
		f.stop(p, fault.Read.OnTopic(p.Topic).Explain(code))
	default:
		if p.fail(fault.Explain(code)); fault.StaleMetadata(code) {
			f.cluster.Suspect()
		}
	}
}

// denied takes an answer that a quota has left empty. It proves that the broker
// is well, and nothing about the partitions.
func (f *Fetcher) denied(b *broker, r *request, asked map[topology.TopicPartition]*partition, pause time.Duration) {
	hopeless := b.quota.denied(r.bytes, pause)
	if pause > quotaPatience && !hopeless {
		b.disconnect() // to learn now, and not after the pause, whether one batch fits
	}
	for _, p := range slices.SortedFunc(maps.Values(asked), func(a, b *partition) int { return cmp.Compare(a.turn, b.turn) }) {
		switch p.retryAt = time.Now().Add(quotaPause); {
		case !hopeless:
			p.err = nil
		case p.caughtUp(): // it may have a new batch, or others may be using the quota up
			p.err = fault.New(event.Refused, "broker %d keeps every answer back for a quota, which the next batch may be too large for", b.ID)
		default:
			f.stop(p, overQuota(b))
		}
	}
}

func (f *Fetcher) brokerError(b *broker, err error) error {
	return cmp.Or(f.cluster.BrokerFault(b.Broker), fmt.Errorf("broker %d at %s: %w", b.ID, b.Addr(), fault.Explain(err)))
}
