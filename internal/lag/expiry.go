package lag

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"ksteady/internal/client/fault"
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
}

// refresh asks about the topics of some logs, unless it has done so lately.
func (r *retention) refresh(ctx context.Context, admin *inspect.Admin, s *metadata.Snapshot, starts, ends inspect.Offsets, now time.Time) {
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
	before := r.logs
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
			if p.Bytes < 0 || t.Tiered || !hasStart || !hasEnd {
				continue
			}
			log, seen := before[p.TopicPartition]
			if span := now.Sub(log.at); !seen || float64(end) < log.end {
				log.end, log.at = float64(end), now
			} else if span > longestGrowth {
				log.end, log.at = (log.end+float64(end))/2, log.at.Add(span/2)
			}
			if log.offsetBytes = 0; end > start {
				log.offsetBytes = float64(p.Bytes) / float64(end-start)
			}
			r.logs[p.TopicPartition] = log
		}
	}
}

// addExpiry takes a lag with unread offsets, and the timestamp of its next record, which is zero where it is not known.
func (r *retention) addExpiry(l *topology.Lag, stamp, now time.Time) {
	t := r.topics[l.Topic]
	if l.Kept || t == nil || t.Cleanup == "" {
		return
	}
	if l.Kept = !t.Deletes() || t.RetentionMillis < 0 && t.RetentionBytes < 0; l.Kept || stamp.IsZero() {
		return
	}
	// These are floats, since a retention of 2^63-1 is a common way to write "for ever".
	age, left := float64(now.UnixMilli()-stamp.UnixMilli()), math.Inf(1)
	if t.RetentionMillis >= 0 {
		left = float64(t.RetentionMillis) - age
	}
	if t.RetentionBytes >= 0 {
		log := r.logs[l.TopicPartition]
		if log.offsetBytes == 0 {
			return
		}
		unread := float64(l.End - l.Position())
		perMilli := unread / max(age, float64(shortestRate.Milliseconds()))
		if span := now.Sub(log.at); span >= shortestGrowth {
			perMilli = max(perMilli, (float64(l.End)-log.end)/float64(span.Milliseconds()))
		}
		left = min(left, (float64(t.RetentionBytes)/log.offsetBytes-unread)/perMilli)
	}
	if l.Kept = left >= float64(time.Duration(math.MaxInt64).Milliseconds()); !l.Kept {
		l.ExpiresMillis = new(int64(max(left, 0)))
	}
}
