// Package lag works out how far groups are behind, in offsets and in time.
package lag

import (
	"cmp"
	"context"
	"fmt"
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

	mu sync.Mutex // an abandoned sample can still be under way
	// firsts has the next records that the last sample needed.
	firsts map[fetch.Span]fetch.First
}

// NewReader returns a Reader that has taken no sample yet.
func NewReader(cluster *client.Cluster, admin *inspect.Admin) *Reader {
	return &Reader{Admin: admin, cluster: cluster}
}

// Sample is some groups at one time.
type Sample struct {
	At time.Time
	// Groups has those asked for, in order. One that could not be read has an Err.
	Groups []topology.Group
	// Unlisted is why some ends are not known, and Unaged why some ages are not.
	Unlisted, Unaged error
}

// Trouble returns a reason why the sample is not whole that waiting may cure, or nil.
func (s Sample) Trouble() error {
	errs := []error{s.Unlisted, s.Unaged}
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
			topics[i] = topicsOf(g, commits[g.Name].Offsets)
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
		offsets, s.Unlisted = inspect.AskLeaders(ctx, r.cluster, snapshot, snapshot.PartitionsOf(slices.Collect(maps.Keys(all))), inspect.Question{At: inspect.Earliest}, inspect.Question{At: inspect.Latest})
	})
	s.At = time.Now()
	for i := range s.Groups {
		g := &s.Groups[i]
		if len(topics[i]) > 0 {
			g.Err = unknownTopics
		}
		for _, tp := range snapshot.PartitionsOf(topics[i]) {
			g.Lags = append(g.Lags, lagOf(tp, commits[g.Name], offsets[0].Offsets, offsets[1].Offsets))
		}
	}
	step(func(ctx context.Context) { s.Unaged = r.addAges(ctx, snapshot, &s) })
	return s
}

func topicsOf(g *topology.Group, commits inspect.Offsets) []string {
	partitions := slices.AppendSeq(slices.Collect(maps.Keys(commits)), maps.Keys(g.Owners()))
	return slices.DeleteFunc(slices.Sorted(maps.Keys(topology.ByTopic(partitions))), func(name string) bool { return name == "" })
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

// unread returns the offsets that are in the log and yet to be read.
func unread(l *topology.Lag) fetch.Span {
	return fetch.Span{TopicPartition: l.TopicPartition, Start: l.Position(), End: l.End}
}

// clockSkew is how far a producer's clock may be ahead of ours, and still give an age.
const clockSkew = time.Second

// addAges reads the next record of each partition that is behind, unless the sample before did.
func (r *Reader) addAges(ctx context.Context, snapshot *metadata.Snapshot, s *Sample) error {
	// A first record stays the first as the log grows.
	anyEnd := func(span fetch.Span) fetch.Span {
		return fetch.Span{TopicPartition: span.TopicPartition, Start: span.Start}
	}
	var behind []*topology.Lag
	known, wanted := make(map[fetch.Span]fetch.First), make(map[fetch.Span]bool)
	for _, g := range s.Groups {
		for i := range g.Lags {
			l := &g.Lags[i]
			span := unread(l)
			if l.Behind() == 0 || span.Start >= span.End {
				continue
			}
			behind = append(behind, l)
			if first, has := r.firsts[anyEnd(span)]; has {
				known[span] = first
			} else if first, has := r.firsts[span]; has {
				known[span] = first
			} else {
				wanted[span] = true
			}
		}
	}
	found, err := fetch.Peek(ctx, r.cluster, snapshot, slices.Collect(maps.Keys(wanted)))
	maps.Copy(known, found)
	r.firsts = make(map[fetch.Span]fetch.First)
	for _, l := range behind {
		first, has := known[unread(l)]
		switch {
		case !has:
		case first.Timestamp.IsZero():
			if r.firsts[unread(l)] = first; l.Committed >= 0 && l.Lost() == 0 {
				l.Lag = 0
			}
		default:
			// A stamp from the future says nothing of how long its record has waited, even once the clock has passed it.
			if first.Timestamp.After(s.At.Add(clockSkew)) {
				first.Timestamp = time.UnixMilli(-1)
			}
			if l.Next = first.Offset; first.Timestamp.UnixMilli() >= 0 {
				l.AgeMillis = new(max(s.At.Sub(first.Timestamp).Milliseconds(), 0))
			}
			if !first.Uncommitted {
				r.firsts[anyEnd(unread(l))] = first
			}
		}
	}
	return err
}
