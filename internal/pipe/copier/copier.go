// Package copier has what a copy of topics needs besides its pipe: it finds the topics, prepares their
// targets, plans the stages, compares the two sides, and carries the commits of groups from one to the other.
package copier

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/topology"
)

// ErrNoMatch says that a pattern has nothing to copy.
var ErrNoMatch = hint.With(errors.New("no topic matches"), "a pattern must match the whole name, as in 'orders.*', and leaves out the topics of Kafka and of ksteady")

// Copier is the two sides of a copy. Call Prepare first, and then Run, Verify or Translate.
type Copier struct {
	// Source has the scope of Mapping.
	Source, Target *client.Cluster
	Mapping        Mapping
	// Archive, where set, replaces Source, and Mapping must have a pattern. Job is then the Sink, or what
	// that would be without a dry run, and Append lets it write to targets that have other records.
	Archive Archive
	Job     *topic.Job
	Append  bool
	// Consumer says what is read of each topic.
	Consumer consume.Options
	// Sink has the options of the producer, and says whether this is a dry run and how a target may be created.
	// What that leaves open is as on the source.
	Sink topic.Writer
	// Repartition places records by key, and KeepPartition keeps their partitions even in a wider topic.
	Repartition, KeepPartition bool
	// Restamp is true where the copies get new timestamps.
	Restamp bool
	// Comparing changes nothing, and takes a target of any width.
	Comparing bool
	// Groups are moved, or with AllGroups each that has a commit in what is copied.
	Groups    []string
	AllGroups bool
	// CheckShape refuses a target that exists, and is not as it was to be created.
	CheckShape func(*topology.Topic) error
	Warn       func(error)

	pipe     *pipe.Pipe
	source   *topic.Source
	producer *produce.Options
	steps    Steps
	// sifter has the stages that make a batch of the source what the copy would write.
	sifter   *pipe.Pipe
	groups   *Groups
	compared atomic.Int64

	// targets has the source of each target, and leftOut why a topic that matches is not copied.
	targets, leftOut map[string]string
	mu               sync.RWMutex
	topics           map[string]*copied
}

// topicOf returns nil for a topic that is not copied. It may be called at any time.
func (c *Copier) topicOf(source string) *copied {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.topics[source]
}

// sources names the topics that are copied, in order.
func (c *Copier) sources() []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Sorted(maps.Keys(c.topics))
}

// Prepare completes the pipe, checks the topics and the groups, and only then creates the targets where it may.
func (c *Copier) Prepare(ctx context.Context, p *pipe.Pipe, steps Steps) error {
	c.pipe, c.steps, c.producer = p, steps, c.Sink.Options()
	c.topics, c.targets, c.leftOut = make(map[string]*copied), make(map[string]string), make(map[string]string)
	c.source = &topic.Source{Cluster: c.Source, Archive: c.Archive, Options: c.Consumer, Tracked: len(c.Groups) > 0 || c.AllGroups}
	c.source.Options.Admit, c.source.Options.Wants = c.admit, func(name string) bool { return c.topicOf(name) != nil }
	if c.Mapping.Many() {
		c.source.Patterns = []string{c.Mapping.Source}
	} else {
		c.source.Options.Topics = []string{c.Mapping.Source}
	}
	p.Source, p.Sink = c.source, c.Sink
	c.producer.Planned, c.producer.SourceRetention = make(map[string]client.TopicSpec), c.retentionOfSource
	if err := c.planStages(); err != nil {
		return err
	}
	fresh, err := c.findTopics(ctx)
	if err == nil && steps.Survey != nil {
		err = steps.Survey(c.source)
	}
	if err != nil {
		return err
	}
	if c.source.Tracked {
		// A copy that follows outlasts the cut-over of a group, and waits for no coordinator that it need not.
		c.groups = &Groups{Placer: c.placer(), Named: !c.AllGroups && c.Consumer.End.Kind != consume.Unset, Warn: c.Warn}
		if c.Archive != nil {
			c.groups.Commits, err = c.savedCommits(ctx)
		} else {
			c.groups.Commits, err = c.commitsOnSource(c.Groups)
		}
		if err == nil && !c.AllGroups {
			err = c.groups.Check(ctx)
		}
	}
	if err == nil {
		err = c.prepareTargets(ctx, fresh)
	}
	for _, t := range fresh {
		if c.Mapping.Many() && t.target != "" {
			c.producer.OtherTopics = append(c.producer.OtherTopics, t.target)
		}
	}
	return err
}

func (c *Copier) placer() Placer {
	source := c.sourceIn(consume.Options{MaxBatch: c.Consumer.MaxBatch})
	return Placer{
		Source: source, Sifted: sifted{source, c}, Target: c.Target, MaxBatch: c.Consumer.MaxBatch, Partitioner: c.producer.Partitioner,
		Partial: len(c.Consumer.Partitions) > 0 || !c.Consumer.Shard.Whole() && !c.Consumer.Shard.WholeTopics,
	}
}

// Run has move run the pipe and judge its account. It keeps the groups up to date
// meanwhile where the copy follows, and otherwise moves them after it.
func (c *Copier) Run(ctx context.Context, move func() error) (Moved, error) {
	switch {
	case c.groups == nil || c.producer.DryRun:
		return Moved{}, move()
	case c.Consumer.End.Kind == consume.Unset:
		keeping, stop := context.WithCancel(ctx)
		var keeper sync.WaitGroup
		keeper.Go(func() { c.groups.Keep(keeping, c.Sink.Checkpoint) })
		err := move()
		stop()
		if keeper.Wait(); err != nil {
			return Moved{}, err
		}
		clear(c.groups.earlier) // a count has ended the copy, and all is proved anew
	default:
		if err := c.readFirst(ctx); err != nil {
			return Moved{}, err
		}
		if err := move(); err != nil {
			c.Warn(errors.New("no group was moved, since the copy is not whole"))
			return Moved{}, err
		}
	}
	return c.groups.Move(ctx, c.Sink.Checkpoint())
}

// reads reports whether a partition of the source is among those that are copied.
func (c *Copier) reads(tp topology.TopicPartition) bool {
	return c.Consumer.Shard.Takes(tp) && (len(c.Consumer.Partitions) == 0 || slices.Contains(c.Consumer.Partitions, tp.Partition))
}

// Compared returns how many of the source's records a comparison has read. It may be called at any time.
func (c *Copier) Compared() int64 { return c.compared.Load() }
