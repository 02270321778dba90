// Package seek moves the commits of a group that has no members. It checks the whole
// move before it makes any of it.
package seek

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/fetch"
	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

// Options says where to move a group. One of To, By and Offsets is set.
type Options struct {
	Group string
	// Topics are by default those that the group has commits for, or those of Offsets.
	Topics     []string
	Partitions []int32

	To consume.Position
	By *int64
	// Offsets has the new commits themselves, where -1 removes one.
	Offsets inspect.Offsets
	// Expected, where set, makes the move an undoing of one that left these commits.
	Expected inspect.Offsets

	// Clamp moves an offset that is outside the log to its nearest end, instead of failing.
	Clamp bool
	Warn  func(error)
}

// Plan is a move that has been checked.
type Plan struct {
	Moves []topology.Move

	cluster *client.Cluster
	admin   *inspect.Admin
	opts    Options
}

// NewPlan works out and checks a move, and changes nothing.
func NewPlan(ctx context.Context, cluster *client.Cluster, admin *inspect.Admin, opts Options) (*Plan, error) {
	p := &Plan{cluster: cluster, admin: admin, opts: opts}
	commits, err := p.commits(ctx)
	if err != nil {
		return nil, err
	}
	partitions, err := p.partitions(ctx, commits)
	if err != nil {
		return nil, err
	}
	answers, err := inspect.List(ctx, cluster, partitions, inspect.Question{At: inspect.Earliest}, inspect.Question{At: inspect.Latest})
	var timed inspect.Offsets
	if err == nil && opts.To.Kind == consume.AtTime {
		timed, err = consume.FirstAt(ctx, cluster, partitions, opts.To.Time)
	}
	if err != nil {
		return nil, err
	}
	var changed []topology.TopicPartition
	for _, tp := range partitions {
		move := topology.Move{TopicPartition: tp, From: commitOf(commits, tp)}
		log := consume.Span{Start: answers[0].Offsets[tp], End: answers[1].Offsets[tp]}
		if move.To, err = p.destination(move, log, timed[tp]); err != nil {
			return nil, err
		}
		if left, undoing := opts.Expected[tp]; undoing && move.From != left && move.From != move.To {
			changed = append(changed, tp)
		}
		p.Moves = append(p.Moves, move)
	}
	if len(changed) > 0 {
		opts.Warn(fmt.Errorf("the commits of %s have changed since the move that is being undone", topology.Name(changed)))
	}
	if opts.By != nil && *opts.By > 0 {
		p.warnOfEmptyMoves(ctx)
	}
	return p, nil
}

// warnOfEmptyMoves tells where a move that is meant to pass a record passes only markers or gaps.
func (p *Plan) warnOfEmptyMoves(ctx context.Context) {
	var spans []fetch.Span
	for _, m := range p.Moves {
		if m.From < m.To {
			spans = append(spans, fetch.Span{TopicPartition: m.TopicPartition, Start: m.From, End: m.To})
		}
	}
	ctx, cancel := p.cluster.WithTimeout(ctx, checkTimeout)
	defer cancel()
	firsts, _ := fetch.Peek(ctx, p.cluster, p.cluster.Snapshot(), spans) // it is only a courtesy
	for _, span := range spans {
		if first, told := firsts[span]; told && first.Timestamp.IsZero() {
			p.opts.Warn(hint.With(fmt.Errorf("%s: the move from %d to %d passes no record, only transaction markers or gaps", span.TopicPartition, span.Start, span.End),
				"to pass the record at offset N, move to N+1 with {offset}"))
		}
	}
}

func commitOf(commits inspect.Offsets, tp topology.TopicPartition) int64 {
	if commit, has := commits[tp]; has {
		return commit
	}
	return -1
}

// commits returns the group's, once it is clear that they may be moved.
func (p *Plan) commits(ctx context.Context) (inspect.Offsets, error) {
	o := p.opts
	group, err := p.admin.Group(ctx, o.Group)
	if err = cmp.Or(err, inspect.RequireNoMembers(group)); err != nil {
		return nil, err
	}
	if group.Type == topology.ShareGroup {
		return nil, hint.With(fmt.Errorf("%s is a share group, which has no commits", o.Group), "kafka-share-groups --reset-offsets moves its start")
	}
	commits, err := p.admin.Commits(ctx, o.Group)
	if err != nil || group.Exists() || len(commits) > 0 {
		return commits, err
	}
	if o.By != nil || len(o.Topics)+len(o.Offsets) == 0 {
		return nil, p.admin.NoSuchGroup(ctx, o.Group)
	}
	missing := fmt.Errorf("there is no group %s, so the move creates it", o.Group)
	if near := p.admin.NearGroups(ctx, o.Group); len(near) > 0 {
		missing = hint.With(missing, "did you mean %s?", near[0])
	}
	o.Warn(missing)
	return commits, nil
}

// partitions returns those to move, in order.
func (p *Plan) partitions(ctx context.Context, commits inspect.Offsets) ([]topology.TopicPartition, error) {
	o, topics := p.opts, p.opts.Topics
	if len(topics) == 0 {
		named := commits
		if o.Offsets != nil {
			named = o.Offsets
		}
		topics = slices.Sorted(maps.Keys(topology.ByTopic(slices.Collect(maps.Keys(named)))))
	}
	for _, topic := range topics { // so that one refresh brings them all
		p.cluster.Refresher().Track(topic)
	}
	if err := p.cluster.RequireTopics(ctx, topics); err != nil {
		return nil, err
	}
	s := p.cluster.Snapshot()
	partitions := s.PartitionsOf(topics)
	if o.Offsets != nil {
		partitions = slices.SortedFunc(maps.Keys(o.Offsets), topology.TopicPartition.Compare)
	} else if len(o.Partitions) > 0 {
		partitions = nil
		for _, topic := range topics {
			partitions = append(partitions, topology.Flatten(map[string][]int32{topic: o.Partitions})...)
		}
	}
	partitions = slices.DeleteFunc(partitions, func(tp topology.TopicPartition) bool {
		return !slices.Contains(topics, tp.Topic) || len(o.Partitions) > 0 && !slices.Contains(o.Partitions, tp.Partition)
	})
	for _, tp := range partitions {
		if t := s.Topic(tp.Topic); t != nil && s.Partition(tp) == nil {
			return nil, client.NoPartitionError(tp.Topic, tp.Partition, len(t.Partitions))
		}
	}
	switch {
	case len(partitions) == 0 && o.Offsets != nil:
		return nil, errors.New("the file has no offset for those partitions")
	case len(partitions) == 0:
		return nil, hint.With(fmt.Errorf("group %s has no commits", o.Group), "name the topics to give it some")
	case len(o.Topics) == 0 && len(topics) > 1 && (o.By != nil || o.To.Kind == consume.AtOffset):
		return nil, hint.With(fmt.Errorf("group %s reads %s, and a number of offsets is seldom meant for all", o.Group, topology.NameTopics(topics)), "name the topics to move")
	}
	return partitions, nil
}

// destination returns where a commit goes, given its partition's offset at the time asked for.
func (p *Plan) destination(m topology.Move, log consume.Span, timed int64) (to int64, err error) {
	o := p.opts
	switch {
	case o.Offsets != nil:
		if to = o.Offsets[m.TopicPartition]; to < 0 {
			return -1, nil
		}
	case o.By != nil && m.From < 0:
		return 0, hint.With(fmt.Errorf("group %s has no commit in %s to move from; its log starts at %d", o.Group, m.TopicPartition, log.Start), "give the offset itself with {offset}, or choose partitions with {partition}")
	case o.By != nil:
		to = m.From + *o.By
	case o.To.Kind == consume.AtStart:
		to = log.Start
	case o.To.Kind == consume.AtEnd:
		to = log.End
	case o.To.Kind == consume.AtTime:
		to = timed
	case o.To.Kind == consume.BeforeEnd:
		to = log.End - o.To.N
	default:
		to = o.To.N
	}
	nearest := min(max(to, log.Start), log.End)
	if to == nearest {
		return to, nil
	}
	outside := fmt.Errorf("%s: offset %d is outside the log, which starts at %d and ends at %d", m.TopicPartition, to, log.Start, log.End)
	switch {
	case o.Clamp || o.To.Kind == consume.BeforeEnd:
		o.Warn(fmt.Errorf("%w; taking %d", outside, nearest))
		return nearest, nil
	case o.Expected != nil: // undoing puts back even that
		o.Warn(outside)
		return to, nil
	}
	return 0, hint.With(outside, "nothing was moved; {clamp} takes the nearest offset")
}

// checkTimeout bounds a question that is not retried.
const checkTimeout = 5 * time.Second

// Apply makes the move, and returns what it has moved. After an error that is what the
// coordinator says has moved, or where it does not answer all that may have.
func (p *Plan) Apply(signals client.Signals) ([]topology.Move, error) {
	commits := make(inspect.Offsets)
	for _, m := range p.Moves {
		if m.From != m.To {
			commits[m.TopicPartition] = m.To
		}
	}
	err := p.admin.Commit(signals.Stop, p.opts.Group, commits)
	if err == nil {
		return p.Moves, nil
	}
	moves := slices.DeleteFunc(slices.Clone(p.Moves), func(m topology.Move) bool { return m.From == m.To })
	// Short of a refusal, the commit may still be on its way.
	now := inspect.GroupCommits{Err: err}
	if fault.Permanent(err) {
		ctx, cancel := p.cluster.WithTimeout(signals.Abort, checkTimeout)
		defer cancel()
		now = p.admin.AllCommits(ctx, []topology.Group{{Name: p.opts.Group}}, false)[p.opts.Group]
	}
	if now.Err != nil {
		return moves, hint.With(fmt.Errorf("%w; any of the partitions printed may have moved", err), "give that output to {from-file} to finish the move, or to {undo} to take it back")
	}
	moves = slices.DeleteFunc(moves, func(m topology.Move) bool { return commitOf(now.Offsets, m.TopicPartition) != m.To })
	if len(moves) == 0 {
		return nil, fmt.Errorf("%w; nothing was moved", err)
	}
	return moves, fmt.Errorf("%w; only the %d of %d partitions printed were moved", err, len(moves), len(commits))
}
