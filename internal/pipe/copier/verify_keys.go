package copier

import (
	"context"
	"hash/maphash"
	"math"

	"ksteady/internal/client/consume"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// The sides of a comparison by key. keyless is added for a record that its key does not place, which counts as a key by itself.
const sourceSide, targetSide, keyless = 0, 1, 2

// keyHistory sums up the records of one key on one side.
type keyHistory struct {
	// sum does not depend on their order, and chain does.
	records    int64
	sum, chain uint64
	// offset and partition are those of the first. split says that others are in other partitions.
	offset    int64
	partition int32
	split     bool
	// backwards says that one has an earlier time than the one before it.
	backwards bool
	latest    int64
}

func (h *keyHistory) add(k keyed) {
	if h.records == 0 {
		h.offset, h.partition, h.latest = k.offset, k.partition, math.MinInt64
	}
	h.records, h.sum, h.chain = h.records+1, h.sum+k.content, maphash.Comparable(seed, [2]uint64{h.chain, k.content})
	h.split, h.backwards = h.split || k.partition != h.partition, h.backwards || k.millis < h.latest
	h.latest = k.millis
}

// differenceOf compares the two sides of a key. Kafka keeps no order between partitions, so where
// the source has it in several, the target must have it in the order of its timestamps.
func differenceOf(source, target *keyHistory, sourceInOrder bool) topology.Difference {
	switch {
	case target.records < source.records:
		return topology.Missing
	case target.records > source.records:
		return topology.Extra
	case target.sum != source.sum:
		return topology.OtherRecords
	case target.split:
		return topology.OtherPartition
	case !source.split && target.chain != source.chain, source.split && sourceInOrder && target.backwards:
		return topology.OtherOrder
	}
	return ""
}

// verifyKeys compares the records of each key in a topic whose partitions the copy has not kept. It
// counts each key for the source partition that has its first record, or else for the target's.
func (c *Copier) verifyKeys(ctx context.Context, topic string, logs [2]Log, spans [2]consume.Spans, results map[topology.TopicPartition]*verification) error {
	s, err := newSpill(offsetsIn(spans[sourceSide]) + offsetsIn(spans[targetSide]))
	defer s.close()
	inOrder, latest := !c.Restamp, make(map[int32]int64)
	for side := uint32(0); side <= targetSide && err == nil; side++ {
		err = eachRecord(ctx, logs[side], spans[side], func(r *record.Record) {
			d := digestOf(r, c.Restamp)
			k := keyed{key: d.key, content: maphash.Comparable(seed, d.content), millis: d.millis, offset: r.Offset, partition: r.Partition, side: side}
			if c.producer.Partitioner.Of(r.Key, 1) == record.AnyPartition {
				k.key, k.side = k.content, side+keyless
			}
			if s.add(k); side == sourceSide {
				c.compared.Add(1)
				inOrder, latest[r.Partition] = inOrder && d.millis >= latest[r.Partition], d.millis
			}
		})
	}
	if err != nil {
		return err
	}
	keys := make(map[uint64]*[2]keyHistory)
	return s.each(func(k keyed) {
		if keys[k.key] == nil {
			keys[k.key] = new([2]keyHistory)
		}
		h := &keys[k.key][k.side%keyless]
		if h.add(k); k.side >= keyless { // it may be anywhere
			h.split = false
		}
	}, func() {
		for _, sides := range keys {
			source, target := &sides[sourceSide], &sides[targetSide]
			tp := topology.TopicPartition{Topic: topic, Partition: source.partition}
			if source.records == 0 {
				tp.Partition = target.partition
			}
			if results[tp] == nil {
				results[tp] = &verification{Comparison: topology.Comparison{TopicPartition: tp}}
			}
			results[tp].enter(differenceOf(source, target, inOrder), source, target)
		}
		clear(keys)
	})
}

// enter counts a key that is alike, and of those that differ keeps the one that comes first.
func (v *verification) enter(difference topology.Difference, source, target *keyHistory) {
	switch {
	case difference == "":
		v.Same += source.records
		return
	case v.Difference == "":
	case source.records > 0 && (v.SourceOffset == nil || source.offset < *v.SourceOffset):
	case source.records == 0 && v.SourceOffset == nil && target.offset < *v.TargetOffset:
	default:
		return
	}
	v.Difference, v.ByKey, v.SourceOffset, v.TargetOffset, v.TargetPartition = difference, true, nil, nil, nil
	if source.records > 0 {
		v.SourceOffset = new(source.offset)
	}
	if target.records > 0 {
		v.TargetOffset, v.TargetPartition = new(target.offset), new(target.partition)
	}
}
