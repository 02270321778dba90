package archive

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/hint"
)

// Selection says which topics of an archive to read.
type Selection struct {
	// Names must be there. Match, where set, replaces them.
	Names []string
	Match func(topic string) bool
	// Generation, unless zero, is the one to read. Otherwise that is the newest, or the one that there was at Until.
	Generation int
	Until      time.Time
	// Range must enclose every read of the Log, which may lack any record outside it.
	Range Range
	// Warn is told of a topic that has other generations than the one that was chosen for it.
	Warn func(error)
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
	l := &Log{Archive: a, open: s.Match != nil, topics: make(map[string]*holding), names: slices.Sorted(slices.Values(names))}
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

// generations returns those of a topic from the shard that knows best: the one that has last met
// a new topic, and of those the one that has met the most truncations.
func (a *Archive) generations(name string) (known []*Topic) {
	for _, m := range a.shards {
		if g := m.generations(name); len(g) > 0 && (known == nil || g[len(g)-1].supersedes(known[len(known)-1])) {
			known = g
		}
	}
	return known
}

func (a *Archive) choose(ctx context.Context, name string, s Selection) (*holding, error) {
	known := a.generations(name)
	last := known[len(known)-1]
	numbers := fmt.Sprintf("%d to %d", known[0].Generation, last.Generation)
	var chosen *Topic
	var err error
	switch i := slices.IndexFunc(known, func(t *Topic) bool { return t.Generation == s.Generation }); {
	case i >= 0:
		chosen = known[i]
	case s.Generation > 0:
		return nil, fmt.Errorf("the archive has no generation %d of %s, only %s", s.Generation, name, strings.TrimPrefix(numbers, fmt.Sprintf("%d to ", last.Generation)))
	case !s.Until.IsZero() && s.Until.Before(known[0].Seen) && known[0].Generation > 1:
		return nil, hint.With(fmt.Errorf("%s began anew after that time, or at about it, and the archive has not kept the earlier generation", name), "{generation} %d reads the oldest that it has", known[0].Generation)
	default:
		if chosen, err = a.thereAt(ctx, known, s.Until); err != nil {
			return nil, err
		} else if len(known) > 1 {
			s.Warn(hint.With(fmt.Errorf("the archive has generations %s of %s, which began anew with each; this is %d", numbers, name, chosen.Generation), "{generation} chooses another"))
		}
	}
	// A truncation begins a generation only in the shards that meet it, so each has numbers of its own.
	shards := make([]*Topic, len(a.shards))
	for shard, m := range a.shards {
		switch same := m.sameAs(chosen); {
		case len(same) == 0:
		case slices.Contains(same, chosen):
			shards[shard] = chosen
		case s.Generation > 0 && s.Until.IsZero():
			shards[shard], err = beside(same, chosen)
		default:
			shards[shard], err = a.thereAt(ctx, same, s.Until)
		}
		if err != nil {
			return nil, err
		}
	}
	h, err := a.hold(ctx, shards, s.Range)
	if harm := cmp.Or(a.lost...); err == nil && harm != nil {
		for number := range h.PartitionCount {
			if !h.logs[number].saved {
				h.damaged[number] = *harm
			}
		}
	}
	return h, err
}

func (t *Topic) supersedes(other *Topic) bool {
	if t.ID == other.ID && t.Restarts != other.Restarts {
		return t.Restarts > other.Restarts
	}
	return t.Seen.After(other.Seen)
}

// sameAs returns the generations that have the ID of t.
func (m *manifest) sameAs(t *Topic) []*Topic {
	return slices.DeleteFunc(m.generations(t.Name), func(other *Topic) bool { return other.ID.Replaces(t.ID) })
}

// thereAt returns, among some generations of one shard, the one that there was at a time. With none, that is the newest.
func (a *Archive) thereAt(ctx context.Context, known []*Topic, at time.Time) (*Topic, error) {
	i := len(known) - 1
	for ; i > 0 && !at.IsZero() && at.Before(known[i].Seen); i-- {
		if !at.After(known[i-1].Finished) {
			continue
		}
		// It was replaced between two runs, and the time lies between them too.
		if unsure, err := a.reaches(ctx, known[i], at); err != nil || unsure {
			return nil, cmp.Or(err, hint.With(fmt.Errorf("%s began anew at about that time, and the archive cannot tell which generation is meant", known[i].Name),
				"choose the earlier with {generation} %d, or the later with {generation} %d; where several shards began anew, give a time up to %s or from %s on",
				known[i-1].Generation, known[i].Generation, known[i-1].Finished.Format(time.RFC3339Nano), known[i].Seen.Format(time.RFC3339Nano)))
		}
	}
	return known[i], nil
}

// reaches reports whether a generation may have had a record before a time.
func (a *Archive) reaches(ctx context.Context, t *Topic, at time.Time) (bool, error) {
	if t.Continues {
		return true, nil
	}
	shards := make([]*Topic, len(a.shards))
	for shard, m := range a.shards {
		for _, other := range m.sameAs(t) {
			if shards[shard] != t {
				shards[shard] = other
			}
		}
	}
	h, err := a.hold(ctx, shards, Range{End: consume.Position{Kind: consume.AtTime, Time: at}})
	return err == nil && (len(h.damaged) > 0 || slices.ContainsFunc(h.logs, func(l partitionLog) bool {
		return slices.ContainsFunc(l.segments, func(s segment) bool { return s.FirstTime < at.UnixMilli() })
	})), err
}

// beside returns, among some generations of one shard, the one that there was for as long as another shard's was saved.
func beside(known []*Topic, chosen *Topic) (*Topic, error) {
	i := len(known) - 1
	for i > 0 && known[i].Seen.After(chosen.Finished) {
		i--
	}
	if i > 0 && !known[i-1].Finished.Before(chosen.Seen) {
		return nil, hint.With(fmt.Errorf("the shards of the backup began %s anew at different times, so generation %d is not one state of it", chosen.Name, chosen.Generation),
			"choose by time with {until}, such as %s or %s", known[i-1].Finished.Format(time.RFC3339Nano), chosen.Finished.Format(time.RFC3339Nano))
	}
	return known[i], nil
}
