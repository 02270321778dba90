package lag

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/fetch"
	"ksteady/internal/client/inspect"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

const (
	// retentionMaxAge is how long settings and sizes are used before they are asked for again.
	retentionMaxAge = 30 * time.Second
	// What is unread counts as written over at least shortestRate, so that one batch is no flood.
	shortestRate = time.Minute
	// The growth of a log is measured over at least shortestGrowth, and at most about longestGrowth.
	shortestGrowth, longestGrowth = time.Second, 10 * time.Minute
)

// retention works out when records can be deleted. Kafka deletes whole segments, oldest first, and
// does not say where one ends. So this is the earliest time: that at which a segment that ended with the record would go.
type retention struct {
	asked  time.Time
	topics map[string]*topology.TopicHolding
	// logs has the partitions whose retention goes by size, and whose size is known.
	logs map[topology.TopicPartition]sizedLog
	// err is why some of that is missing.
	err error
}

// sizedLog has the mean size of a log's offsets, and where it ended at an earlier time.
type sizedLog struct {
	offsetBytes, end float64
	at               time.Time
	// lately is how many of its offsets are from the shortestRate before it was last asked about.
	lately float64
}

// refresh asks about the topics of some logs, unless it has done so lately.
func (r *retention) refresh(ctx context.Context, cluster *client.Cluster, admin *inspect.Admin, s *metadata.Snapshot, starts, ends inspect.Offsets, now time.Time) {
	var topics []*topology.Topic
	stale := now.Sub(r.asked) > retentionMaxAge
	for name := range topology.ByTopic(slices.Collect(maps.Keys(ends))) {
		topics, stale = append(topics, s.Topic(name)), stale || r.topics[name] == nil
	}
	for tp, log := range r.logs { // one that was empty has no mean size
		stale = stale || log.offsetBytes == 0 && ends[tp] > starts[tp]
	}
	if !stale {
		return
	}
	found, err := admin.Retention(ctx, s, topics)
	lately, unlisted := writtenLately(ctx, cluster, s, found.Topics, ends, now)
	before, err := r.logs, cmp.Or(err, unlisted)
	*r = retention{topics: make(map[string]*topology.TopicHolding), logs: make(map[topology.TopicPartition]sizedLog), err: err}
	if err == nil {
		r.asked = now
	}
	if err == nil && len(found.Blank) > 0 {
		r.err = &fault.Error{Text: strings.Join(found.Blank, "; "), Permanent: true}
	}
	for i, t := range found.Topics {
		r.topics[t.Name] = &found.Topics[i]
		for _, p := range t.Partitions {
			start, hasStart := starts[p.TopicPartition]
			end, hasEnd := ends[p.TopicPartition]
			written, listed := lately[p.TopicPartition]
			if p.Bytes < 0 || t.Tiered || !hasStart || !hasEnd || !listed {
				continue
			}
			log, seen := before[p.TopicPartition]
			if span := now.Sub(log.at); !seen || float64(end) < log.end {
				log.end, log.at = float64(end), now
			} else if span > longestGrowth {
				log.end, log.at = (log.end+float64(end))/2, log.at.Add(span/2)
			}
			if log.offsetBytes, log.lately = 0, float64(written); end > start {
				log.offsetBytes = float64(p.Bytes) / float64(end-start)
			}
			r.logs[p.TopicPartition] = log
		}
	}
}

// writtenLately counts the offsets of the last shortestRate in each log whose retention goes by size.
// The mean rate of what is unread would hide a flood behind a few old records.
func writtenLately(ctx context.Context, cluster *client.Cluster, s *metadata.Snapshot, topics []topology.TopicHolding, ends inspect.Offsets, now time.Time) (inspect.Offsets, error) {
	var partitions []topology.TopicPartition
	for i := range topics {
		if t := &topics[i]; t.Deletes() && t.RetentionBytes >= 0 && !t.Tiered {
			partitions = append(partitions, s.PartitionsOf([]string{t.Name})...)
		}
	}
	answers, err := inspect.AskLeaders(ctx, cluster, s, partitions, inspect.Question{At: now.Add(-shortestRate).UnixMilli()})
	counts := make(inspect.Offsets)
	for tp, first := range answers[0].Offsets {
		// A record that is stamped ahead of the clock can be of any age.
		if counts[tp] = 0; first >= 0 && answers[0].Timestamps[tp] <= now.Add(clockSkew).UnixMilli() {
			counts[tp] = max(ends[tp]-first, 0)
		}
	}
	return counts, err
}

// addExpiry takes a lag with unread offsets, and its next record, which is zero where it is not known.
func (r *retention) addExpiry(l *topology.Lag, first fetch.First, now time.Time) {
	t := r.topics[l.Topic]
	if l.Kept || t == nil || t.Cleanup == "" {
		return
	}
	if l.Kept = !t.Deletes() || t.RetentionMillis < 0 && t.RetentionBytes < 0; l.Kept || first.Timestamp.IsZero() {
		return
	}
	// These are floats, since a retention of 2^63-1 is a common way to write "for ever".
	age, left := float64(now.UnixMilli()-first.Timestamp.UnixMilli()), math.Inf(1)
	if t.RetentionMillis >= 0 {
		left = float64(t.RetentionMillis) - age
	}
	if t.RetentionBytes >= 0 {
		log := r.logs[l.TopicPartition]
		if log.offsetBytes == 0 {
			return
		}
		unread := float64(l.End - l.Position())
		shortest := float64(shortestRate.Milliseconds())
		perMilli := max(unread/max(age, shortest), log.lately/shortest)
		if span := now.Sub(log.at); span >= shortestGrowth {
			perMilli = max(perMilli, (float64(l.End)-log.end)/float64(span.Milliseconds()))
		}
		// Records may have grown. The unread ones can take no more than all of the log.
		offsetBytes := max(log.offsetBytes, min(first.OffsetBytes, log.offsetBytes*float64(l.End-l.Start)/unread))
		left = min(left, (float64(t.RetentionBytes)/offsetBytes-unread)/perMilli)
	}
	if l.Kept = left >= float64(time.Duration(math.MaxInt64).Milliseconds()); !l.Kept {
		l.ExpiresMillis = new(int64(max(left, 0)))
	}
}
