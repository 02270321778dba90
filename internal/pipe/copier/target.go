package copier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/record"
)

// prepareTargets checks the targets of topics that have been taken, and then creates those that are missing, where it may.
func (c *Copier) prepareTargets(ctx context.Context, fresh []*copied) error {
	var existing, missing []*copied
	for _, t := range fresh {
		if highest := slices.Max(append([]int32{0}, c.Consumer.Partitions...)); int(highest) >= len(t.source.Partitions) && !c.Mapping.Many() {
			return c.sourceLog().Blame(client.NoPartitionError(t.source.Name, highest, len(t.source.Partitions)))
		}
		switch {
		case t.target == "":
		case c.Target.Snapshot().Topic(t.target) == nil && c.producer.Create != nil && !c.Comparing:
			missing = append(missing, t)
		default:
			existing = append(existing, t)
		}
	}
	if err := c.checkTargets(ctx, existing); err != nil || c.Comparing {
		return err
	}
	if err := c.requireConfigs(ctx, existing); err != nil {
		return err
	}
	if c.Archive != nil {
		if err := c.vetTargets(ctx, existing, len(missing) > 0); err != nil {
			return err
		}
	} else if err := c.readRetentions(ctx, fresh); err != nil {
		return err
	}
	if err := c.create(ctx, missing); err != nil {
		return err
	}
	for _, t := range fresh {
		if c.keepsPartitions() {
			if err := c.requirePartitions(ctx, t, c.needed(t)); err != nil {
				return err
			}
		}
	}
	return nil
}

// needed is how many partitions a target must have for records to keep theirs.
func (c *Copier) needed(t *copied) int {
	if wanted := c.Consumer.Partitions; len(wanted) > 0 {
		return min(int(slices.Max(wanted))+1, len(t.source.Partitions))
	}
	return len(t.source.Partitions)
}

// checkTargets refuses a target that is missing, or of a shape that does not suit the copy.
func (c *Copier) checkTargets(ctx context.Context, topics []*copied) error {
	for _, t := range topics {
		target, err := c.Target.RequireTopic(ctx, t.target)
		if missing, ok := errors.AsType[*client.MissingTopicError](err); ok {
			if err = missing.Hinted("{create} creates it like the source"); c.Comparing {
				err = missing.Hinted("there is nothing to compare until the topic has been copied")
			}
		}
		if err != nil {
			return c.Target.Config().Blame(err)
		}
		if t.partitions = len(target.Partitions); c.Comparing {
			continue
		}
		if err := cmp.Or(c.CheckShape(target), c.refuseWider(t.source.Name, t.target, t.partitions)); err != nil {
			return err
		}
	}
	return nil
}

// requireConfigs refuses a target that exists already, with other settings than it was to be created with.
func (c *Copier) requireConfigs(ctx context.Context, topics []*copied) error {
	if c.producer.Create == nil || len(c.producer.Create.Configs) == 0 {
		return nil
	}
	names := targetsOf(topics)
	has, err := inspect.ConfigsOfTopics(ctx, c.Target, names)
	for _, name := range names {
		err = cmp.Or(err, has[name].Require(name, c.producer.Create.Configs))
	}
	return c.Target.Config().Blame(err)
}

// readRetentions is for a copy of all that the topics hold, in which newer records keep the old ones as on the source.
func (c *Copier) readRetentions(ctx context.Context, topics []*copied) error {
	if c.Consumer.End.Kind > consume.AtEnd || c.Consumer.Limit > 0 || c.steps.Transforms || c.Mapping.Target == "" {
		return nil
	}
	retentions, err := produce.RetentionsOf(ctx, c.Source, sourcesOf(topics))
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range topics {
		t.retention = retentions[t.source.Name]
	}
	return c.sourceLog().Blame(err)
}

func sourcesOf(topics []*copied) (names []string) {
	for _, t := range topics {
		names = append(names, t.source.Name)
	}
	return names
}

// create creates targets. A dry run only plans them.
func (c *Copier) create(ctx context.Context, topics []*copied) error {
	specs, err := c.specsOfSources(ctx, topics)
	if err != nil {
		return c.Target.Config().Blame(err)
	}
	for _, t := range topics {
		t.partitions, t.created = int(specs[t.target].Partitions), true
		if err := c.refuseWider(t.source.Name, t.target, t.partitions); err != nil {
			return err
		}
		if t.partitions < c.needed(t) && !c.Repartition {
			return hint.With(fmt.Errorf("%s has %d partitions, and its target would have only %d", t.source.Name, c.needed(t), t.partitions), "{repartition} places the records by key")
		}
	}
	if c.producer.DryRun {
		err = c.plan(ctx, specs)
	} else if err = c.Target.CreateTopics(ctx, specs); err == nil {
		return c.checkTargets(ctx, topics) // another may have been quicker
	}
	if client.NotAllowed(err) {
		err = hint.With(err, "the target is to keep what its source keeps, and as safely; choose otherwise with {topic-config} KEY=VALUE, {replicas} or {partitions}")
	}
	return c.Target.Config().Blame(err)
}

// plan checks that targets could be created, and tells the producer how they would be.
func (c *Copier) plan(ctx context.Context, specs map[string]client.TopicSpec) error {
	checking, ctx := errgroup.WithContext(ctx)
	checking.SetLimit(8)
	for name, spec := range specs {
		checking.Go(func() error { _, err := c.Target.CheckTopic(ctx, name, spec); return err })
		planned := client.TopicSpec{Partitions: spec.Partitions, Configs: maps.Clone(spec.Configs)}
		maps.Copy(planned.Configs, spec.Optional)
		c.producer.Planned[name] = planned
	}
	return checking.Wait()
}

// refuseWider asks for a choice where kept partitions would part each key from the records that producers write later.
func (c *Copier) refuseWider(sourceName, topic string, partitions int) error {
	source := c.sourceSnapshot().Topic(sourceName)
	if c.Repartition || c.KeepPartition || source == nil || partitions <= len(source.Partitions) {
		return nil
	}
	return hint.With(fmt.Errorf("the target %s has %d partitions and its source only %d, so keys belong in other partitions there", topic, partitions, len(source.Partitions)),
		"{repartition} places the records by key, where producers will put later ones, and {keep-partition} leaves each in its partition")
}

// checkOthers returns a stage that applies refuseWider to the topics that a command names.
// Any other fault of such a topic is for the producer to find.
func (c *Copier) checkOthers() pipe.Stage {
	checked := make(map[string]bool)
	return func(ctx context.Context, b *record.Batch) error {
		own := c.topicOf(b.Topic)
		return stage.Each(func(ctx context.Context, e *record.Entry) error {
			if e.Partition == record.AnyPartition || e.Topic == own.target || own.target == "" || checked[e.Topic] {
				return nil
			}
			checked[e.Topic] = true
			if t, err := c.Target.RequireTopic(ctx, e.Topic); err == nil {
				return c.refuseWider(b.Topic, t.Name, len(t.Partitions))
			}
			return nil
		})(ctx, b)
	}
}

// widen is a pipe.Stage that keeps the target as wide as the source.
func (c *Copier) widen(ctx context.Context, b *record.Batch) error {
	if len(b.Entries) == 0 {
		return nil
	}
	err := c.requirePartitions(ctx, c.topicOf(b.Topic), int(b.Entries[0].From)+1) // a topic's batch is of one partition
	if err != nil {
		b.Entries = b.Entries[:0]
	}
	return err
}

// requirePartitions gives a target so many, or says that it has too few.
func (c *Copier) requirePartitions(ctx context.Context, t *copied, needed int) error {
	if t.partitions >= needed {
		return nil
	}
	_, _ = c.Target.Refresher().Next(ctx) // after an error the last snapshot stands
	if target := c.Target.Snapshot().Topic(t.target); target != nil {
		t.partitions = len(target.Partitions)
	}
	if source := c.sourceSnapshot().Topic(t.source.Name); source != nil && t.partitions < needed {
		needed = max(needed, len(source.Partitions))
	}
	switch {
	case t.partitions >= needed:
		return nil
	case c.producer.Create == nil:
		return hint.With(fmt.Errorf("%s has %d partitions, and its target %s has only %d", t.source.Name, needed, t.target, t.partitions),
			"{create} adds the partitions that are missing, and {repartition} places the records by key instead")
	case c.producer.DryRun:
		return hint.With(fmt.Errorf("%s would be given %d partitions, and has only %d to check the records against", t.target, needed, t.partitions), "add them first, or choose partitions with {partition}")
	}
	target, err := c.Target.GrowTopic(ctx, t.target, needed)
	if err == nil {
		t.partitions = len(target.Partitions)
	}
	return c.Target.Config().Blame(err)
}
