package copier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/topology"
)

// ErrSameTopic says that the source and the target are one.
var ErrSameTopic = hint.With(errors.New("cannot copy a topic onto itself"), "name another TARGET, or another cluster with {to-brokers} or {to-profile}")

// copied is one topic of the source.
type copied struct {
	// source is as it was when it was found. target is empty where each record names its own.
	source    *topology.Topic
	target    string
	route     stage.Route
	translate pipe.Stage
	// retention is the source's, where a target that keeps as long may be given records that are past it.
	retention produce.Retention
	// partitions is how many the target is known to have, and created says that it was missing.
	partitions int
	created    bool
}

// findTopics takes the topics that are there at the start.
func (c *Copier) findTopics(ctx context.Context) ([]*copied, error) {
	// A listing names a topic that the broker cannot describe at the moment. To pass it over would leave it out.
	needed := slices.Concat(c.source.Options.Topics, slices.Sorted(maps.Keys(c.sourceSnapshot().Absent)))
	if !c.Mapping.Many() {
		needed = needed[:1]
	}
	if c.Archive == nil {
		if err := c.Source.RequireTopics(ctx, needed); err != nil {
			return nil, c.sourceLog().Blame(err)
		}
	}
	if job, isJob := c.Sink.(*topic.Job); isJob && c.Mapping.Many() && c.oneCluster() {
		earlier, err := job.Peek(ctx) // the source of a target may be gone
		if err != nil {
			return nil, err
		}
		for _, checkpoint := range earlier {
			for source, copied := range checkpoint.Copies {
				c.targets[copied.Target.Name] = source
			}
		}
	}
	fresh, err := c.take(ctx, c.sourceSnapshot())
	if err == nil && len(fresh) == 0 {
		err = c.sourceLog().Blame(ErrNoMatch)
	}
	return fresh, err
}

func (c *Copier) oneCluster() bool {
	return c.Archive == nil && c.sourceSnapshot().ClusterID == c.Target.Snapshot().ClusterID
}

// admit prepares the targets for what is new in a snapshot of the source, before that is read.
func (c *Copier) admit(ctx context.Context, s *metadata.Snapshot) error {
	for _, now := range s.Topics {
		switch t := c.topicOf(now.Name); {
		case t == nil || !c.Mapping.Many():
		case now.ID.Replaces(t.source.ID):
			return hint.With(fmt.Errorf("topic %q %w", now.Name, consume.ErrRecreated), "its target has the records of the old one; {exclude} goes on without it")
		case c.producer.Create != nil && c.keepsPartitions() && len(c.Consumer.Partitions) == 0:
			if err := c.requirePartitions(ctx, t, len(now.Partitions)); err != nil {
				return err
			}
		}
	}
	if !c.Mapping.Many() || c.producer.DryRun {
		return nil
	}
	fresh, err := c.take(ctx, s)
	if err == nil && len(fresh) > 0 {
		err = c.prepareTargets(ctx, fresh)
	}
	return err
}

// take returns the topics of a snapshot that are to be copied and were not so far. It brings
// their targets into the snapshot of that cluster, where they exist.
func (c *Copier) take(ctx context.Context, s *metadata.Snapshot) (fresh []*copied, err error) {
	var names []string
	for _, t := range s.Topics {
		if why := c.excludes(t.Name); why != "" {
			if c.leftOut[t.Name] = why; c.Archive != nil && !c.producer.DryRun && !c.Mapping.Exclude(t.Name) {
				c.Warn(fmt.Errorf("%s is left out, since %s", t.Name, why))
			}
		} else if c.topicOf(t.Name) == nil && c.leftOut[t.Name] == "" && (c.Mapping.Many() || t.Name == c.Mapping.Source) {
			fresh = append(fresh, &copied{source: t, target: c.Mapping.TargetOf(t.Name)})
		}
	}
	if c.Mapping.Target != "" {
		if fresh, err = c.assignTargets(ctx, fresh); err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	for _, t := range fresh {
		c.equip(t)
		c.topics[t.source.Name], names = t, append(names, t.source.Name)
	}
	c.mu.Unlock()
	if job, isJob := c.Sink.(*topic.Job); isJob && len(fresh) > 0 && !c.Comparing {
		err = job.Check(ctx, c.source.Subject(), names...)
	}
	return fresh, err
}

func (c *Copier) excludes(name string) (why string) {
	if !c.Mapping.Many() {
		return ""
	}
	if c.Mapping.Exclude != nil && c.Mapping.Exclude(name) {
		why = "it is excluded"
	}
	if c.Archive != nil { // it may be restored under another name
		name = c.Mapping.TargetOf(name)
	}
	return cmp.Or(c.Mapping.reserved(name), why)
}

// assignTargets takes away the topics that are the copy's own targets, and gives no two the same one.
func (c *Copier) assignTargets(ctx context.Context, fresh []*copied) ([]*copied, error) {
	var names []string
	feeders := maps.Clone(c.targets)
	for _, t := range fresh {
		if t.target != t.source.Name {
			feeders[t.target] = cmp.Or(feeders[t.target], t.source.Name)
		}
		if c.Mapping.checkTarget(t.target) == nil || !c.Mapping.Many() {
			names = append(names, t.target)
		}
	}
	if err := c.Target.LookUp(ctx, names); err != nil {
		return nil, c.Target.Config().Blame(err)
	}
	fresh = slices.DeleteFunc(fresh, func(t *copied) bool {
		feeder := feeders[t.source.Name]
		if feeder == "" || feeder == t.source.Name || !c.isOnTarget(t.source) {
			return false
		}
		c.leftOut[t.source.Name] = "it is the target of " + feeder
		c.Target.Refresher().Forget(t.target)
		return true
	})
	for _, t := range fresh {
		name, other, read := t.source.Name, c.targets[t.target], c.topicOf(t.target)
		switch invalid := c.Mapping.checkTarget(t.target); {
		case invalid != nil && c.Mapping.Many():
			return nil, fmt.Errorf("cannot copy %s: %w", name, invalid)
		case other != "" && other != name:
			return nil, hint.With(fmt.Errorf("%s and %s would both be copied to %s", other, name, t.target), "TARGET must tell them apart, as with $0 or $1 in single quotes")
		case t.target == name && c.Target.Snapshot().Topic(name) != nil && c.isOnTarget(t.source):
			return nil, ErrSameTopic
		case read != nil && c.isOnTarget(read.source):
			return nil, hint.With(fmt.Errorf("%s would be copied to %s, which is being copied itself", name, t.target), "{exclude} leaves out one of them")
		}
		c.mu.Lock()
		c.targets[t.target] = name
		c.mu.Unlock()
	}
	return fresh, nil
}

// isOnTarget reports whether a topic of the source is the one of that name on the target.
// Clusters made from one image can share an ID, so a topic's own counts for more.
func (c *Copier) isOnTarget(t *topology.Topic) bool {
	there := c.Target.Snapshot().Topic(t.Name)
	return c.oneCluster() && (there == nil || !there.ID.Replaces(t.ID))
}

func (c *Copier) retentionOfSource(target string) produce.Retention {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if t := c.topics[c.targets[target]]; t != nil {
		return t.retention
	}
	return 0
}

// Plan returns what Prepare has found for each topic that matches, in order.
func (c *Copier) Plan(ctx context.Context) (plan []topology.CopyPlan, err error) {
	var groups map[string]Group
	if c.groups != nil {
		groups, err = c.groups.Commits(ctx)
	}
	readers := make(map[string][]string)
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		for topic := range byTopic(groups[name].Commits) {
			readers[topic] = append(readers[topic], name)
		}
	}
	for name, why := range c.leftOut {
		plan = append(plan, topology.CopyPlan{Topic: name, LeftOut: why})
	}
	for name, t := range c.topics {
		read := slices.DeleteFunc(c.sourceSnapshot().PartitionsOf([]string{name}), func(tp topology.TopicPartition) bool { return !c.reads(tp) })
		plan = append(plan, topology.CopyPlan{Topic: name, Partitions: len(read), Target: t.target, TargetPartitions: t.partitions, Create: t.created, Groups: readers[name]})
	}
	slices.SortFunc(plan, func(a, b topology.CopyPlan) int { return cmp.Compare(a.Topic, b.Topic) })
	return plan, err
}
