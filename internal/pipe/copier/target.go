package copier

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ksteady/internal/client"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// ErrSameTopic says that the source and the target are one.
var ErrSameTopic = hint.With(errors.New("cannot copy a topic onto itself"), "name another TARGET, or another cluster with {to-brokers} or {to-profile}")

// Prepare checks both topics, and creates the target where it may. Call it first.
func (c *Copier) Prepare(ctx context.Context) error {
	if err := c.Source.Cluster.RequireTopics(ctx, []string{c.Source.Topic}); err != nil {
		return c.Source.blame(err)
	}
	source := c.Source.topic()
	needed := len(source.Partitions)
	if wanted := c.Consumer.Partitions; len(wanted) > 0 {
		if needed = int(slices.Max(wanted)) + 1; needed > len(source.Partitions) {
			return c.Source.blame(client.NoPartitionError(source.Name, slices.Max(wanted), len(source.Partitions)))
		}
	}
	target, err := c.Target.Cluster.RequireTopic(ctx, c.Target.Topic)
	if missing, ok := errors.AsType[*client.MissingTopicError](err); ok {
		if err = missing.Hinted("{create} creates it like the source"); c.Comparing {
			err = missing.Hinted("there is nothing to compare until the topic has been copied")
		} else if c.Create != nil {
			target, err = c.create(ctx, needed)
		}
	}
	if err != nil {
		return c.Target.blame(err)
	}
	// Clusters made from one image can share an ID, so a topic's own counts for more.
	if target.Name == source.Name && !source.ID.Replaces(target.ID) && c.Source.Cluster.Snapshot().ClusterID == c.Target.Cluster.Snapshot().ClusterID {
		return ErrSameTopic
	}
	c.partitions = len(target.Partitions)
	if c.Repartition || c.Comparing {
		return nil
	}
	if err := c.refuseWider(c.Target.Topic, c.partitions); err != nil {
		return err
	}
	return c.requirePartitions(ctx, needed)
}

// create creates the target. A dry run completes c.Create for the producer instead, and returns a topic without a name.
func (c *Copier) create(ctx context.Context, needed int) (*topology.Topic, error) {
	spec, err := c.specOfSource(ctx)
	if err == nil {
		err = c.refuseWider(c.Target.Topic, int(spec.Partitions))
	}
	switch {
	case err != nil:
		return nil, err
	case int(spec.Partitions) < needed && !c.Repartition:
		return nil, hint.With(fmt.Errorf("%s has %d partitions, and its target would have only %d", c.Source.Topic, needed, spec.Partitions), "{repartition} places the records by key")
	}
	target := &topology.Topic{Partitions: make([]topology.Partition, spec.Partitions)}
	if c.DryRun {
		_, err = c.Target.Cluster.CheckTopic(ctx, c.Target.Topic, spec)
		maps.Copy(spec.Configs, spec.Optional)
		spec.Optional = nil
		*c.Create = spec
	} else {
		target, err = c.Target.Cluster.EnsureTopic(ctx, c.Target.Topic, spec)
	}
	if client.NotAllowed(err) {
		err = hint.With(err, "the target is to keep what its source keeps, and as safely; choose otherwise with {topic-config} KEY=VALUE, {replicas} or {partitions}")
	}
	return target, err
}

// refuseWider asks for a choice where kept partitions would part each key from the records that producers write later.
func (c *Copier) refuseWider(topic string, partitions int) error {
	source := c.Source.topic()
	if c.Repartition || c.KeepPartition || source == nil || partitions <= len(source.Partitions) {
		return nil
	}
	return hint.With(fmt.Errorf("the target %s has %d partitions and its source only %d, so keys belong in other partitions there", topic, partitions, len(source.Partitions)),
		"{repartition} places the records by key, where producers will put later ones, and {keep-partition} leaves each in its partition")
}

// checkOthers returns a stage that applies refuseWider to the topics that a command names.
// Any other fault of such a topic is for the producer to find.
func (c *Copier) checkOthers() pipe.Stage {
	checked := map[string]bool{c.Target.Topic: true}
	return stage.Each(func(ctx context.Context, e *record.Entry) error {
		if e.Partition == record.AnyPartition || checked[e.Topic] {
			return nil
		}
		checked[e.Topic] = true
		if t, err := c.Target.Cluster.RequireTopic(ctx, e.Topic); err == nil {
			return c.refuseWider(t.Name, len(t.Partitions))
		}
		return nil
	})
}

// widen is a pipe.Stage that keeps the target as wide as the source.
func (c *Copier) widen(ctx context.Context, b *record.Batch) error {
	if len(b.Entries) == 0 {
		return nil
	}
	err := c.requirePartitions(ctx, int(b.Entries[0].From)+1) // a topic's batch is of one partition
	if err != nil {
		b.Entries = b.Entries[:0]
	}
	return err
}

// requirePartitions gives the target so many, or says that it has too few.
func (c *Copier) requirePartitions(ctx context.Context, needed int) error {
	if c.partitions >= needed {
		return nil
	}
	cluster := c.Target.Cluster
	_, _ = cluster.Refresher().Next(ctx) // after an error the last snapshot stands
	if t := c.Target.topic(); t != nil {
		c.partitions = len(t.Partitions)
	}
	if t := c.Source.topic(); t != nil && c.partitions < needed {
		needed = max(needed, len(t.Partitions))
	}
	switch {
	case c.partitions >= needed:
		return nil
	case c.Create == nil:
		return hint.With(fmt.Errorf("%s has %d partitions, and its target %s has only %d", c.Source.Topic, needed, c.Target.Topic, c.partitions),
			"{create} adds the partitions that are missing, and {repartition} places the records by key instead")
	case c.DryRun:
		return hint.With(fmt.Errorf("%s would be given %d partitions, and has only %d to check the records against", c.Target.Topic, needed, c.partitions), "add them first, or choose partitions with {partition}")
	}
	t, err := cluster.GrowTopic(ctx, c.Target.Topic, needed)
	if err == nil {
		c.partitions = len(t.Partitions)
	}
	return c.Target.blame(err)
}
