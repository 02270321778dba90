package copier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ksteady/internal/client"
	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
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
	c.appendTime = inspect.TopicSetting(ctx, c.Target.Cluster, c.Target.Topic, "message.timestamp.type") == "LogAppendTime"
	if c.Repartition || c.Comparing {
		return nil
	}
	return c.requirePartitions(ctx, needed)
}

// create completes c.Create, and creates the target. A dry run returns one that has no name.
func (c *Copier) create(ctx context.Context, needed int) (*topology.Topic, error) {
	spec, err := c.specOfSource(ctx)
	switch {
	case err != nil:
		return nil, err
	case int(spec.Partitions) < needed && !c.Repartition:
		return nil, hint.With(fmt.Errorf("%s has %d partitions, and its target would have only %d", c.Source.Topic, needed, spec.Partitions), "{repartition} places the records by key")
	case c.DryRun:
		*c.Create = spec
		return &topology.Topic{Partitions: make([]topology.Partition, spec.Partitions)}, nil
	}
	return c.Target.Cluster.EnsureTopic(ctx, c.Target.Topic, spec)
}

// Widen is a pipe.Stage that keeps the target as wide as the source.
func (c *Copier) Widen(ctx context.Context, b *record.Batch) error {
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

// uncopied are the prefixes of settings that would change or refuse the records of
// a copy, or that speak of the source's brokers or of one vendor's.
var uncopied = []string{"message.timestamp.", "leader.replication.throttled.", "follower.replication.throttled.", "confluent.", "redpanda.", "message.format.version", "message.downconversion."}

// inherited are the settings that decide what a topic keeps, and so are copied even
// where they come from the source's brokers.
var inherited = []string{"cleanup.policy", "retention.ms", "retention.bytes", "max.message.bytes"}

func (c *Copier) specOfSource(ctx context.Context) (client.TopicSpec, error) {
	configs, err := inspect.TopicConfigs(ctx, c.Source.Cluster, c.Source.Topic)
	if err != nil {
		return client.TopicSpec{}, c.Source.blame(err)
	}
	source := c.Source.topic()
	if source == nil {
		return client.TopicSpec{}, c.Source.blame(&client.MissingTopicError{Topic: c.Source.Topic})
	}
	replicas := cmp.Or(int(c.Create.Replicas), min(len(source.Partitions[0].Replicas), len(c.Target.Cluster.Snapshot().Brokers)))
	spec := client.TopicSpec{Partitions: cmp.Or(c.Create.Partitions, int32(len(source.Partitions))), Replicas: int16(replicas), Configs: make(map[string]string)}
	for _, name := range slices.Concat(configs.Own, inherited) {
		value, known := configs.Values[name]
		if known && !slices.ContainsFunc(uncopied, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			spec.Configs[name] = value
		}
	}
	const minISR = "min.insync.replicas"
	if least, err := strconv.Atoi(spec.Configs[minISR]); err == nil && least > replicas {
		spec.Configs[minISR] = strconv.Itoa(replicas)
	}
	maps.Copy(spec.Configs, c.Create.Configs)
	return spec, nil
}
