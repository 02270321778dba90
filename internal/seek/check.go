package seek

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/fetch"
	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

// Waiver names something that a file is refused for, unless the user accepts it.
type Waiver string

// The words are part of the command line.
const (
	// MovedOn undoes a move although the commits have changed since.
	MovedOn Waiver = "moved-on"
	// Recreated takes offsets that are of another topic of the same name.
	Recreated Waiver = "recreated"
	// NoCommit removes a commit where saved offsets have none.
	NoCommit Waiver = "no-commit"
)

func (p *Plan) waived(w Waiver) bool { return slices.Contains(p.opts.Waived, w) }

// mayCreate is true of an undoing too, whose file shows that the group had those commits.
func (p *Plan) mayCreate() bool { return p.opts.Create || p.opts.File != nil && p.opts.File.undo }

// checkTopicsRead refuses to give the group its first commit in a topic.
func (p *Plan) checkTopicsRead() error {
	read := topicsOf(p.before)
	var unread []string
	for _, m := range p.Moves {
		if m.To >= 0 && !slices.Contains(read, m.Topic) {
			unread = append(unread, m.Topic)
		}
	}
	if len(unread) == 0 || p.mayCreate() {
		return nil
	}
	fix := "{create} gives it commits there"
	if len(read) > 0 {
		fix = "it reads " + topology.NameTopics(read) + "; " + fix
	}
	return hint.With(fmt.Errorf("group %s has never committed in %s", p.opts.Group, topology.NameTopics(slices.Compact(unread))), "%s", fix)
}

// checkRecordsPassed refuses a move by some offsets that hold only markers or gaps, after
// which the group would read just what it would have read before.
func (p *Plan) checkRecordsPassed(ctx context.Context, logs map[topology.TopicPartition]consume.Span) error {
	if p.opts.By == nil {
		return nil
	}
	rests := make(map[topology.Move]fetch.Span)
	for _, m := range p.Moves {
		log := logs[m.TopicPartition]
		if from := min(max(m.From, log.Start), log.End); from != m.To {
			rests[m] = fetch.Span{TopicPartition: m.TopicPartition, Start: min(from, m.To), End: log.End}
		}
	}
	firsts, err := inspect.Ask(ctx, p.cluster, "look at the records to pass", func(ctx context.Context) (map[fetch.Span]fetch.First, error) {
		return fetch.Peek(ctx, p.cluster, p.cluster.Snapshot(), slices.Collect(maps.Values(rests)))
	})
	if err != nil {
		return err
	}
	for _, m := range p.Moves {
		rest, moves := rests[m]
		first, told := firsts[rest]
		if !moves || told && first.Offset < min(max(m.From, m.To), rest.End) {
			continue
		}
		fix := "go further, or give the offset itself with {offset}"
		if !told {
			return hint.With(fmt.Errorf("%s: no record was found in the move from %d to %d", m.TopicPartition, m.From, m.To), "give the offset itself with {offset}")
		} else if m.From < m.To && first.Offset < rest.End {
			fix = fmt.Sprintf("the next record is at %d, and {offset} %d passes it", first.Offset, first.Offset+1)
		}
		return hint.With(fmt.Errorf("%s: the move from %d to %d passes no record, only transaction markers or gaps", m.TopicPartition, m.From, m.To), "%s", fix)
	}
	return nil
}

// partitionsOfFile returns those of the file that were chosen, in order.
func (p *Plan) partitionsOfFile(ctx context.Context) ([]topology.TopicPartition, error) {
	o := p.opts
	partitions := slices.DeleteFunc(slices.SortedFunc(maps.Keys(o.File.rows), topology.TopicPartition.Compare), func(tp topology.TopicPartition) bool {
		return len(o.Topics) > 0 && !slices.Contains(o.Topics, tp.Topic) || len(o.Partitions) > 0 && !slices.Contains(o.Partitions, tp.Partition)
	})
	byTopic := topology.ByTopic(partitions)
	for _, number := range o.Partitions {
		if !slices.ContainsFunc(partitions, func(tp topology.TopicPartition) bool { return tp.Partition == number }) {
			return nil, fmt.Errorf("the file has no offset for partition %d of the topics to move", number)
		}
	}
	for _, topic := range o.Topics {
		if byTopic[topic] == nil && (!o.Matched || len(partitions) == 0) {
			return nil, fmt.Errorf("the file has no offset for topic %s", topic)
		}
	}
	for topic := range byTopic { // so that one refresh brings them all
		p.cluster.Refresher().Track(topic)
	}
	for i, tp := range partitions {
		var err error
		if i == 0 || partitions[i-1].Topic != tp.Topic {
			err = p.cluster.RequireTopics(ctx, []string{tp.Topic})
		}
		if err == nil {
			err = requirePartition(p.cluster.Snapshot(), tp)
		}
		if err != nil {
			return nil, o.File.rows[tp].blame(err)
		}
	}
	return partitions, nil
}

// checkFile refuses rows that do not fit the cluster as it is now.
func (p *Plan) checkFile(ctx context.Context, partitions []topology.TopicPartition) error {
	f := p.opts.File
	if f == nil {
		return nil
	}
	for _, tp := range partitions {
		var err error
		switch r, now := f.rows[tp], p.commitOf(tp); {
		case p.topicID(tp.Topic).Replaces(r.topicID) && !p.waived(Recreated):
			err = hint.With(fmt.Errorf("topic %s has been deleted and created again, or is of another cluster: its ID is %s, and not %s", tp.Topic, p.topicID(tp.Topic), r.topicID),
				"{waive} %s accepts that the offsets may be of other records", Recreated)
		case now == r.to:
		case f.undo && now != *r.from && !p.waived(MovedOn):
			err = hint.With(fmt.Errorf("group %s has moved on: the move left %s in %s, and now it has %s", p.opts.Group, nameCommit(*r.from), tp, nameCommit(now)),
				"{waive} %s accepts that records are read again or skipped", MovedOn)
		case r.to < 0 && r.from == nil && !p.waived(NoCommit):
			err = hint.With(fmt.Errorf("it has no commit for %s, where group %s now has %s", tp, p.opts.Group, nameCommit(now)),
				"write an offset there, or take the line out to keep the commit; {waive} %s removes the commit", NoCommit)
		}
		if err != nil {
			return f.rows[tp].blame(err)
		}
	}
	return p.checkOtherGroups(ctx)
}

func nameCommit(offset int64) string {
	if offset < 0 {
		return "no commit"
	}
	return fmt.Sprintf("offset %d", offset)
}

// checkOtherGroups says which rows are left to other groups. It refuses one that may be
// ours under a misspelt name: no such group exists, and the row would fill a gap in ours.
func (p *Plan) checkOtherGroups(ctx context.Context) error {
	f, ours := p.opts.File, p.opts.Group
	if len(f.others) == 0 {
		return nil
	}
	existing, err := inspect.Ask(ctx, p.cluster, "list the groups", p.admin.GroupNames)
	if err != nil {
		return err
	}
	topics, groups := topology.ByTopic(slices.Collect(maps.Keys(f.rows))), make(map[string]bool)
	for _, r := range f.others {
		groups[r.group] = true
		if _, covered := f.rows[r.TopicPartition]; covered || slices.Contains(existing, r.group) {
			continue
		}
		if topics[r.Topic] != nil || len(hint.Nearest(r.group, []string{ours})) > 0 {
			return r.blame(hint.With(fmt.Errorf("there is no group %q, and %s has no row for %s", r.group, ours, r.TopicPartition), "correct the name, or take the line out"))
		}
	}
	const most = 5
	names := slices.Sorted(maps.Keys(groups))
	if len(names) > most {
		names = append(names[:most], "and others")
	}
	p.opts.Warn(fmt.Errorf("the file's rows of other groups are not applied: %s", strings.Join(names, ", ")))
	return nil
}
