package copier

import (
	"context"
	"errors"
	"maps"
	"slices"

	"ksteady/internal/client/consume"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/topology"
)

// ErrNothingCompared says that a range or a filter has left no evidence either way.
var ErrNothingCompared = hint.With(errors.New("nothing was compared, since no record was selected"), "widen the range, or leave out the filters")

// Verify compares what a copy would read of each partition with what the target holds,
// up to the first difference, or with Repartition key by key. Times bound both sides, and offsets only the source.
// The account of the pipe gets the records that are alike as written.
func (c *Copier) Verify(ctx context.Context) ([]topology.Comparison, error) {
	opts, account := c.Consumer, c.pipe.Account
	opts.Topics = c.sources()
	targetOpts := consume.Options{WaiveLate: opts.WaiveLate, MaxBatch: opts.MaxBatch}
	for _, name := range opts.Topics {
		targetOpts.Topics = append(targetOpts.Topics, c.topicOf(name).target)
	}
	if opts.Start.Kind == consume.AtTime && !c.Restamp {
		targetOpts.Start = opts.Start
	}
	if opts.End.Kind == consume.AtTime && !c.Restamp {
		targetOpts.End = opts.End
	}
	sources, err := c.sourceLog().Measure(ctx, opts)
	if err != nil {
		return nil, c.sourceLog().Blame(err)
	}
	targets, err := consume.Measure(ctx, c.Target, targetOpts)
	if err != nil {
		return nil, c.Target.Config().Blame(err)
	}
	verifications := make(map[topology.TopicPartition]*verification)
	expect := func(topic string, partition int32) {
		if tp := (topology.TopicPartition{Topic: topic, Partition: partition}); c.reads(tp) {
			verifications[tp] = &verification{topology.Comparison{TopicPartition: tp}, topology.TopicPartition{Topic: c.topicOf(topic).target, Partition: partition}}
		}
	}
	for tp := range sources {
		expect(tp.Topic, tp.Partition)
	}
	source, target := sifted{c.sourceIn(opts), c}, clusterLog{c.Target, targetOpts}
	if c.Repartition {
		for i := 0; i < len(opts.Topics) && err == nil; i++ {
			if name := opts.Topics[i]; opts.Shard.Takes(topology.TopicPartition{Topic: name}) {
				err = c.verifyKeys(ctx, name, [2]Log{source, target}, [2]consume.Spans{spansOf(sources, name), spansOf(targets, targetOpts.Topics[i])}, verifications)
			}
		}
	} else {
		for tp := range targets {
			expect(c.targets[tp.Topic], tp.Partition)
		}
		scan := newScan(source, sources, c.Restamp)
		scan.queued = &c.compared
		err = compareInTurns(ctx, scan, newScan(target, targets, c.Restamp), verifications)
	}
	var results []topology.Comparison
	same, differs := int64(0), false
	for _, tp := range slices.SortedFunc(maps.Keys(verifications), topology.TopicPartition.Compare) {
		v := verifications[tp].Comparison
		results, same, differs = append(results, v), same+v.Same, differs || v.Difference != ""
	}
	account.Update(func(t *pipe.Totals) { t.Read, t.Written = t.Read+c.Compared(), same })
	// Two topics that were read whole and are empty are the same.
	whole := opts.Start.Kind <= consume.AtStart && opts.End.Kind <= consume.AtEnd && account.Totals().Filtered == 0
	if err == nil && same == 0 && !differs && !whole {
		err = ErrNothingCompared
	}
	return results, err
}

// compareInTurns compares only a few long partitions at a time. With all of them, each read would take
// a few records out of a whole batch or segment.
func compareInTurns(ctx context.Context, source, target *scan, all map[topology.TopicPartition]*verification) error {
	const longAtOnce = 16
	turn, offsets := make(map[topology.TopicPartition]*verification), int64(0)
	for i, tp := range slices.SortedFunc(maps.Keys(all), topology.TopicPartition.Compare) {
		unread := source.queue(tp).unread
		if turn[tp], offsets = all[tp], offsets+min(unread.End-unread.Start, int64(maxDigests/longAtOnce)); offsets >= int64(maxDigests) || i == len(all)-1 {
			if err := compare(ctx, source, target, turn); err != nil {
				return err
			}
			turn, offsets = make(map[topology.TopicPartition]*verification), 0
		}
	}
	return nil
}

func spansOf(all consume.Spans, topic string) consume.Spans {
	spans := maps.Clone(all)
	maps.DeleteFunc(spans, func(tp topology.TopicPartition, _ consume.Span) bool { return tp.Topic != topic })
	return spans
}

type verification struct {
	topology.Comparison
	at topology.TopicPartition
}

func (v *verification) target() topology.TopicPartition { return v.at }

func (v *verification) advance(source, target *queue) (done bool) {
	for len(source.ready) > 0 && len(target.ready) > 0 && source.ready[0].content == target.ready[0].content {
		source.pop()
		target.pop()
		v.Same++
	}
	if source.starved() || target.starved() {
		return false
	}
	var s, t digest
	if len(source.ready) > 0 {
		s = source.ready[0]
		v.SourceOffset = &s.offset
	}
	if len(target.ready) > 0 {
		t = target.ready[0]
		v.TargetOffset = &t.offset
	}
	switch {
	case v.SourceOffset == nil && v.TargetOffset == nil:
	case v.TargetOffset == nil:
		v.Difference = topology.Missing
	case v.SourceOffset == nil:
		v.Difference = topology.Extra
	case s.key != t.key:
		v.Difference = topology.OtherKey
	case s.value != t.value:
		v.Difference = topology.OtherValue
	case s.headers != t.headers:
		v.Difference = topology.OtherHeaders
	default:
		v.Difference = topology.OtherTimestamp
	}
	return true
}
