package topic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"ksteady/internal/client"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/topology"
)

// Peek returns the checkpoint of each shard of the job that has one, as they were when it was first
// called. It fences nobody and writes nothing.
func (j *Job) Peek(ctx context.Context) ([]Checkpoint, error) {
	if j.peeked == nil && j.Cluster.Snapshot().Topic(j.Topic) != nil {
		store := newStore(j.Cluster, j.Topic, j.key(), newInstance())
		store.allShards = true
		ctx, stop := context.WithCancelCause(ctx)
		var following sync.WaitGroup
		defer following.Wait()
		defer stop(nil)
		following.Go(func() { stop(store.follow(ctx)) })

		records, err := store.read(ctx)
		if err != nil {
			return nil, j.blame(err, nil)
		}
		j.peeked = records
	}
	var all []Checkpoint
	for _, name := range slices.Sorted(maps.Keys(headsOf(j.peeked))) {
		c, _, err := decodeCheckpoint(name, j.peeked)
		if err != nil {
			return nil, j.blame(unreadable(name, j.Topic, err), nil)
		}
		all = append(all, c)
	}
	return all, nil
}

// Check refuses, before anything is created or fenced, a run whose shard does not fit the job's
// others, and one that misses a target which the job has written to. With a Naming it looks at the
// targets of the given topics of the source, which must be in the cluster's scope.
func (j *Job) Check(ctx context.Context, source pipe.Subject, topics ...string) error {
	missing := make(map[string]string) // the source of each target
	for _, name := range append([]string{""}, topics...) {
		if target := j.targetOf(name); target != "" && j.Cluster.Snapshot().Topic(target) == nil {
			missing[target] = name
		}
	}
	if len(missing) == 0 && j.Shard.Whole() {
		return nil
	}
	all, err := j.Peek(ctx)
	if err == nil {
		err = j.claim(source).checkShards(headsOf(j.peeked))
	}
	for _, c := range all {
		if err == nil {
			err = c.checkTarget(j.identity())
		}
		for _, target := range slices.Sorted(maps.Keys(missing)) {
			written := c.Copies[missing[target]].Target
			needed := j.Naming == nil || written.Name != ""
			if j.Afresh { // it starts over in a new topic, which only an ID tells from the old
				needed = written.Name != "" && written.ID == topology.TopicID{}
			}
			if err == nil && needed {
				_, err = j.Cluster.RequireTopic(ctx, target) // the snapshot may be a lagging broker's
			}
		}
	}
	if gone, ok := errors.AsType[*client.MissingTopicError](err); ok {
		err = mismatchf("its target %s %w, and what was sent is gone", gone.Topic, errTargetLost)
	}
	return j.explain(j.blame(err, nil))
}

// Match refuses a checkpoint that is not of this source, these targets and these settings.
func (j *Job) Match(c Checkpoint, source pipe.Subject, settings pipe.Settings) error {
	err := c.checkTarget(j.identity())
	if err == nil {
		err = c.checkSource(source)
	}
	if target := newCopies(&j.Target, true, c.Copies).recreated(); err == nil && target != "" {
		err = errRecreated(target)
	}
	if err == nil {
		if err = c.Settings.Check(settings); err != nil {
			err = hint.With(errors.New(err.Error()), "give the flags that the job runs with")
		}
	}
	if err != nil {
		return fmt.Errorf("this command does not describe job %s: %w", j.Name, err)
	}
	return nil
}

// claim returns what tells the work of this run from that of another shard.
func (j *Job) claim(source pipe.Subject) *Checkpoint {
	return &Checkpoint{Shard: j.Shard, Source: source, Target: j.identity()}
}
