package archive

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// Log is a topic.Log of some topics of an archive. Every read of it ends, and one that names no topics is of all.
type Log struct {
	*Archive
	// AsOf, unless zero, hides the records from that time on, and the commits that were saved later.
	AsOf time.Time
	// Restoring, where set, is where a read that goes on from a position starts in the partitions that this
	// lacks. Such a read also tells again of what the backup could not save before its position.
	Restoring *consume.Position
	// PassDamage lets a read go past a damaged file where it keeps a position, or has nobody to tell
	// but OnPassed, which must then be set.
	PassDamage bool
	OnPassed   func(event.Gap)

	// open is true where a pattern has chosen the topics, so that a shard which is lost may have had more.
	open     bool
	names    []string
	topics   map[string]*holding
	listing  sync.Once
	snapshot *metadata.Snapshot
}

// Topics returns the names, in order.
func (l *Log) Topics() []string { return l.names }

// Blame implements topic.Log.
func (*Log) Blame(err error) error { return err }

func (l *Log) partition(tp topology.TopicPartition) *partitionLog {
	return &l.topics[tp.Topic].logs[tp.Partition]
}

// partitions returns those that a read takes, in order.
func (l *Log) partitions(opts *consume.Options) (all []topology.TopicPartition, err error) {
	names := l.names
	if len(opts.Topics) > 0 {
		names = slices.Sorted(slices.Values(opts.Topics))
	}
	var widest *holding
	for _, name := range names {
		h := l.topics[name]
		if opts.Wants != nil && !opts.Wants(name) {
			continue
		}
		for number := range h.PartitionCount {
			if opts.Takes(h.at(number)) {
				all = append(all, h.at(number))
			}
		}
		// Each topic that is named must have them all, and of a pattern any one.
		if widest == nil || (h.PartitionCount > widest.PartitionCount) == (len(opts.Topics) == 0) {
			widest = h
		}
	}
	if widest != nil && len(opts.Partitions) > 0 && slices.Max(opts.Partitions) >= widest.PartitionCount {
		return nil, client.NoPartitionError(widest.Name, slices.Max(opts.Partitions), int(widest.PartitionCount))
	}
	return all, nil
}

// offset turns a position into one. A time is left to the records.
func (p *partitionLog) offset(pos consume.Position, otherwise int64) int64 {
	switch pos.Kind {
	case consume.AtStart:
		return p.Start
	case consume.AtEnd:
		return p.End
	case consume.AtOffset:
		return min(max(pos.N, p.Start), p.End)
	case consume.BeforeEnd:
		return max(p.End-pos.N, p.Start)
	}
	return otherwise
}

// Measure implements topic.Log.
func (l *Log) Measure(_ context.Context, opts consume.Options) (consume.Spans, error) {
	partitions, err := l.partitions(&opts)
	spans := make(consume.Spans, len(partitions))
	for _, harm := range l.lost {
		if tell := l.teller(opts.OnMissing); harm != nil && l.open && tell != nil {
			tell(harm.gap())
		}
	}
	for _, tp := range partitions {
		p := l.partition(tp)
		span := consume.Span{Start: p.offset(opts.Start, p.Start), End: p.offset(opts.End, p.End)}
		if spans[tp] = (consume.Span{Start: span.Start, End: max(span.Start, span.End)}); opts.Start.Kind == consume.AtOffset {
			err = cmp.Or(err, p.checkHeld(tp, opts.Start.N, &opts))
		}
		err = cmp.Or(err, l.checkIndexed(tp, opts.OnMissing))
	}
	return spans, err
}

// checkHeld tells of the offsets from one on that lie before the start, or fails where that is not allowed.
func (p *partitionLog) checkHeld(tp topology.TopicPartition, from int64, opts *consume.Options) error {
	to := p.Start
	if opts.End.Kind == consume.AtOffset {
		to = min(to, opts.End.N)
	}
	if from < to && (opts.OutOfRange == consume.ResetFail || opts.OnMissing == nil) {
		return hint.With(fmt.Errorf("%s: offset %d is not in the archive, which starts at %d", tp, from, p.Start), "{on-out-of-range} earliest goes on from there")
	} else if from < to {
		opts.OnMissing(event.Gap{Topic: tp.Topic, Partition: tp.Partition, From: from, To: &to, Cause: event.OutOfRange})
	}
	return nil
}

// teller returns whom to tell of damage, given whom a read has named. It is nil where there is nobody.
func (l *Log) teller(named func(event.Gap)) func(event.Gap) {
	if named == nil && l.PassDamage {
		return l.OnPassed
	}
	return named
}

// checkIndexed tells of a partition whose segments are not all known, or fails where there is nobody to tell.
func (l *Log) checkIndexed(tp topology.TopicPartition, tell func(event.Gap)) error {
	harm, damaged := l.topics[tp.Topic].damaged[tp.Partition]
	switch p := l.partition(tp); {
	case p.saved && !damaged:
	case damaged && l.teller(tell) == nil:
		return harm
	case damaged:
		g := event.Gap{Topic: tp.Topic, Partition: tp.Partition, File: harm.name, From: p.Start, Cause: event.Damaged}
		if p.saved {
			g.To = &p.End
		}
		l.teller(tell)(g)
	case tell == nil:
		return fmt.Errorf("the archive lacks %s, which its shard of the backup has yet to save", tp)
	default:
		tell(event.Gap{Topic: tp.Topic, Partition: tp.Partition, Cause: event.ShardBehind})
	}
	return nil
}

// OffsetsAt implements topic.Log, from the indexes alone.
func (l *Log) OffsetsAt(_ context.Context, partitions []topology.TopicPartition, millis int64) (inspect.Offsets, error) {
	offsets := make(inspect.Offsets, len(partitions))
	for _, tp := range partitions {
		if s, found := l.partition(tp).segmentAt(millis); found {
			offsets[tp] = s.From
		} else {
			offsets[tp] = -1
		}
	}
	return offsets, nil
}

func (p *partitionLog) segmentAt(millis int64) (segment, bool) {
	if i := slices.IndexFunc(p.segments, func(s segment) bool { return s.MaxTime >= millis }); i >= 0 {
		return p.segments[i], true
	}
	return segment{}, false
}

// firstAt returns the offset of each partition's first record at or after a time, or else its end. It reads one segment of each.
func (l *Log) firstAt(ctx context.Context, partitions []topology.TopicPartition, t time.Time, maxBatch int) (inspect.Offsets, error) {
	found := make(inspect.Offsets)
	opts := consume.Options{Spans: make(consume.Spans), Start: consume.Position{Kind: consume.AtTime, Time: t}, MaxBatch: maxBatch}
	for _, tp := range partitions {
		found[tp] = l.partition(tp).End
		if s, has := l.partition(tp).segmentAt(t.UnixMilli()); has {
			found[tp], opts.Spans[tp] = s.To, consume.Span{Start: s.From, End: s.To}
		}
	}
	if opts.OutOfRange = consume.ResetFail; l.PassDamage { // the read that follows then meets the damage, and tells of it
		opts.OnMissing = func(g event.Gap) {
			if g.Cause == event.Damaged {
				found[topology.TopicPartition{Topic: g.Topic, Partition: g.Partition}] = g.From
			}
		}
	}
	r, err := l.Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	return found, r.Run(client.Signals{Stop: ctx, Abort: ctx}, consume.Each(func(r *record.Record) error {
		tp := topology.TopicPartition{Topic: r.Topic, Partition: r.Partition}
		found[tp] = min(found[tp], r.Offset)
		return nil
	}))
}

// Pruned returns the offsets of a partition, from one on, that were saved and have been dropped.
func (l *Log) Pruned(tp topology.TopicPartition, from int64) (g event.Gap, some bool) {
	if h := l.topics[tp.Topic]; int(tp.Partition) >= len(h.logs) || l.partition(tp).Pruned == nil {
		return g, false
	}
	p := l.partition(tp)
	g = gap{From: max(from, p.Pruned.From), To: p.Start, Cause: event.Pruned}.in(tp)
	return g, g.From < p.Start
}

// prunedIn reports whether a read asks for records that have been dropped: its times end
// before the horizon, or begin among them. Any other is content with what is kept.
func (p *partitionLog) prunedIn(w window) bool {
	return p.Pruned != nil && p.Pruned.From < p.Start && w.since <= p.Pruned.MaxTime && (w.since > math.MinInt64 || w.until <= p.horizon.UnixMilli())
}

// gaps returns the offsets of a span that were gone before they could be saved.
func (p *partitionLog) gaps(tp topology.TopicPartition, span consume.Span, w window) (gaps []event.Gap) {
	for _, g := range p.Gaps {
		if g.From, g.To = max(g.From, span.Start), min(g.To, span.End); g.From < g.To && g.Before.UnixMilli() >= w.since && g.After.UnixMilli() < w.until {
			if g.Cause != event.Compacted {
				g.Cause = event.NotSaved
			}
			gaps = append(gaps, g.in(tp))
		}
	}
	return gaps
}
