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
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/topology"
)

// Groups carries the commits of some groups from the source to the target.
type Groups struct {
	*Copier
	names          []string
	source, target *inspect.Admin
	copied         topic.Checkpoint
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
func (g *Groups) commits(ctx context.Context) (map[string]inspect.Offsets, error) {
	all := make(map[string]inspect.Offsets)
	for _, name := range g.names {
		there, err := g.target.Group(ctx, name)
		if err = cmp.Or(err, inspect.RequireNoMembers(there)); err != nil {
			return nil, g.Target.blame(err)
		}
		commits, err := g.source.Commits(ctx, name)
		if maps.DeleteFunc(commits, func(tp topology.TopicPartition, _ int64) bool { return tp.Topic != g.Source.Topic }); err == nil && len(commits) == 0 {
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
	held, err := consume.Measure(ctx, g.Source.Cluster, consume.Options{Topics: []string{g.Source.Topic}, Uncommitted: true})
	if err != nil {
		return g.Source.blame(err)
	}
	targets, err := consume.Measure(ctx, g.Target.Cluster, consume.Options{Topics: []string{g.Target.Topic}})
	if err != nil {
		return g.Target.blame(err)
	}
	placements, sources, alignments := make(map[int32][]*placement), make(consume.Spans), make(map[int32]*alignment)
	for _, end := range copied.Position[g.Source.Topic].Topic.Partitions {
		p, tp, unread := end.Partition, g.Source.partition(end.Partition), consume.Span{Start: end.Offset, End: end.Offset}
		if placements[p], err = g.placementsOf(commits, end, held[tp].Start); err != nil {
			return err
		}
		for _, placement := range placements[p] {
			unread.Start = min(unread.Start, placement.commit)
		}
		sources[tp], alignments[p] = unread, newAlignment(placements[p], targets[g.Target.partition(p)].End)
	}
	searched := maps.Clone(targets)
	maps.DeleteFunc(searched, func(tp topology.TopicPartition, _ consume.Span) bool {
		unread := sources[g.Source.partition(tp.Partition)]
		return g.scattered() || unread.Start == unread.End
	})
	if err := compare(ctx, g.newScan(g.Source, sources, true), g.newScan(g.Target, searched, true), alignments); err != nil {
		return err
	}
	if g.scattered() {
		placements = scatter(placements, g.names, targets)
	}
	moves, err := g.settle(ctx, placements, targets)
	for _, name := range g.names {
		if err == nil {
			err = g.commit(ctx, name, moves[name])
		}
	}
	return g.Target.blame(err)
}

// placementsOf returns the commits in one partition, whose log now starts at logStart
// and was copied up to end.
func (g *Groups) placementsOf(commits map[string]inspect.Offsets, end pipe.PartitionPosition, logStart int64) (placements []*placement, err error) {
	tp, copiedFrom := g.Source.partition(end.Partition), max(end.Start, logStart)
	for _, name := range g.names {
		commit, has := commits[name][tp]
		switch commit = max(commit, logStart); {
		case !has && !g.scattered():
			continue
		case !has:
			commit = copiedFrom
		case commit < copiedFrom:
			return nil, hint.With(fmt.Errorf("no group was moved: %s has yet to read offsets %d to %d of %s, which the copy left out", name, commit, copiedFrom-1, tp),
				"let it read them on the source first, or copy from an earlier start")
		case commit > end.Offset:
			g.warnOfRepeats(name, tp, commit-end.Offset, "it has read past the end of the copy")
		}
		placements = append(placements, &placement{group: name, commit: commit})
	}
	return placements, nil
}

// scatter places each group in every partition of the target, by the oldest record
// that it has yet to read in any of the source.
func scatter(placements map[int32][]*placement, groups []string, targets consume.Spans) map[int32][]*placement {
	scattered := make(map[int32][]*placement)
	for i, name := range groups {
		oldest := int64(nothingUnread)
		for _, ofPartition := range placements {
			oldest = min(oldest, ofPartition[i].oldest)
		}
		for tp, span := range targets {
			scattered[tp.Partition] = append(scattered[tp.Partition], &placement{group: name, offset: span.End, exact: oldest == nothingUnread, oldest: oldest})
		}
	}
	return scattered
}

// settle returns each group's commits on the target. One that is not exact goes back
// as far as its unread records could be.
func (g *Groups) settle(ctx context.Context, placements map[int32][]*placement, targets consume.Spans) (map[string]inspect.Offsets, error) {
	moves := make(map[string]inspect.Offsets)
	for _, name := range g.names {
		moves[name] = make(inspect.Offsets)
	}
	for _, partition := range slices.Sorted(maps.Keys(placements)) {
		tp := g.Target.partition(partition)
		for _, p := range placements[partition] {
			safe := targets[tp].Start
			switch {
			case p.exact:
				safe = p.offset
			case g.copied.Failed.Records > 0 && !g.scattered():
				return nil, hint.With(fmt.Errorf("no group was moved: %s lacks records that %s has yet to read, and an earlier run of the job could not deliver some", tp, p.group),
					"they are in the job's failed file; let the group read past them on the source first")
			case !g.copied.Transformed && p.oldest >= 0: // the records have kept their timestamps
				found, err := inspect.OffsetsAt(ctx, g.Target.Cluster, []topology.TopicPartition{tp}, p.oldest)
				if err != nil {
					return nil, err
				}
				if safe = min(found[tp], p.offset); safe < 0 {
					safe = p.offset
				}
			}
			if moves[p.group][tp] = safe; safe < p.offset {
				g.warnOfRepeats(p.group, tp, p.offset-safe, g.whyInexact())
			}
		}
	}
	return moves, nil
}

func (g *Groups) whyInexact() string {
	switch {
	case g.copied.Transformed:
		return "the command may have changed the records"
	case g.copied.Repartitioned:
		return "the records have changed partitions"
	}
	return "the target lacks some of the records that it has yet to read"
}

func (g *Groups) warnOfRepeats(group string, tp topology.TopicPartition, most int64, why string) {
	e := event.At(tp, event.Warning, event.Value{}, event.Value{})
	e.Group, e.Cause, e.Count = group, event.InexactCommit, int(most)
	e.Err = fmt.Errorf("up to %d records will repeat, because %s", most, why)
	g.Target.Cluster.Config().Events.Publish(e)
}

func (g *Groups) commit(ctx context.Context, group string, commits inspect.Offsets) error {
	before, err := g.target.Commits(ctx, group)
	if err != nil || len(commits) == 0 {
		return err
	}
	if err := g.target.Commit(ctx, group, commits); err != nil {
		return err
	}
	var moves []event.Event
	for _, tp := range slices.SortedFunc(maps.Keys(commits), topology.TopicPartition.Compare) {
		from, had := before[tp]
		if !had {
			from = -1
		}
		if e := event.At(tp, event.CommitMoved, event.Number(from), event.Number(commits[tp])); from != commits[tp] {
			e.Group = group
			moves = append(moves, e)
		}
	}
	g.Target.Cluster.Publish(moves...)
	return nil
}
