package copier

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/topology"
)

// Translate returns the offsets of the target at which a reader goes on that would have read these next on the
// source. It goes by the checkpoints of the job, which is its Sink and may be running.
func (c *Copier) Translate(ctx context.Context, offsets inspect.Offsets) (inspect.Offsets, error) {
	job := c.Sink.(*topic.Job)
	checkpoints, err := job.Peek(ctx)
	if err != nil {
		return nil, err
	}
	if len(checkpoints) == 0 {
		return nil, hint.With(fmt.Errorf("job %s has no checkpoint", job.Name), "name the job that made the copy")
	}
	from, translated, open := make(inspect.Commits), make(inspect.Offsets), maps.Clone(offsets)
	for tp, offset := range offsets {
		from[tp] = inspect.Commit{Offset: offset}
	}
	for _, checkpoint := range checkpoints {
		if checkpoint.Version == 1 {
			return nil, hint.With(errors.New("the job's checkpoint has version 1, which has no pairs of offsets"), "run the job once more first")
		}
		if err := job.Match(checkpoint, c.source.Subject(), c.pipe.Settings); err != nil {
			return nil, err
		}
		placer := c.placer()
		placer.Partial = placer.Partial || !checkpoint.Shard.Whole() && !checkpoint.Shard.WholeTopics
		r := &round{Placer: &placer, copied: checkpoint}
		moves := slices.DeleteFunc(r.moves("the reader", from, nil), func(m *move) bool { return c.topicOf(m.source) == nil })
		for _, m := range moves {
			if c.topicOf(m.source).source.ID.Replaces(checkpoint.Position[m.source].Topic.ID) {
				return nil, fmt.Errorf("topic %q %w, and job %s has copied the earlier one", m.source, consume.ErrRecreated, job.Name)
			}
		}
		if err = r.measure(ctx, moves); err == nil {
			err = r.plan(ctx, moves)
		}
		if err != nil {
			return nil, err
		}
		for _, m := range moves {
			if err := m.checkTranslation(); err != nil {
				return nil, err
			}
			commits, warnings := m.commits()
			for tp, commit := range commits {
				translated[tp] = commit.Offset
			}
			for p := range m.read {
				delete(open, m.sourceAt(p))
			}
			for i := range warnings {
				warnings[i].Group = ""
			}
			c.Target.Publish(warnings...)
		}
	}
	if len(open) > 0 {
		return nil, fmt.Errorf("job %s has not copied %s", job.Name, topology.Name(slices.SortedFunc(maps.Keys(open), topology.TopicPartition.Compare)))
	}
	return translated, nil
}

// checkTranslation refuses an offset that the copy has yet to reach, since that is put right by waiting.
func (m *move) checkTranslation() error {
	for p, read := range m.read {
		if tp := m.sourceAt(p); m.from[tp].Offset > read && m.refusal == nil {
			return hint.With(fmt.Errorf("the job has copied %s only up to offset %d, and not to %d", tp, read, m.from[tp].Offset), "let the copy get there first")
		}
	}
	if m.refusal != nil {
		return errors.New(m.refusal.Error()) // its hint is for a group
	}
	return nil
}
