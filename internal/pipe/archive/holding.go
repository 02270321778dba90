package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/topology"
)

// holding is one generation of a topic, from all shards.
type holding struct {
	// Topic is as the last run has described it.
	Topic
	// shards has the generation of each, or nil, and logs each partition by its number.
	shards []*Topic
	logs   []partitionLog
	// damaged has the indexes that could not be read, by the partitions that they may have listed.
	damaged map[int32]damage
}

type partitionLog struct {
	// saved is false where no shard has the partition.
	saved bool
	partition
	horizon  time.Time
	segments []segment
}

// Range is where a read starts and ends, as in consume.Options. The zero value is all.
type Range struct{ Start, End consume.Position }

// indexes returns those of a topic that may list a segment in the range.
func (r Range) indexes(t *Topic) []index {
	before := func(b *bounds) bool {
		switch r.Start.Kind {
		case consume.AtTime:
			return b.MaxTime < r.Start.Time.UnixMilli()
		case consume.AtOffset:
			return b.To <= r.Start.N
		}
		return false
	}
	// A restore takes all that follows its first record, whatever the timestamps, so only the first indexes can be too early.
	indexes := t.Indexes
	for len(indexes) > 0 && indexes[0].Bounds != nil && before(indexes[0].Bounds) {
		indexes = indexes[1:]
	}
	return slices.DeleteFunc(slices.Clone(indexes), func(x index) bool {
		b := x.Bounds
		return b != nil && (r.End.Kind == consume.AtOffset && b.From >= r.End.N || r.End.Kind == consume.AtTime && b.MinTime != nil && *b.MinTime >= r.End.Time.UnixMilli())
	})
}

// hold joins a generation of each shard, or nil.
func (a *Archive) hold(ctx context.Context, shards []*Topic, r Range) (*holding, error) {
	h, partitions, restarts := &holding{shards: shards, damaged: make(map[int32]damage)}, int32(0), 0
	for _, t := range shards {
		if t == nil {
			continue
		}
		if partitions, restarts = max(partitions, t.PartitionCount), restarts+t.Restarts; !t.Finished.Before(h.Finished) {
			h.Topic = *t
		}
	}
	// A position in one generation must not pass for one in another.
	if h.PartitionCount, h.logs = partitions, make([]partitionLog, partitions); restarts > 0 || h.ID == (topology.TopicID{}) {
		h.ID[0], h.ID[1] = ^h.ID[0], h.ID[1]^byte(restarts)
	}
	for shard, t := range shards {
		if t == nil {
			continue
		}
		err := a.reread(ctx, shard, func(m *manifest) error {
			logs, err := a.index(ctx, m, t, r)
			harm, damaged := errors.AsType[damage](err)
			for number, l := range logs {
				h.logs[number] = *l
				if delete(h.damaged, number); damaged {
					h.damaged[number] = harm
				}
			}
			return err
		})
		if _, damaged := errors.AsType[damage](err); err != nil && !damaged {
			return nil, err
		}
	}
	return h, nil
}

// index returns the partitions of t, with the segments that it has in the same or a newer manifest. With damage it returns what it can.
func (a *Archive) index(ctx context.Context, m *manifest, t *Topic, r Range) (logs map[int32]*partitionLog, harm error) {
	newer := m.generation(t.Name, t.Generation)
	if newer == nil {
		return nil, fmt.Errorf("cannot read generation %d of %s: %w", t.Generation, t.Name, errPruned)
	}
	logs = make(map[int32]*partitionLog)
	for _, p := range t.Partitions {
		l := &partitionLog{saved: true, partition: *p, horizon: newer.Horizon}
		if i, known := newer.find(p.Partition); known {
			l.Start, l.Pruned = min(newer.Partitions[i].Start, p.End), newer.Partitions[i].Pruned
		}
		logs[p.Partition] = l
	}
	for _, x := range r.indexes(newer) {
		segments, err := load[[]segment](ctx, a.store, x.file)
		if _, damaged := errors.AsType[damage](err); err != nil && !damaged {
			return nil, err
		}
		harm = cmp.Or(err, harm)
		for _, s := range segments {
			if l := logs[s.Partition]; l != nil && s.From < l.End {
				l.segments = append(l.segments, s)
			}
		}
	}
	earlier := m.generation(t.Name, t.Generation-1)
	if !t.Continues || earlier == nil || !slices.ContainsFunc(newer.Partitions, func(p *partition) bool { return p.Start > 0 && p.Pruned == nil }) {
		return logs, harm
	}
	older, err := a.index(ctx, m, earlier, r)
	if _, damaged := errors.AsType[damage](err); err != nil && !damaged {
		return nil, err
	}
	for number, l := range logs {
		if old := older[number]; old != nil && l.Pruned == nil {
			l.inherit(old)
		}
	}
	return logs, cmp.Or(harm, err)
}

// inherit puts before a partition what the cluster had removed by the time of a truncation, and the generation before has.
func (p *partitionLog) inherit(old *partitionLog) {
	var segments []segment
	for _, s := range old.segments {
		if s.To = min(s.To, p.Start); s.From < s.To {
			segments = append(segments, s)
		}
	}
	var gaps []gap
	for _, g := range old.Gaps {
		if g.To = min(g.To, p.Start); g.From < g.To {
			gaps = append(gaps, g)
		}
	}
	p.segments, p.Gaps = append(segments, p.segments...), append(gaps, p.Gaps...)
	p.Start, p.Pruned = min(old.Start, p.Start), old.Pruned
}
