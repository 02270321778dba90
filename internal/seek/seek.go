// Package seek moves the commits of a group that has no members. It checks the whole
// move before it makes any of it.
package seek

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// Options says where to move a group. One of To, By and File is set.
type Options struct {
	Group string
	// Topics are by default those that the group has commits for, or those of File.
	Topics []string
	// Matched is true where Topics were found by a pattern, so that File need not have each.
	Matched    bool
	Partitions []int32

	To   consume.Position
	By   *int64
	File *File

	// Clamp moves an offset that is outside the log to its nearest end, instead of failing.
	Clamp bool
	// Create allows a group that does not exist, and a topic in which it has no commit.
	Create bool
	// DryRun allows a group that has members, since the plan will not be applied.
	DryRun bool
	Waived []Waiver
	Warn   func(error)
}

// Plan is a move that has been checked.
type Plan struct {
	Moves []topology.Move

	cluster *client.Cluster
	admin   *inspect.Admin
	opts    Options
	// before has the group's commits, whose metadata a move keeps.
	before inspect.Commits
}

// NewPlan works out and checks a move, and changes nothing.
func NewPlan(ctx context.Context, cluster *client.Cluster, admin *inspect.Admin, opts Options) (*Plan, error) {
	p := &Plan{cluster: cluster, admin: admin, opts: opts}
	if err := p.readGroup(ctx); err != nil {
		return nil, err
	}
	partitions, err := p.partitions(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.checkFile(ctx, partitions); err != nil {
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
	logs := make(map[topology.TopicPartition]consume.Span)
	for _, tp := range partitions {
		move := topology.Move{TopicPartition: tp, From: p.commitOf(tp), TopicID: p.topicID(tp.Topic)}
		log := consume.Span{Start: answers[0].Offsets[tp], End: answers[1].Offsets[tp]}
		if move.To, err = p.destination(move, log, timed[tp]); err != nil {
			return nil, err
		}
		p.Moves, logs[tp] = append(p.Moves, move), log
	}
	if err := p.checkTopicsRead(); err != nil {
		return nil, err
	}
	if err := p.checkRecordsPassed(ctx, logs); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Plan) commitOf(tp topology.TopicPartition) int64 {
	if commit, has := p.before[tp]; has {
		return commit.Offset
	}
	return -1
}

func (p *Plan) topicID(name string) (id topology.TopicID) {
	if t := p.cluster.Snapshot().Topic(name); t != nil {
		id = t.ID
	}
	return id
}

func topicsOf(commits inspect.Commits) []string {
	return slices.Sorted(maps.Keys(topology.ByTopic(slices.Collect(maps.Keys(commits)))))
}

// readGroup reads the group's commits, and fails where they may not be moved.
func (p *Plan) readGroup(ctx context.Context) error {
	o := p.opts
	group, err := p.admin.Group(ctx, o.Group)
	switch members := inspect.RequireNoMembers(group); {
	case err != nil:
		return err
	case group.Type == topology.ShareGroup:
		return hint.With(fmt.Errorf("%s is a share group, which has no commits", o.Group), "kafka-share-groups --reset-offsets moves its start")
	case members != nil && !o.DryRun:
		return members
	case members != nil:
		o.Warn(fmt.Errorf("group %s has members, which must stop before the move is made", o.Group))
	}
	if p.before, err = p.admin.CommitsWithMetadata(ctx, o.Group); err != nil || group.Exists() || len(p.before) > 0 {
		return err
	}
	creatable := o.By == nil && (len(o.Topics) > 0 || o.File != nil)
	if creatable && p.mayCreate() {
		return nil
	}
	if err = p.admin.NoSuchGroup(ctx, o.Group); creatable {
		return hint.With(err, "%s; {create} creates this one", hint.Of(err))
	}
	return err
}

// partitions returns those to move, in order.
func (p *Plan) partitions(ctx context.Context) ([]topology.TopicPartition, error) {
	o, topics := p.opts, p.opts.Topics
	if o.File != nil {
		return p.partitionsOfFile(ctx)
	}
	if len(topics) == 0 {
		topics = topicsOf(p.before)
	}
	for _, topic := range topics { // so that one refresh brings them all
		p.cluster.Refresher().Track(topic)
	}
	if err := p.cluster.RequireTopics(ctx, topics); err != nil {
		return nil, err
	}
	s := p.cluster.Snapshot()
	partitions := s.PartitionsOf(topics)
	if len(o.Partitions) > 0 {
		partitions = nil
		for _, topic := range topics {
			partitions = append(partitions, topology.Flatten(map[string][]int32{topic: o.Partitions})...)
		}
	}
	for _, tp := range partitions {
		if err := requirePartition(s, tp); err != nil {
			return nil, err
		}
	}
	switch {
	case len(partitions) == 0:
		return nil, hint.With(fmt.Errorf("group %s has no commits", o.Group), "to give it some, name the topics and add {create}")
	case len(o.Topics) == 0 && len(topics) > 1 && (o.By != nil || o.To.Kind == consume.AtOffset):
		return nil, hint.With(fmt.Errorf("group %s reads %s, and a number of offsets is seldom meant for all", o.Group, topology.NameTopics(topics)), "name the topics to move")
	}
	return partitions, nil
}

func requirePartition(s *metadata.Snapshot, tp topology.TopicPartition) error {
	if t := s.Topic(tp.Topic); t != nil && s.Partition(tp) == nil {
		return client.NoPartitionError(tp.Topic, tp.Partition, len(t.Partitions))
	}
	return nil
}

// destination returns where a commit goes, given its partition's offset at the time asked for.
func (p *Plan) destination(m topology.Move, log consume.Span, timed int64) (to int64, err error) {
	o := p.opts
	switch {
	case o.File != nil:
		if to = o.File.rows[m.TopicPartition].to; to < 0 {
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
	if o.File != nil {
		outside = o.File.rows[m.TopicPartition].blame(outside)
	}
	if o.Clamp || o.To.Kind == consume.BeforeEnd {
		o.Warn(fmt.Errorf("%w; taking %d", outside, nearest))
		return nearest, nil
	}
	return 0, hint.With(outside, "nothing was moved; {clamp} takes the nearest offset")
}

// checkTimeout bounds a question that is not retried.
const checkTimeout = 5 * time.Second

// Apply makes the move, and returns what it has moved. After an error that is what the
// coordinator says has moved, or where it does not answer all that may have.
func (p *Plan) Apply(signals client.Signals) ([]topology.Move, error) {
	commits := make(inspect.Commits)
	for _, m := range p.Moves {
		if m.From != m.To {
			commits[m.TopicPartition] = inspect.Commit{Offset: m.To, Metadata: p.before[m.TopicPartition].Metadata}
		}
	}
	err := p.admin.SetCommits(signals.Stop, p.opts.Group, commits)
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
	moves = slices.DeleteFunc(moves, func(m topology.Move) bool {
		offset, has := now.Offsets[m.TopicPartition]
		return has && offset != m.To || !has && m.To >= 0
	})
	if len(moves) == 0 {
		return nil, fmt.Errorf("%w; nothing was moved", err)
	}
	return moves, fmt.Errorf("%w; only the %d of %d partitions printed were moved", err, len(moves), len(commits))
}
