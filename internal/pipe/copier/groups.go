package copier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/topology"
)

// Groups carries the commits of some groups from the source to the target.
type Groups struct {
	*Copier
	names          []string
	source, target *inspect.Admin
	// These are set by Move: what was copied, and the offsets that each side holds.
	copied           topic.Checkpoint
	sources, targets consume.Spans
}

// Groups checks, before the copy, that the groups could be moved after it.
func (c *Copier) Groups(ctx context.Context, names []string) (g *Groups, err error) {
	g = &Groups{Copier: c, names: names}
	if g.source, err = inspect.NewAdmin(c.Source.Cluster); err != nil {
		return nil, err
	}
	if g.target, err = inspect.NewAdmin(c.Target.Cluster); err != nil {
		return nil, err
	}
	_, err = g.commits(ctx)
	return g, err
}

// commits returns those of each group on the source, and refuses one that has members on the target.
func (g *Groups) commits(ctx context.Context) (map[string]inspect.Commits, error) {
	all := make(map[string]inspect.Commits)
	for _, name := range g.names {
		there, err := g.target.Group(ctx, name)
		if err = cmp.Or(err, inspect.RequireNoMembers(there)); err != nil {
			return nil, g.Target.blame(err)
		}
		commits, err := g.source.CommitsWithMetadata(ctx, name)
		if maps.DeleteFunc(commits, func(tp topology.TopicPartition, _ inspect.Commit) bool { return tp.Topic != g.Source.Topic }); err == nil && len(commits) == 0 {
			fix := "leave it out, and it starts on the target where it would on the source"
			if near := g.source.NearGroups(ctx, name); len(near) > 0 {
				fix = "did you mean " + near[0] + "?"
			}
			err = hint.With(fmt.Errorf("group %s has no commit for %s", name, g.Source.Topic), "%s", fix)
		}
		if err != nil {
			return nil, g.Source.blame(err)
		}
		all[name] = commits
	}
	return all, nil
}

// scattered reports whether a record may have gone to another partition than its own.
func (g *Groups) scattered() bool { return g.copied.Repartitioned || g.copied.Transformed }

// Move sets the commits, after a copy that has come to its end with this checkpoint.
// Nothing is set unless all could be worked out.
func (g *Groups) Move(ctx context.Context, copied topic.Checkpoint) error {
	if g.copied = copied; g.scattered() && len(g.Consumer.Partitions) > 0 {
		return errors.New("no group was moved: the job copies only some partitions, and its records may have gone to any")
	}
	commits, err := g.commits(ctx)
	if err != nil {
		return err
	}
	g.Restamp = copied.Retimed
	if g.sources, err = consume.Measure(ctx, g.Source.Cluster, consume.Options{Topics: []string{g.Source.Topic}, Uncommitted: true}); err != nil {
		return g.Source.blame(err)
	}
	if g.targets, err = consume.Measure(ctx, g.Target.Cluster, consume.Options{Topics: []string{g.Target.Topic}}); err != nil {
		return g.Target.blame(err)
	}
	var moves []*move
	for _, name := range g.names {
		m := &move{Groups: g, group: name, from: commits[name], places: make(map[int32]*place)}
		if m.before, err = g.target.CommitsWithMetadata(ctx, name); err != nil {
			return g.Target.blame(err)
		}
		if err := m.plan(ctx); err != nil {
			return fmt.Errorf("no group was moved: %w", err)
		}
		moves = append(moves, m)
	}
	for _, m := range moves {
		if err := m.commit(ctx); err != nil {
			return g.Target.blame(err)
		}
	}
	return nil
}

// commit makes the move, and announces it with what may repeat.
func (m *move) commit(ctx context.Context) error {
	commits, events := make(inspect.Commits), m.warnings
	for _, p := range slices.Sorted(maps.Keys(m.places)) {
		tp, place := m.Target.partition(p), m.places[p]
		before, had := m.before[tp]
		if place.repeats > 0 {
			events = append(events, m.warning(tp, place.repeats, place.why))
		}
		if !had {
			before.Offset = -1
		}
		commit := inspect.Commit{Offset: place.offset, Metadata: before.Metadata}
		if from, has := m.from[m.Source.partition(p)]; has && !m.copied.Repartitioned {
			commit.Metadata = from.Metadata
		}
		if commits[tp] = commit; commit.Offset != before.Offset {
			e := event.At(tp, event.CommitMoved, event.Number(before.Offset), event.Number(commit.Offset))
			e.Group = m.group
			events = append(events, e)
		}
	}
	if len(commits) > 0 {
		if err := m.target.SetCommits(ctx, m.group, commits); err != nil {
			return err
		}
	}
	m.Target.Cluster.Publish(events...)
	return nil
}

func (m *move) warning(tp topology.TopicPartition, most int64, why string) event.Event {
	e := event.At(tp, event.Warning, event.Value{}, event.Value{})
	e.Group, e.Cause, e.Count = m.group, event.InexactCommit, int(most)
	e.Err = fmt.Errorf("up to %d records will repeat, because %s", most, why)
	return e
}
