package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"ksteady/internal/client"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/topology"
)

// savedDefaults are the settings that a restore needs, even where a topic takes them from its brokers.
var savedDefaults = []string{
	"cleanup.policy", "retention.ms", "retention.bytes", "delete.retention.ms", "max.message.bytes", "min.insync.replicas",
	"unclean.leader.election.enable", "message.timestamp.type", "message.timestamp.after.max.ms", "message.timestamp.difference.max.ms",
}

// findings are what a round learns of the cluster before it reads.
type findings struct {
	*metadata.Snapshot
	configs            map[string]inspect.Configs
	start, stable, end inspect.Offsets
}

// survey asks for the groups before the ends, so that no commit is past the records. However
// many topics there are, it sends each broker the same few requests.
func (w *Writer) survey(ctx context.Context) (f findings, err error) {
	if w.admin == nil {
		w.admin, err = inspect.NewAdmin(w.Cluster)
	} else {
		_, err = inspect.Ask(ctx, w.Cluster, "list the topics", w.Cluster.Refresher().Next)
	}
	if err = cmp.Or(err, w.Cluster.RequireTopics(ctx, w.Names)); err != nil {
		return f, err
	}
	if w.commits, err = w.admin.EveryCommit(ctx, w.MayLackGroups); errors.Is(err, kerr.GroupAuthorizationFailed) {
		return f, hint.With(err, "%s; {waive} groups saves only those that you may describe", hint.Of(err))
	} else if err != nil {
		return f, err
	}
	var names []string
	f.Snapshot = w.Cluster.Snapshot()
	for _, t := range f.Topics {
		names = append(names, t.Name)
	}
	for name := range f.Absent { // one that is listed with an error must not pass for deleted
		_, err := w.Cluster.RequireTopic(ctx, name)
		if _, missing := errors.AsType[*client.MissingTopicError](err); !missing {
			return w.surveyAgain(ctx, err)
		}
	}
	if f.configs, err = inspect.ConfigsOfTopics(ctx, w.Cluster, names); err != nil {
		return f, err
	}
	partitions := slices.DeleteFunc(f.PartitionsOf(names), func(tp topology.TopicPartition) bool { return !w.Shard.Takes(tp) })
	offsets, err := inspect.Ask(ctx, w.Cluster, "list offsets", func(ctx context.Context) ([]inspect.Answer, error) {
		s := w.Cluster.Snapshot()
		if len(f.configs) < len(names) || slices.ContainsFunc(f.Topics, func(t *topology.Topic) bool { return s.Topic(t.Name) == nil || s.Topic(t.Name).ID != t.ID }) {
			return nil, nil
		}
		return inspect.AskLeaders(ctx, w.Cluster, s, partitions, inspect.Question{At: inspect.Earliest}, inspect.Question{At: inspect.Latest, Committed: true}, inspect.Question{At: inspect.Latest})
	})
	if err != nil || offsets == nil {
		return w.surveyAgain(ctx, err)
	}
	f.start, f.stable, f.end = offsets[0].Offsets, offsets[1].Offsets, offsets[2].Offsets
	return f, nil
}

// surveyAgain is for a topic that has come or gone meanwhile.
func (w *Writer) surveyAgain(ctx context.Context, err error) (findings, error) {
	if err != nil {
		return findings{}, err
	}
	return w.survey(ctx)
}

// plan brings the draft into line with the cluster, and returns where to read the partitions that have news.
func (w *Writer) plan(f findings) pipe.Position {
	d, from := w.draft, make(pipe.Position)
	latest := make(map[string]*Topic)
	for _, t := range d.Topics {
		latest[t.Name] = t
	}
	for name, t := range latest {
		if f.Topic(name) == nil && w.Takes(name) && !t.Gone {
			w.end(t, event.Deleted)
			w.Warn(fmt.Errorf("the cluster no longer lists %s; the archive keeps it", name))
		}
	}
	for _, live := range f.Topics {
		t := w.generation(latest[live.Name], live)
		w.topics[t.Name] = t
		w.describe(t, live, f.configs[t.Name])
		at := &pipe.TopicPosition{ID: t.ID, Current: t.current()}
		for number := range t.PartitionCount {
			if tp := t.at(number); w.Shard.Takes(tp) && int(number) < len(live.Partitions) {
				if p := w.partition(t, tp, f); p.Next != f.end[tp] && (p.Next != f.stable[tp] || !w.Follow) {
					w.reading[tp], from[t.Name] = p, pipe.Entry{Topic: at}
					at.Partitions = append(at.Partitions, pipe.PartitionPosition{Partition: number, Start: p.Start, Offset: p.Next, Epoch: p.Epoch})
				}
			}
		}
	}
	slices.SortFunc(d.Topics, (*Topic).compare)
	w.watchHolds(f)
	return from
}

// hold is an open transaction that has kept rounds from the end of a partition.
type hold struct {
	offset int64
	since  time.Time
	told   bool
}

// watchHolds tells once of each that has lasted as long as a run which does not follow would wait.
func (w *Writer) watchHolds(f findings) {
	patience, holds := cmp.Or(w.Cluster.Config().RetryTimeout, time.Minute), make(map[topology.TopicPartition]hold)
	for tp, stable := range f.stable {
		if stable >= f.end[tp] {
			continue
		}
		h, known := w.holds[tp]
		if !known || h.offset != stable {
			h = hold{offset: stable, since: time.Now()}
		}
		if !h.told && time.Since(h.since) > patience {
			h.told = true
			w.Warn(hint.With(fmt.Errorf("%s is saved only up to offset %d, where a transaction has been open for over %s", tp, stable, patience), "'ksteady topics %s' names it", tp.Topic))
		}
		holds[tp] = h
	}
	w.holds = holds
}

// generation returns the one that a topic is saved in, given the last of its name, if there is one.
func (w *Writer) generation(last *Topic, live *topology.Topic) *Topic {
	next := &Topic{Name: live.Name, Generation: 1, ID: live.ID, Seen: w.began}
	if last != nil {
		why := "was deleted and created again"
		switch {
		case live.ID.Replaces(last.ID), last.ID == topology.TopicID{} && (last.Gone || len(live.Partitions) < int(last.PartitionCount)):
		case last.Diverged:
			why, next.Continues = "has lost records that were saved, and reuses their offsets", true
		default:
			return last
		}
		w.end(last, event.Recreated)
		if next.Generation = last.Generation + 1; !live.ID.Replaces(last.ID) {
			next.Restarts = last.Restarts + 1
		}
		w.Warn(hint.With(fmt.Errorf("%s %s: it is saved as generation %d", last.Name, why, next.Generation), "the archive keeps the earlier records; 'ksteady restore --generation %d' reads them, and consume takes the same flag", last.Generation))
	}
	w.draft.Topics = append(w.draft.Topics, next)
	return next
}

// end closes a generation. What an unfinished run has saved of it is now the only copy.
func (w *Writer) end(t *Topic, cause event.Cause) {
	if t.Gone {
		return
	}
	after := t.Finished
	t.Gone, w.dirty = true, true
	t.show(cmp.Or(t.Finished, t.Seen))
	for _, p := range t.Partitions {
		if lost := (gap{p.Next, p.Goal, cause, after, w.began}); p.Next < p.Goal && !t.Diverged {
			p.Gaps, p.End = append(p.Gaps, lost), p.Goal
			w.flow.Account.Miss(lost.in(t.at(p.Partition)), nil)
		}
	}
}

func (w *Writer) describe(t *Topic, live *topology.Topic, configs inspect.Configs) {
	was := *t
	t.Gone, t.ID, t.PartitionCount, t.Replicas = false, cmp.Or(live.ID, t.ID), max(t.PartitionCount, int32(len(live.Partitions))), math.MaxInt16
	for _, p := range live.Partitions { // one that is being reassigned lists more
		t.Replicas = min(t.Replicas, int16(len(p.Replicas)))
	}
	t.Configs, t.Defaults = make(map[string]string), make(map[string]string)
	for name, value := range configs.Values {
		if slices.Contains(configs.Own, name) {
			t.Configs[name] = value
		} else if slices.Contains(savedDefaults, name) {
			t.Defaults[name] = value
		}
	}
	t.Compacted = t.Compacted || strings.Contains(t.Setting("cleanup.policy"), "compact")
	w.dirty = w.dirty || was.Gone || was.PartitionCount != t.PartitionCount || was.Replicas != t.Replicas || !maps.Equal(was.Configs, t.Configs) || !maps.Equal(was.Defaults, t.Defaults)
}

// Setting returns one that the topic had, or "".
func (t *Topic) Setting(name string) string { return cmp.Or(t.Configs[name], t.Defaults[name]) }

// current returns when the topic was last read to its end, or else the present where no tombstone
// can have been removed since. The source then has nothing to ask about it.
func (t *Topic) current() time.Time {
	since := cmp.Or(t.Finished, t.Seen)
	kept, _ := strconv.ParseInt(t.Setting("delete.retention.ms"), 10, 64)
	if !t.Compacted || time.Since(since).Milliseconds() < kept {
		return time.Now()
	}
	return since
}

// firstOwed returns where a generation begins in a partition whose log now starts at an offset.
// What has been written and removed since an earlier run is thus found missing.
func (w *Writer) firstOwed(t *Topic, number int32, start int64) int64 {
	if t.Generation == 1 && t.Finished.IsZero() {
		return start
	}
	for _, earlier := range w.draft.Topics {
		if t.Continues && earlier.Name == t.Name && earlier.Generation == t.Generation-1 {
			if i, known := earlier.find(number); known {
				return min(start, earlier.Partitions[i].End)
			}
		}
	}
	return 0
}

// partition returns the entry of one, ready for this round.
func (w *Writer) partition(t *Topic, tp topology.TopicPartition, f findings) *partition {
	i, known := t.find(tp.Partition)
	if !known {
		start := w.firstOwed(t, tp.Partition, f.start[tp])
		t.Partitions = slices.Insert(t.Partitions, i, &partition{Partition: tp.Partition, Start: start, End: start, Next: start, Epoch: -1})
	}
	p := t.Partitions[i]
	// A topic that is back was only left out of a listing.
	p.Goal, p.End = min(f.stable[tp], f.end[tp]), min(p.End, p.Next)
	p.Gaps = slices.DeleteFunc(p.Gaps, func(g gap) bool { return g.Cause == event.Deleted })
	for _, g := range p.Gaps {
		if g.To > p.End && w.rounds == 0 { // the run that met it has not lived to say so
			w.flow.Account.Miss(g.in(tp), nil)
		}
	}
	return p
}
