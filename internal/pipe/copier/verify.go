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
// up to the first difference. Times bound both sides, and offsets only the source.
// The account, which is that of Sift, gets the records that are alike as written.
func (c *Copier) Verify(ctx context.Context, account *pipe.Account) ([]topology.Comparison, error) {
	opts := c.Consumer
	sources, err := consume.Measure(ctx, c.Source.Cluster, opts)
	if err != nil {
		return nil, c.Source.blame(err)
	}
	targetOpts := consume.Options{Topics: []string{c.Target.Topic}, WaiveLate: opts.WaiveLate}
	if opts.Start.Kind == consume.AtTime && !c.Restamp {
		targetOpts.Start = opts.Start
	}
	if opts.End.Kind == consume.AtTime && !c.Restamp {
		targetOpts.End = opts.End
	}
	targets, err := consume.Measure(ctx, c.Target.Cluster, targetOpts)
	if err != nil {
		return nil, c.Target.blame(err)
	}
	verifications := make(map[int32]*verification)
	for _, tp := range slices.Concat(slices.Collect(maps.Keys(sources)), slices.Collect(maps.Keys(targets))) {
		if c.reads(tp.Partition) {
			verifications[tp.Partition] = &verification{topology.Comparison{TopicPartition: c.Source.partition(tp.Partition)}}
		}
	}
	source, target := c.newScan(c.Source, sources), c.newScan(c.Target, targets)
	source.window, target.window = opts, targetOpts
	err = compare(ctx, source, target, verifications)
	var results []topology.Comparison
	same, differs := int64(0), false
	for _, p := range slices.Sorted(maps.Keys(verifications)) {
		v := verifications[p].Comparison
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

type verification struct{ topology.Comparison }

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
