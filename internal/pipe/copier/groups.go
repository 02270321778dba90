package copier

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/topology"
)

// keepEvery is how often the commits on the target are brought up to date while a copy follows.
const keepEvery = 2 * time.Second

// groupsAtOnce is how many are placed side by side, since each takes several round trips.
const groupsAtOnce = 8

// Groups carries the commits of groups from a source to the target.
type Groups struct {
	Placer
	// Commits returns those of each group on the source, in the topics that are copied.
	Commits func(context.Context) (map[string]Group, error)
	// Named is true where the user has named the groups. They are then all moved or none is, and one
	// that has members on the target is refused. Otherwise that one is left alone.
	Named bool
	// Warn is told of each group that cannot be moved, unless that is the error of the call.
	Warn func(error)

	admin *inspect.Admin
	// mu guards earlier and said while groups are committed.
	mu sync.Mutex
	// earlier has the last move of each group in each topic, with the commits that it left.
	earlier map[[2]string]*move
	said    map[string]bool
}

// Group is where a group stands on the source.
type Group struct {
	Commits inspect.Commits
	// Err says why it cannot be moved.
	Err error
}

// Moved names the groups whose commits are set, and those that have members on the target.
type Moved struct{ Set, running []string }

// Check refuses, before the copy, groups that could not be moved after it.
func (g *Groups) Check(ctx context.Context) error {
	_, _, err := g.survey(ctx)
	return err
}

// Move sets the commits, after a copy that has come to its end with this checkpoint.
func (g *Groups) Move(ctx context.Context, copied topic.Checkpoint) (Moved, error) {
	moved, refusals, err := g.carry(ctx, copied, false)
	if err != nil || len(refusals)+len(moved.running) == 0 {
		return moved, err
	}
	for _, name := range moved.running {
		refusals[name] = hint.With(fmt.Errorf("group %s has members on the target, and was left alone", name), "unless it has been moved already, stop them and run this again")
	}
	names := slices.Sorted(maps.Keys(refusals))
	if g.Named {
		return moved, fmt.Errorf("no group was moved: %w", refusals[names[0]])
	}
	for _, name := range names {
		g.Warn(refusals[name])
	}
	return moved, hint.With(fmt.Errorf("the records are written, but not all commits of %s are set", topology.NameGroups(names)), "all other groups were moved; {groups} moves only those that it names")
}

// Keep brings the commits up to date with a copy that goes on, until ctx ends. It tells of each fault once.
func (g *Groups) Keep(ctx context.Context, copied func() topic.Checkpoint) {
	for pause := time.Duration(0); ; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		began, checkpoint := time.Now(), copied()
		if pause = client.TickEvery; len(checkpoint.Copies) == 0 {
			continue
		}
		_, refusals, err := g.carry(ctx, checkpoint, true)
		if ctx.Err() != nil {
			return
		}
		if err != nil && g.news(err.Error()) {
			g.Warn(fmt.Errorf("the groups on the target are not up to date: %w", err))
		}
		for _, name := range slices.Sorted(maps.Keys(refusals)) {
			if g.news("refused " + name) {
				g.Warn(fmt.Errorf("a group is not kept up to date: %w", refusals[name]))
			}
		}
		pause = max(keepEvery, 2*time.Since(began)) // most of the time is left to the copy
	}
}

func (g *Groups) news(what string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	said := g.said[what]
	g.said[what] = true
	return !said
}

// survey returns the groups on the source, and takes out those that have members on the target.
func (g *Groups) survey(ctx context.Context) (groups map[string]Group, running []string, err error) {
	if g.admin == nil {
		g.earlier, g.said = make(map[[2]string]*move), make(map[string]bool)
		if g.admin, err = inspect.NewAdmin(g.Target); err != nil {
			return nil, nil, err
		}
	}
	if groups, err = g.Commits(ctx); err != nil || len(groups) == 0 {
		return nil, nil, err
	}
	there, err := g.admin.Groups(ctx, slices.Sorted(maps.Keys(groups)))
	if err != nil {
		return nil, nil, g.Target.Config().Blame(err)
	}
	for _, group := range there {
		switch refusal := g.Target.Config().Blame(cmp.Or(group.Err, inspect.RequireNoMembers(group))); {
		case g.Named && cmp.Or(refusal, groups[group.Name].Err) != nil:
			return nil, nil, cmp.Or(refusal, groups[group.Name].Err)
		case group.Err != nil:
			groups[group.Name] = Group{Err: refusal}
		case refusal != nil:
			running = append(running, group.Name)
			delete(groups, group.Name)
		}
	}
	return groups, running, nil
}

// carry is one round. It returns a refusal for each group that has no safe place in some topic.
func (g *Groups) carry(ctx context.Context, copied topic.Checkpoint, following bool) (moved Moved, refusals map[string]error, err error) {
	var groups map[string]Group
	if groups, moved.running, err = g.survey(ctx); err != nil {
		return moved, nil, err
	}
	refusals = make(map[string]error)
	maps.DeleteFunc(groups, func(name string, group Group) bool {
		if group.Err != nil {
			refusals[name] = group.Err
		}
		return group.Err != nil
	})
	names := slices.Sorted(maps.Keys(groups))
	var asked []topology.Group
	for _, name := range names {
		asked = append(asked, topology.Group{Name: name})
	}
	before, err := g.admin.StableCommits(ctx, asked)
	if err != nil {
		return moved, nil, g.Target.Config().Blame(err)
	}
	r, moves := &round{Placer: &g.Placer, copied: copied}, make(map[string][]*move)
	for _, name := range names {
		if refusals[name] = g.Target.Config().Blame(before[name].Err); refusals[name] == nil {
			moves[name] = slices.DeleteFunc(r.moves(name, groups[name].Commits, before[name].WithMetadata()), g.recall)
		}
	}
	if all := slices.Concat(slices.Collect(maps.Values(moves))...); len(all) > 0 {
		err = r.measure(ctx, all)
	}
	if err == nil {
		err = cmp.Or(forEach(names, func(name string) error { return r.plan(ctx, moves[name]) })...)
	}
	for _, name := range names {
		for _, m := range moves[name] {
			refusals[name] = cmp.Or(refusals[name], m.refusal)
		}
	}
	maps.DeleteFunc(refusals, func(_ string, err error) bool { return err == nil })
	if err != nil || g.Named && !following && len(refusals) > 0 {
		return moved, refusals, err
	}
	errs := forEach(names, func(name string) error { return g.commit(ctx, name, moves[name], following) })
	for i, name := range names {
		switch err := g.Target.Config().Blame(errs[i]); {
		case err != nil && (g.Named || ctx.Err() != nil):
			return moved, nil, err
		case err != nil:
			refusals[name] = err
		case refusals[name] == nil:
			moved.Set = append(moved.Set, name)
		}
	}
	return moved, refusals, nil
}

// forEach returns the error of each group.
func forEach(groups []string, do func(group string) error) []error {
	errs := make([]error, len(groups))
	var running errgroup.Group
	running.SetLimit(groupsAtOnce)
	for i, group := range groups {
		running.Go(func() error {
			errs[i] = do(group)
			return nil
		})
	}
	_ = running.Wait()
	return errs
}

// recall gives a move its history, and reports whether nothing has changed since the last.
func (g *Groups) recall(m *move) (same bool) {
	last := g.earlier[[2]string{m.group, m.source}]
	if last == nil {
		return false
	}
	m.history = last.history
	return !last.pastEnd && last.partitions == m.partitions && maps.Equal(last.from, m.from) && maps.Equal(last.before, m.before)
}

// commit makes the moves of a group that are not refused, and announces them with what may repeat.
func (g *Groups) commit(ctx context.Context, group string, moves []*move, following bool) error {
	changed := make(inspect.Commits)
	var events []event.Event
	for _, m := range unrefused(moves) {
		commits, warnings := m.commits()
		// A group that is ahead of a copy which follows will soon not be.
		if !following || len(warnings) > 0 && !m.pastEnd && g.news(fmt.Sprint("inexact ", m.source, " ", group)) {
			events = append(events, warnings...)
		}
		for _, tp := range slices.SortedFunc(maps.Keys(commits), topology.TopicPartition.Compare) {
			before, had := m.before[tp]
			if !had {
				before.Offset = -1
			}
			if commits[tp] != before || !following {
				changed[tp] = commits[tp]
			}
			if commits[tp].Offset != before.Offset && !m.ours(tp.Partition) && (had || !following) {
				e := event.At(tp, event.CommitMoved, event.Number(before.Offset), event.Number(commits[tp].Offset))
				e.Group = group
				events = append(events, e)
			}
		}
	}
	if len(changed) > 0 {
		if err := g.admin.SetCommits(ctx, group, changed); err != nil {
			return err
		}
	}
	g.Target.Publish(events...)
	set := byTopic(changed)
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, m := range moves {
		left := &move{from: m.from, before: make(inspect.Commits), history: m.history, pastEnd: m.pastEnd, partitions: m.partitions}
		maps.Copy(left.before, m.before)
		maps.Copy(left.before, set[m.target])
		for p, place := range m.places {
			if m.refusal == nil {
				m.set[p] = place.offset
			}
		}
		g.earlier[[2]string{group, m.source}] = left
	}
	return nil
}
