package copier

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// Archive is a backup as the source of a copy, which is then a restore.
type Archive interface {
	topic.Log
	// Snapshot, Configs and Commits are as they were saved, and Holding is what a topic has in the archive.
	Snapshot() *metadata.Snapshot
	Configs(topic string) inspect.Configs
	Commits(context.Context) (map[string]inspect.Commits, error)
	Holding(topic string) topology.TopicHolding
	// Size is that of the batches in the topic's largest partition.
	Size(topic string) int64
	// Pruned returns the offsets of a partition, from one on, that the archive has dropped.
	Pruned(tp topology.TopicPartition, from int64) (event.Gap, bool)
}

func (c *Copier) sourceLog() topic.Log { return topic.LogOf(c.Source, c.Archive) }

func (c *Copier) sourceSnapshot() *metadata.Snapshot {
	if c.Archive != nil {
		return c.Archive.Snapshot()
	}
	return c.Source.Snapshot()
}

func (c *Copier) sourceConfigs(ctx context.Context, topics []string) (map[string]inspect.Configs, error) {
	if c.Archive == nil {
		return inspect.ConfigsOfTopics(ctx, c.Source, topics)
	}
	all := make(map[string]inspect.Configs)
	for _, name := range topics {
		all[name] = c.Archive.Configs(name)
	}
	return all, nil
}

// sourceIn returns the records of the source within the times of window.
func (c *Copier) sourceIn(window consume.Options) Log {
	if c.Archive != nil {
		return archiveLog{c.Archive, window}
	}
	return clusterLog{c.Source, window}
}

// archiveLog is an archive as a Log.
type archiveLog struct {
	Archive
	window consume.Options
}

func (l archiveLog) Held(_ context.Context, topics []string) (consume.Spans, error) {
	held := make(consume.Spans)
	for _, name := range topics {
		for _, p := range l.Holding(name).Partitions {
			held[p.TopicPartition] = consume.Span{Start: max(p.Start, 0), End: max(p.End, 0)}
		}
	}
	return held, nil
}

func (l archiveLog) Read(ctx context.Context, spans consume.Spans, visit func(*record.Batch) error) error {
	reader, err := l.Open(ctx, consume.Options{Spans: spans, Start: l.window.Start, End: l.window.End, MaxBatch: l.window.MaxBatch})
	if err != nil {
		return err
	}
	return reader.Run(client.Signals{Stop: ctx, Abort: ctx}, consume.Batches(visit))
}

// savedCommits is commitsOnSource for an archive.
func (c *Copier) savedCommits(ctx context.Context) (func(context.Context) (map[string]Group, error), error) {
	saved, err := c.Archive.Commits(ctx)
	if err != nil {
		return nil, err
	}
	groups := make(map[string]Group)
	for name, commits := range saved {
		maps.DeleteFunc(commits, func(tp topology.TopicPartition, _ inspect.Commit) bool { return c.topicOf(tp.Topic) == nil })
		if len(commits) > 0 && (c.AllGroups || slices.Contains(c.Groups, name)) {
			groups[name] = Group{Commits: commits}
			c.missPruned(name, commits)
		}
	}
	for _, name := range c.Groups {
		if _, found := groups[name]; !found {
			fix := "{all-groups} with {dry-run} lists the groups that it has; under {until} only those count that were saved before that time"
			if near := hint.Nearest(name, slices.Sorted(maps.Keys(saved))); len(near) > 0 {
				fix = "did you mean " + near[0] + "?"
			}
			return nil, hint.With(fmt.Errorf("the archive has no commit of group %s in these topics", name), "%s", fix)
		}
	}
	if len(groups) == 0 {
		c.Warn(fmt.Errorf("the archive has no commits in %s to restore", topology.NameTopics(c.sources())))
	}
	return func(context.Context) (map[string]Group, error) { return maps.Clone(groups), nil }, nil
}

// missPruned enters the records that a group had yet to read, and that the archive has dropped.
func (c *Copier) missPruned(group string, commits inspect.Commits) {
	var partitions []string
	for _, tp := range slices.SortedFunc(maps.Keys(commits), topology.TopicPartition.Compare) {
		if gap, some := c.Archive.Pruned(tp, commits[tp].Offset); some && c.reads(tp) {
			c.pipe.Account.Miss(gap, nil)
			partitions = append(partitions, tp.String())
		}
	}
	if len(partitions) > 0 {
		c.Warn(fmt.Errorf("%s had yet to read records of %s that the archive has dropped", group, strings.Join(partitions, ", ")))
	}
}

// keepOld changes the settings of a topic that is to be created, where they would soon delete what is restored.
func (c *Copier) keepOld(t *copied, configs settings) {
	const hour = int64(time.Hour / time.Millisecond)
	name, held := t.source.Name, c.Archive.Holding(t.source.Name)
	lengthen := func(setting string, by int64) {
		if _, typed := c.producer.Create.Configs[setting]; !typed && strings.Contains(cmp.Or(configs["cleanup.policy"], "delete"), "delete") {
			was := configs[setting]
			configs[setting] = strconv.FormatInt(configs.number(setting)+by, 10)
			c.Warn(hint.With(fmt.Errorf("%s gets %s=%s in place of %s, which would soon delete its oldest records", t.target, setting, configs[setting], was),
				"set it back once you no longer need them"))
		}
	}
	// The oldest record then has as long again as a new one had on the source.
	if _, _, oldest, _ := held.Sum(); oldest >= 0 && !c.Restamp {
		if age, kept := time.Now().UnixMilli()-oldest, configs.number("retention.ms"); kept > 0 && age > kept-min(kept/5, hour) {
			lengthen("retention.ms", (age/hour+1)*hour)
		}
	}
	// Batches are formed anew, and need not be as small.
	if size, kept := 2*c.Archive.Size(name), configs.number("retention.bytes"); kept > 0 && size > kept {
		lengthen("retention.bytes", size)
	}
	if c.Archive.Configs(name).Values[timestampType] == "LogAppendTime" && configs[timestampType] != "LogAppendTime" {
		c.Warn(hint.With(fmt.Errorf("%s gets %s=CreateTime in place of LogAppendTime, which would replace the timestamps of its records", t.target, timestampType),
			"set it back once the restore is done"))
	}
}

// vetTargets refuses, before anything is created, the existing targets that a restore must not write to.
// Whether a killed run has written more is known only once that is fenced, so the job then asks again.
func (c *Copier) vetTargets(ctx context.Context, existing []*copied, creating bool) error {
	if err := c.requirePolicies(ctx, existing); err != nil || c.Append {
		return err
	}
	c.Job.Vet = func(ctx context.Context, own topic.Checkpoint) error {
		return c.refuseOccupied(ctx, existing, own, true)
	}
	if len(existing) == 0 || !creating && !c.producer.DryRun {
		return nil
	}
	all, err := c.Job.Peek(ctx)
	if err != nil {
		return err
	}
	var own topic.Checkpoint
	if i := slices.IndexFunc(all, func(other topic.Checkpoint) bool { return other.Shard == c.Job.Shard }); i >= 0 {
		own = all[i]
	}
	return c.refuseOccupied(ctx, existing, own, c.producer.DryRun)
}

// requirePolicies refuses a target that would compact away records which the source kept, or let the last of a key expire.
func (c *Copier) requirePolicies(ctx context.Context, existing []*copied) error {
	const setting = "cleanup.policy"
	if _, typed := c.producer.Create.Configs[setting]; typed || len(existing) == 0 {
		return nil
	}
	has, err := inspect.ConfigsOfTopics(ctx, c.Target, targetsOf(existing))
	for i := 0; i < len(existing) && err == nil; i++ {
		t := existing[i]
		was, is := c.Archive.Configs(t.source.Name).Values[setting], has[t.target].Values[setting]
		if was != "" && slices.ContainsFunc([]string{"compact", "delete"}, func(way string) bool { return strings.Contains(is, way) && !strings.Contains(was, way) }) {
			err = hint.With(fmt.Errorf("%s exists already with %s=%s, and would not keep records as %s did", t.target, setting, is, was),
				"delete it or change that; {topic-config} %s=%s takes it as it is", setting, is)
		}
	}
	return err
}

// refuseOccupied refuses a target that holds a record which the job has not written. Without tails it passes over those that the job has begun.
func (c *Copier) refuseOccupied(ctx context.Context, topics []*copied, own topic.Checkpoint, tails bool) error {
	if len(topics) == 0 {
		return nil
	}
	log := clusterLog{c.Target, consume.Options{MaxBatch: c.Consumer.MaxBatch}}
	held, err := log.Held(ctx, targetsOf(topics))
	if err != nil {
		return err
	}
	for tp, span := range held {
		source, target := c.targets[tp.Topic], c.Target.Snapshot().Topic(tp.Topic)
		earlier := own.Copies[source]
		begun := len(earlier.Pairs) > 0 && target != nil && !target.ID.Replaces(earlier.Target.ID)
		if begun {
			held[tp] = consume.Span{Start: max(span.Start, earlier.Pairs[len(earlier.Pairs)-1].Target.Of(tp.Partition)), End: span.End}
		}
		if begun && !tails || held[tp].Start >= span.End || !c.reads(topology.TopicPartition{Topic: source, Partition: tp.Partition}) {
			delete(held, tp)
		}
	}
	first, err := firstOffsets(ctx, log, held)
	if err != nil || len(first) == 0 {
		return err
	}
	occupied := slices.Sorted(maps.Keys(topology.ByTopic(slices.Collect(maps.Keys(first)))))
	const most = 20
	if len(occupied) > most {
		occupied = append(occupied[:most], fmt.Sprintf("and %d more topics", len(occupied)-most))
	}
	return hint.With(fmt.Errorf("there are other records in %s", strings.Join(occupied, ", ")),
		"{as} restores under another name, {exclude} leaves a topic out, and {append} adds to what is there")
}

func targetsOf(topics []*copied) (names []string) {
	for _, t := range topics {
		names = append(names, t.target)
	}
	return names
}
