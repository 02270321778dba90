package copier

import (
	"context"
	"maps"
	"slices"

	"ksteady/internal/client/consume"
	"ksteady/internal/topology"
)

// Verify compares what a copy would read of each partition with what the target holds,
// up to the first difference. Times bound both sides, and offsets only the source.
func (c *Copier) Verify(ctx context.Context) ([]topology.Comparison, error) {
	opts := c.Consumer
	sources, err := consume.Measure(ctx, c.Source.Cluster, opts)
	if err != nil {
		return nil, c.Source.blame(err)
	}
	targetOpts := consume.Options{Topics: []string{c.Target.Topic}, WaiveLate: opts.WaiveLate}
	if opts.Start.Kind == consume.AtTime && !c.appendTime {
		targetOpts.Start = opts.Start
	}
	if opts.End.Kind == consume.AtTime && !c.appendTime {
		targetOpts.End = opts.End
	}
	targets, err := consume.Measure(ctx, c.Target.Cluster, targetOpts)
	if err != nil {
		return nil, c.Target.blame(err)
	}
	open := opts.End.Kind > consume.AtEnd && targetOpts.End.Kind == consume.Unset
	verifications := make(map[int32]*verification)
	for _, tp := range slices.Concat(slices.Collect(maps.Keys(sources)), slices.Collect(maps.Keys(targets))) {
		if len(opts.Partitions) == 0 || slices.Contains(opts.Partitions, tp.Partition) {
			verifications[tp.Partition] = &verification{topology.Comparison{TopicPartition: c.Source.partition(tp.Partition)}, open}
		}
	}
	source, target := c.newScan(c.Source, sources), c.newScan(c.Target, targets)
	source.window, target.window = opts, targetOpts
	if err := compare(ctx, source, target, verifications); err != nil {
		return nil, err
	}
	var results []topology.Comparison
	for _, p := range slices.Sorted(maps.Keys(verifications)) {
		results = append(results, verifications[p].Comparison)
	}
	return results, nil
}

type verification struct {
	topology.Comparison
	// open is true where the target may go on after the source's range.
	open bool
}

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
	if len(target.ready) > 0 && (v.SourceOffset != nil || !v.open) {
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
