package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

// Selection says which topics of an archive to read.
type Selection struct {
	// Names must be there. Match, where set, replaces them.
	Names []string
	Match func(topic string) bool
	// Generation, unless zero, is the one to read. Otherwise that is the newest, or the one that there was at Until.
	Generation int
	Until      time.Time
	// Warn is told of a topic that has other generations than the one that was chosen for it.
	Warn func(error)
}

// holding is one generation of a topic, from all shards.
type holding struct {
	// Topic is as the last run has described it.
	Topic
	// shards has the generation of each, or nil, and logs each partition by its number.
	shards []*Topic
	logs   []partitionLog
	// damaged has the indexes that could not be read, by the partitions that they may have listed.
	damaged map[int32]damage
}

type partitionLog struct {
	// saved is false where no shard has the partition.
	saved bool
	partition
	segments []segment
}

// Require refuses the name of a topic that the archive lacks.
func (a *Archive) Require(names []string) error {
	all := a.Names()
	for _, name := range names {
		if _, found := slices.BinarySearch(all, name); !found {
			fix := "'ksteady topics --archive ARCHIVE' lists its topics"
			if near := hint.Nearest(name, all); len(near) > 0 {
				fix = "did you mean " + strings.Join(near, " or ") + "? " + fix
			}
			return hint.With(fmt.Errorf("the archive has no topic %q", name), "%s", fix)
		}
	}
	return nil
}

// Select reads the indexes of some topics.
func (a *Archive) Select(ctx context.Context, s Selection) (*Log, error) {
	names := s.Names
	if s.Match != nil {
		names = slices.DeleteFunc(a.Names(), func(name string) bool { return !s.Match(name) })
	} else if err := a.Require(names); err != nil {
		return nil, err
	}
	l := &Log{Archive: a, topics: make(map[string]*holding), names: slices.Sorted(slices.Values(names))}
	for _, name := range names {
		l.topics[name] = new(holding)
	}
	return l, each(ctx, names, func(ctx context.Context, name string) error {
		h, err := a.choose(ctx, name, s)
		if err == nil {
			*l.topics[name] = *h
		}
		return err
	})
}

// generations returns those of a topic that readers see, oldest first.
func (m *manifest) generations(name string) (found []*Topic) {
	i, _ := slices.BinarySearchFunc(m.Topics, &Topic{Name: name}, (*Topic).compare)
	for ; i < len(m.Topics) && m.Topics[i].Name == name; i++ {
		if !m.Topics[i].Finished.IsZero() {
			found = append(found, m.Topics[i])
		}
	}
	return found
}

func (a *Archive) choose(ctx context.Context, name string, s Selection) (*holding, error) {
	// The shard that has last met a new one knows best.
	var known []*Topic
	for _, m := range a.shards {
		if g := m.generations(name); len(g) > 0 && (known == nil || g[len(g)-1].Seen.After(known[len(known)-1].Seen)) {
			known = g
		}
	}
	i := len(known) - 1
	numbers := fmt.Sprintf("%d to %d", known[0].Generation, known[i].Generation)
	if s.Generation > 0 {
		if i = slices.IndexFunc(known, func(t *Topic) bool { return t.Generation == s.Generation }); i < 0 {
			return nil, fmt.Errorf("the archive has no generation %d of %s, only %s", s.Generation, name, strings.TrimPrefix(numbers, fmt.Sprintf("%d to ", known[len(known)-1].Generation)))
		}
		return a.gather(ctx, known[i])
	}
	for ; i > 0 && !s.Until.IsZero() && s.Until.Before(known[i].Seen); i-- {
		if !s.Until.After(known[i-1].Finished) {
			continue
		}
		// It was replaced between two runs, and the time lies between them too.
		if h, err := a.gather(ctx, known[i]); err != nil || h.reaches(s.Until) {
			return nil, cmp.Or(err, hint.With(fmt.Errorf("%s began anew at about that time, and the archive cannot tell which generation is meant", name),
				"choose the earlier with {generation} %d, or the later with {generation} %d", known[i-1].Generation, known[i].Generation))
		}
	}
	if len(known) > 1 {
		s.Warn(hint.With(fmt.Errorf("the archive has generations %s of %s, which began anew with each; this is %d", numbers, name, known[i].Generation), "{generation} chooses another"))
	}
	return a.gather(ctx, known[i])
}

// reaches reports whether it is known to have a record from before a time, or cannot be read whole.
func (h *holding) reaches(t time.Time) bool {
	return len(h.damaged) > 0 || slices.ContainsFunc(h.logs, func(l partitionLog) bool {
		return slices.ContainsFunc(l.segments, func(s segment) bool { return s.FirstTime < t.UnixMilli() })
	})
}

// gather joins a generation with that of each other shard which has the same ID.
func (a *Archive) gather(ctx context.Context, chosen *Topic) (*holding, error) {
	shards := make([]*Topic, len(a.shards))
	for shard, m := range a.shards {
		for _, t := range m.generations(chosen.Name) {
			if !t.ID.Replaces(chosen.ID) && shards[shard] != chosen {
				shards[shard] = t
			}
		}
	}
	return a.hold(ctx, shards)
}

func (a *Archive) hold(ctx context.Context, shards []*Topic) (*holding, error) {
	h, partitions, restarts := &holding{shards: shards, damaged: make(map[int32]damage)}, int32(0), 0
	for _, t := range shards {
		if t == nil {
			continue
		}
		if partitions, restarts = max(partitions, t.PartitionCount), restarts+t.Restarts; !t.Finished.Before(h.Finished) {
			h.Topic = *t
		}
	}
	// A position in one generation must not pass for one in another.
	if h.PartitionCount, h.logs = partitions, make([]partitionLog, partitions); restarts > 0 || h.ID == (topology.TopicID{}) {
		h.ID[0], h.ID[1] = ^h.ID[0], h.ID[1]^byte(restarts)
	}
	for shard, t := range shards {
		if t == nil {
			continue
		}
		err := a.reread(ctx, shard, func(m *manifest) error {
			i, kept := slices.BinarySearchFunc(m.Topics, t, (*Topic).compare)
			if !kept {
				return fmt.Errorf("a backup has just dropped generation %d of %s", t.Generation, t.Name)
			}
			return h.index(ctx, a, t, m.Topics[i])
		})
		if _, damaged := errors.AsType[damage](err); err != nil && !damaged {
			return nil, err
		}
	}
	return h, nil
}

// index enters the partitions of t, with the segments that it has in the same or a newer manifest.
func (h *holding) index(ctx context.Context, a *Archive, t, newer *Topic) (harm error) {
	for _, p := range t.Partitions {
		h.logs[p.Partition] = partitionLog{saved: true, partition: *p}
		if i, known := newer.find(p.Partition); known {
			h.logs[p.Partition].Start = min(newer.Partitions[i].Start, p.End)
		}
		delete(h.damaged, p.Partition)
	}
	for _, x := range newer.Indexes {
		segments, err := load[[]segment](ctx, a.store, x.file)
		if d, damaged := errors.AsType[damage](err); damaged {
			for _, p := range t.Partitions {
				h.damaged[p.Partition] = d
			}
			harm = err
		} else if err != nil {
			return err
		}
		for _, s := range segments {
			if _, known := t.find(s.Partition); known && s.From < h.logs[s.Partition].End {
				h.logs[s.Partition].segments = append(h.logs[s.Partition].segments, s)
			}
		}
	}
	return harm
}
