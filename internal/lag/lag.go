// Package lag works out how far groups are behind, in offsets and in time.
package lag

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/fetch"
	"ksteady/internal/client/inspect"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// Reader takes samples of groups, one at a time. The round trips of one do not
// depend on how many groups and partitions there are.
type Reader struct {
	*inspect.Admin
	cluster *client.Cluster
	opts    Options

	mu sync.Mutex // an abandoned sample can still be under way
	// firsts has the next records that the last sample needed.
	firsts    map[fetch.Span]next
	retention retention
}

// Options say what a Reader's samples are of.
type Options struct {
	// Topics, unless it is empty, leaves out the lags in all others.
	Topics []string
	// NeedExpiry makes a sample whole only once it says when retention can take what is unread.
	NeedExpiry bool
}

// NewReader returns a Reader that has taken no sample yet.
func NewReader(cluster *client.Cluster, admin *inspect.Admin, opts Options) *Reader {
	return &Reader{Admin: admin, cluster: cluster, opts: opts}
}

// Sample is some groups at one time.
type Sample struct {
	At time.Time
	// Groups has those asked for, in order. One that could not be read has an Err.
	Groups []topology.Group
	// Unlisted is why some ends are not known, and Unaged why some ages are not.
	Unlisted, Unaged error
	// NoExpiry is why the retention of some topics is not known, with Options.NeedExpiry.
	NoExpiry error
}

// Trouble returns a reason why the sample is not whole that waiting may cure, or nil.
func (s Sample) Trouble() error {
	errs := []error{s.Unlisted, s.Unaged, s.NoExpiry}
	for _, g := range s.Groups {
		if g.Err != nil {
			errs = append(errs, fmt.Errorf("group %s: %w", g.Name, g.Err))
		}
	}
	for _, err := range errs {
		if err != nil && !fault.Permanent(err) {
			return err
		}
	}
	return nil
}

// Read asks once. It gives each of its steps at most patience, so that a broker which
// does not answer leaves time to ask the others.
func (r *Reader) Read(ctx context.Context, names []string, patience time.Duration) Sample {
	r.mu.Lock()
	defer r.mu.Unlock()
	step := func(do func(context.Context)) {
		ctx, cancel := r.cluster.WithTimeout(ctx, patience)
		defer cancel()
		do(ctx)
	}
	var s Sample
	var commits map[string]inspect.GroupCommits
	step(func(ctx context.Context) { s.Groups = r.Describe(ctx, names) })
	described := slices.DeleteFunc(slices.Clone(s.Groups), func(g topology.Group) bool { return g.Err != nil })
	step(func(ctx context.Context) { commits = r.AllCommits(ctx, described, false) })
	topics, all := make([][]string, len(s.Groups)), make(map[string]bool)
	for i := range s.Groups {
		g := &s.Groups[i]
		if g.Err = cmp.Or(g.Err, commits[g.Name].Err); g.Err == nil {
			topics[i] = r.topicsOf(g, commits[g.Name].Offsets)
		}
		for _, topic := range topics[i] {
			all[topic] = true
		}
	}
	// The ends are asked for after the commits, so that none is behind its commit.
	var snapshot *metadata.Snapshot
	var offsets []inspect.Answer
	var unknownTopics error
	step(func(ctx context.Context) {
		snapshot, unknownTopics = r.snapshotOf(ctx, slices.Sorted(maps.Keys(all)))
		offsets, s.Unlisted = inspect.AskLeaders(ctx, r.cluster, snapshot, snapshot.PartitionsOf(slices.Collect(maps.Keys(all))),
			inspect.Question{At: inspect.Earliest}, inspect.Question{At: inspect.Latest}, inspect.Question{At: inspect.Latest, Committed: true})
	})
	s.At = time.Now()
	for i := range s.Groups {
		g := &s.Groups[i]
		if len(topics[i]) > 0 {
			g.Err = unknownTopics
		}
		if g.Type == topology.StreamsGroup {
			dropMissingPartitions(g, snapshot)
		}
		for _, tp := range snapshot.PartitionsOf(topics[i]) {
			g.Lags = append(g.Lags, lagOf(tp, commits[g.Name], offsets[0].Offsets, offsets[1].Offsets))
		}
	}
	var firsts map[*topology.Lag]fetch.First
	step(func(ctx context.Context) {
		var asking sync.WaitGroup
		asking.Go(func() {
			r.retention.refresh(ctx, r.cluster, r.Admin, snapshot, offsets[0].Offsets, offsets[1].Offsets, s.At)
		})
		firsts, s.Unaged = r.addAges(ctx, snapshot, &s)
		asking.Wait()
	})
	for l := range s.behind() {
		r.retention.addExpiry(l, firsts[l], s.At)
	}
	if r.opts.NeedExpiry {
		s.NoExpiry = r.retention.err
	}
	step(func(ctx context.Context) { r.addTransactions(ctx, snapshot, &s, offsets[2].Offsets) })
	return s
}

// behind yields each lag that has unread offsets in the log.
func (s *Sample) behind() iter.Seq[*topology.Lag] {
	return func(yield func(*topology.Lag) bool) {
		for _, g := range s.Groups {
			for i := range g.Lags {
				if l := &g.Lags[i]; l.Behind() > 0 && l.Position() < l.End && !yield(l) {
					return
				}
			}
		}
	}
}

// dropMissingPartitions allows for a Streams task whose sources differ in their numbers of partitions.
func dropMissingPartitions(g *topology.Group, s *metadata.Snapshot) {
	for i := range g.Members {
		g.Members[i].Partitions = slices.DeleteFunc(g.Members[i].Partitions, func(tp topology.TopicPartition) bool {
			t := s.Topic(tp.Topic)
			return t != nil && int(tp.Partition) >= len(t.Partitions)
		})
	}
}

func (r *Reader) topicsOf(g *topology.Group, commits inspect.Offsets) []string {
	partitions := slices.AppendSeq(slices.Collect(maps.Keys(commits)), maps.Keys(g.Owners()))
	return slices.DeleteFunc(slices.Sorted(maps.Keys(topology.ByTopic(partitions))), func(name string) bool {
		return name == "" || len(r.opts.Topics) > 0 && !slices.Contains(r.opts.Topics, name)
	})
}

// snapshotOf returns one that has those of the topics that exist. With an error it is empty.
func (r *Reader) snapshotOf(ctx context.Context, topics []string) (*metadata.Snapshot, error) {
	s := r.cluster.Snapshot()
	if !slices.ContainsFunc(topics, func(name string) bool { return s.Topic(name) == nil }) {
		return s, nil
	}
	s, err := metadata.Ask(ctx, r.cluster.SlowBroker(s.Source), metadata.Scope{Topics: topics}, s.Source)
	if err != nil {
		return new(metadata.Snapshot), err
	}
	return s, nil
}

func lagOf(tp topology.TopicPartition, commits inspect.GroupCommits, starts, ends inspect.Offsets) topology.Lag {
	l := topology.Lag{TopicPartition: tp, Committed: -1, End: -1, Lag: -1}
	if commit, has := commits.Offsets[tp]; has {
		l.Committed = commit
	}
	start, hasStart := starts[tp]
	end, hasEnd := ends[tp]
	if !hasStart || !hasEnd {
		return l
	}
	// A commit past the end is of a log that has since been truncated or replaced.
	if l.Start, l.End = start, max(end, start); l.Committed >= 0 && l.Committed <= l.End {
		l.Lag = l.End - l.Committed
		if unfinished, told := commits.Unfinished[tp]; told {
			l.Lag = min(l.Lag, unfinished)
		}
	}
	return l
}
