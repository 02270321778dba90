package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"ksteady/internal/client/fetch"
	"ksteady/internal/event"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/schema"
	"ksteady/internal/topology"
)

// Check is both ends of a pipe that reads every file of an archive, and decodes every record of
// every generation. What is sound is written in the account, and what is damaged is missing.
type Check struct {
	*Archive
	// Takes says which topics to check, and Shard, unless it is whole, which shard.
	Takes    func(topic string) bool
	Shard    topology.Shard
	MaxBatch int
	// Warn is told of offsets that the backup could not save.
	Warn func([]event.Gap)

	flow        *pipe.Flow
	done, total atomic.Int64
}

// Subject implements pipe.Source.
func (c *Check) Subject() pipe.Subject { return pipe.Subject{Cluster: c.ClusterID()} }

// Progress implements pipe.Source.
func (c *Check) Progress() pipe.Progress {
	return pipe.Progress{Done: c.done.Load(), Total: c.total.Load()}
}

// Place implements pipe.Source.
func (*Check) Place() string { return "" }

// Read implements pipe.Source.
func (c *Check) Read(f *pipe.Flow) error {
	if !c.Shard.Whole() && c.Shard.Count != len(c.shards) {
		return fmt.Errorf("%s has no shard %s: their number is %d", c.Archive, c.Shard, len(c.shards))
	}
	var cursors []*cursor
	for shard, m := range c.shards {
		if !c.Shard.Whole() && shard != c.Shard.Index {
			continue
		}
		if harm := c.lost[shard]; harm != nil {
			f.Account.Miss(harm.gap(), harm)
		} else if !m.shows() {
			f.Account.Miss(event.Gap{File: shardFolder(shard), Cause: event.ShardBehind}, fmt.Errorf("shard %d/%d has finished no backup, or its manifest is lost", shard, len(c.shards)))
		}
		more, err := c.checkIndexes(f.Stop, shard)
		if err == nil {
			err = cmp.Or(c.checkManifest(f.Stop, shard), c.checkExtras(f.Stop, shard))
		}
		if cursors = append(cursors, more...); err != nil {
			return err
		}
	}
	if c.Shard.Whole() && cmp.Or(c.lost...) == nil { // a lost shard has been named
		c.checkCovered()
	}
	unpacker := fetch.NewUnpacker(c.MaxBatch)
	for lanes := range (&Log{Archive: c.Archive}).load(f.Stop, cursors) {
		for _, l := range lanes {
			if l.err == nil {
				l.err = c.checkSegment(unpacker, l)
			}
			if err := c.note(l.err, event.Gap{Topic: l.cursor.tp.Topic, Partition: l.Partition, From: l.From, To: new(l.To)}); err != nil {
				return err
			}
			c.done.Add(l.Size)
		}
	}
	return context.Cause(f.Stop)
}

// checkCovered enters the partitions that no shard has, in the generation that a restore would take.
func (c *Check) checkCovered() {
	for _, name := range slices.DeleteFunc(c.Names(), func(name string) bool { return !c.Takes(name) }) {
		known := c.generations(name)
		saved, count := make(map[int32]bool), int32(0)
		for _, m := range c.shards {
			for _, t := range m.sameAs(known[len(known)-1]) {
				count = max(count, t.PartitionCount)
				for _, p := range t.Partitions {
					saved[p.Partition] = true
				}
			}
		}
		for p := range count {
			if !saved[p] {
				c.flow.Account.Miss(event.Gap{Topic: name, Partition: p, Cause: event.ShardBehind}, fmt.Errorf("no shard has saved %s", known[0].at(p)))
			}
		}
	}
}

// note enters damage as a gap, and returns any other error. What has been pruned meanwhile is no part of the archive.
func (c *Check) note(err error, g event.Gap) error {
	harm, damaged := errors.AsType[damage](err)
	if errors.Is(err, errPruned) {
		return nil
	} else if !damaged {
		return err
	}
	g.File, g.Cause = harm.name, event.Damaged
	c.flow.Account.Miss(g, harm)
	return nil
}

// checkIndexes returns a cursor for each partition of a shard, with the segments of unfinished runs too.
func (c *Check) checkIndexes(ctx context.Context, shard int) (cursors []*cursor, err error) {
	var held []*holding
	for _, t := range c.shards[shard].Topics {
		if c.Takes(t.Name) {
			held = append(held, &holding{Topic: *t})
		}
	}
	err = each(ctx, held, func(ctx context.Context, h *holding) error {
		whole, shards := h.Topic, make([]*Topic, len(c.shards))
		whole.Partitions, whole.Continues, shards[shard] = nil, false, &whole
		for _, p := range h.Partitions {
			whole.Partitions = append(whole.Partitions, new(*p))
			whole.Partitions[len(whole.Partitions)-1].End = max(p.End, p.Next)
		}
		found, err := c.hold(ctx, shards, Range{})
		if err == nil {
			*h = *found
		}
		return c.note(err, event.Gap{})
	})
	var gaps []event.Gap
	for _, h := range held {
		for _, harm := range h.damaged {
			_ = c.note(harm, event.Gap{}) // it is damage
			break
		}
		for _, p := range h.logs {
			cursors = append(cursors, &cursor{tp: h.at(p.Partition), unread: p.segments})
			for _, s := range p.segments {
				c.total.Add(s.Size)
			}
			for _, g := range p.Gaps {
				gaps = append(gaps, g.in(h.at(p.Partition)))
			}
		}
	}
	if len(gaps) > 0 {
		c.Warn(gaps)
	}
	return cursors, err
}

// checkManifest reads a manifest and its copy, which a run that was killed may not have written.
func (c *Check) checkManifest(ctx context.Context, shard int) error {
	return c.note(c.reread(ctx, shard, func(m *manifest) error {
		if m.Number == 0 {
			return nil
		}
		names := manifestNames(shard, m.Number)
		_, err := readManifest(ctx, c.store, names[0], m.Number)
		if _, copyErr := readManifest(ctx, c.store, names[1], m.Number); err == nil && !errors.Is(copyErr, damage{names[1], isMissing}) {
			return copyErr
		}
		return err
	}), event.Gap{})
}

// checkExtras reads the schemas and all commits.
func (c *Check) checkExtras(ctx context.Context, shard int) error {
	var files []file
	err := c.note(c.reread(ctx, shard, func(m *manifest) (err error) {
		if m.Schemas != nil {
			_, err = load[schema.Catalog](ctx, c.store, *m.Schemas)
		}
		return err
	}), event.Gap{})
	if err == nil {
		err = c.note(c.reread(ctx, shard, func(m *manifest) (harm error) {
			files = nil
			for _, x := range m.Groups {
				more, err := load[[]file](ctx, c.store, x.file)
				files, harm = append(files, more...), cmp.Or(harm, err)
			}
			return harm
		}), event.Gap{})
	}
	if err != nil {
		return err
	}
	return each(ctx, files, func(ctx context.Context, f file) error {
		_, err := load[[]commit](ctx, c.store, f)
		return c.note(c.reread(ctx, shard, func(m *manifest) error {
			if len(m.Groups) > 0 && f.SavedAt.Before(m.Groups[0].SavedAt) {
				return errPruned
			}
			return err
		}), event.Gap{})
	})
}

// checkSegment decodes the records, and compares them with what the index says.
func (c *Check) checkSegment(unpacker *fetch.Unpacker, l *lane) error {
	var page fetch.Page
	var records int64
	var refused error
	inTime := true
	items, err := unpacker.Items(l.cursor.tp, l.data, l.From)
	for i := 0; i < len(items) && err == nil && refused == nil; i++ {
		err = items[i].Read(&page, l.To, func() bool {
			for i := range page.Entries {
				millis := page.Entries[i].Timestamp.UnixMilli()
				inTime = inTime && millis <= l.MaxTime && (l.MinTime == nil || millis >= *l.MinTime)
			}
			records, refused = records+int64(len(page.Entries)), c.flow.Write(&page.Batch)
			return refused == nil
		})
	}
	switch {
	case err != nil:
		return fmt.Errorf("cannot read %s: %w", l.Name, err)
	case refused == nil && (records != l.Records || !inTime):
		return damage{l.Name, "has other records than its index says"}
	}
	return refused
}

// Open implements pipe.Sink.
func (c *Check) Open(f *pipe.Flow) (pipe.Terms, error) {
	c.flow = f
	return pipe.Terms{}, nil
}

// Room implements pipe.Sink.
func (*Check) Room() int { return math.MaxInt }

// Write implements pipe.Sink.
func (c *Check) Write(b *record.Batch) error {
	var sound pipe.Outcomes
	for i := range b.Entries {
		sound.Count(&b.Entries[i].Record)
	}
	c.flow.Account.Enter(sound)
	return nil
}

// Commit implements pipe.Sink.
func (*Check) Commit(pipe.Position) error { return nil }

// Close implements pipe.Sink.
func (*Check) Close(cause error) error { return cause }
