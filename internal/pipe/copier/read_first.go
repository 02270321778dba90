package copier

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/record"
)

// readFirst has a copy that places records by key begin with what a group has read, in each topic that has
// only one group. Every partition of the target then has a place with all that before it, and nothing else.
func (c *Copier) readFirst(ctx context.Context) error {
	if !c.Repartition || c.steps.Transforms {
		return nil
	}
	groups, _, err := c.groups.survey(ctx)
	if err != nil {
		return err
	}
	readers := make(map[string][]inspect.Commits)
	for _, group := range groups {
		for name, commits := range byTopic(group.Commits) {
			readers[name] = append(readers[name], commits)
		}
	}
	c.source.First, c.source.AfterFirst = make(inspect.Offsets), c.Sink.Pin
	for name, all := range readers {
		if len(all) > 1 || !c.Consumer.Shard.Takes(slices.Collect(maps.Keys(all[0]))[0]) {
			continue
		}
		reorders, err := c.reordersKey(ctx, name, all[0])
		if err != nil {
			return err
		}
		for tp, commit := range all[0] {
			if !reorders {
				c.source.First[tp] = commit.Offset
			}
		}
	}
	return nil
}

// reordersKey reports whether a group has read a record and not an older one of its key, which is then in another
// partition. To copy first what it has read would leave that key with its older value.
func (c *Copier) reordersKey(ctx context.Context, topic string, commits inspect.Commits) (reorders bool, err error) {
	const unreadSide, readSide = 0, 1
	log := c.groups.Source
	held, err := log.Held(ctx, []string{topic})
	if err != nil || len(held) == 1 {
		return false, err
	}
	spans, oldest := [2]consume.Spans{make(consume.Spans), make(consume.Spans)}, int64(math.MaxInt64)
	for tp, span := range held {
		at := min(max(commits[tp].Offset, span.Start), span.End)
		spans[readSide][tp], spans[unreadSide][tp] = consume.Span{Start: span.Start, End: at}, consume.Span{Start: at, End: span.End}
	}
	s, err := newSpill(offsetsIn(held))
	defer s.close()
	add := func(side uint32) error {
		return eachRecord(ctx, log, spans[side], func(r *record.Record) {
			if millis := r.Timestamp.UnixMilli(); r.Key != nil && (side == unreadSide || millis > oldest) {
				oldest = min(oldest, millis)
				s.add(keyed{key: hashOf(r.Key), millis: millis, partition: r.Partition, side: side})
			}
		})
	}
	if err == nil {
		err = add(unreadSide)
	}
	if err != nil || oldest == math.MaxInt64 {
		return false, err
	}
	later, err := consume.FirstAt(ctx, c.Source, slices.Collect(maps.Keys(held)), time.UnixMilli(oldest))
	if err != nil {
		return false, c.Source.Config().Blame(err)
	}
	for tp, span := range spans[readSide] {
		spans[readSide][tp] = consume.Span{Start: max(span.Start, later[tp]), End: span.End}
	}
	if err := add(readSide); err != nil {
		return false, err
	}
	unread := make(map[uint64]keyed) // of each key the oldest time, and its partition where it has only one
	err = s.each(func(k keyed) {
		first, seen := unread[k.key]
		switch {
		case k.side == readSide:
			reorders = reorders || seen && k.partition != first.partition && k.millis > first.millis
			return
		case seen && k.partition != first.partition:
			k.partition = record.AnyPartition
		}
		if seen {
			k.millis = min(k.millis, first.millis)
		}
		unread[k.key] = k
	}, func() { clear(unread) })
	return reorders, err
}

func offsetsIn(spans consume.Spans) (n int64) {
	for _, span := range spans {
		n += span.End - span.Start
	}
	return n
}
