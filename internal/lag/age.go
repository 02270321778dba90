package lag

import (
	"context"
	"maps"
	"slices"
	"time"

	"ksteady/internal/client/fetch"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// unread returns the offsets that are in the log and yet to be read.
func unread(l *topology.Lag) fetch.Span {
	return fetch.Span{TopicPartition: l.TopicPartition, Start: l.Position(), End: l.End}
}

// clockSkew is how far a producer's clock may be ahead of ours, and still give an age.
const clockSkew = time.Second

// next is the first record that a group has yet to read.
type next struct {
	fetch.First
	// ahead is true of a stamp that was in the future when it was read. That says nothing of
	// how long its record has waited, even once the clock has passed it.
	ahead bool
}

// addAges reads the next record of each partition that is behind, unless the sample before did.
// It returns those that have a timestamp.
func (r *Reader) addAges(ctx context.Context, snapshot *metadata.Snapshot, s *Sample) (map[*topology.Lag]fetch.First, error) {
	// A first record stays the first as the log grows.
	anyEnd := func(span fetch.Span) fetch.Span {
		return fetch.Span{TopicPartition: span.TopicPartition, Start: span.Start}
	}
	known, wanted := make(map[fetch.Span]next), make(map[fetch.Span]bool)
	for l := range s.behind() {
		span := unread(l)
		if first, has := r.firsts[anyEnd(span)]; has {
			known[span] = first
		} else if first, has := r.firsts[span]; has {
			known[span] = first
		} else {
			wanted[span] = true
		}
	}
	found, err := fetch.Peek(ctx, r.cluster, snapshot, slices.Collect(maps.Keys(wanted)))
	for span, first := range found {
		known[span] = next{first, first.Timestamp.After(s.At.Add(clockSkew))}
	}
	r.firsts = make(map[fetch.Span]next)
	stamped := make(map[*topology.Lag]fetch.First)
	for l := range s.behind() {
		first, has := known[unread(l)]
		switch {
		case !has:
		case first.Timestamp.IsZero():
			if r.firsts[unread(l)], l.Kept = first, true; l.Committed >= 0 && l.Lost() == 0 {
				l.Lag = 0
			}
		default:
			if l.Next = first.Offset; first.Timestamp.UnixMilli() >= 0 {
				if stamped[l] = first.First; !first.ahead {
					l.AgeMillis = new(max(s.At.Sub(first.Timestamp).Milliseconds(), 0))
				}
			}
			if !first.Uncommitted {
				r.firsts[anyEnd(unread(l))] = first
			}
		}
	}
	return stamped, err
}
