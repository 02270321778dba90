package topic

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/fetch"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// quickRestart is a pause that is too short for a broker's two rounds of compaction.
const quickRestart = 5 * time.Second

const defaultTombstoneMillis = "86400000"

// checkTombstones refuses to go on where compaction may have removed a tombstone that is
// still to be read. The destination would keep that key for ever.
func (s *Source) checkTombstones(f *pipe.Flow) error {
	if s.Archive != nil { // nothing compacts that
		return nil
	}
	paused := slices.DeleteFunc(slices.Sorted(maps.Keys(f.From)), func(name string) bool {
		at, t := f.From[name].Topic, s.Cluster.Snapshot().Topic(name)
		return time.Since(at.Current) < quickRestart || t == nil || t.ID.Replaces(at.ID) || s.Options.Wants != nil && !s.Options.Wants(name)
	})
	if len(paused) == 0 {
		return nil
	}
	settings := inspect.TopicSettings(f.Stop, s.Cluster, paused, "cleanup.policy", "delete.retention.ms")
	for _, name := range paused {
		// Where the settings cannot be read, the offsets themselves show any compaction.
		if !strings.Contains(cmp.Or(settings[name]["cleanup.policy"], "compact"), "compact") {
			continue
		}
		away := time.Since(f.From[name].Topic.Current)
		kept, _ := strconv.ParseInt(cmp.Or(settings[name]["delete.retention.ms"], defaultTombstoneMillis), 10, 64)
		if away.Milliseconds() <= kept {
			continue
		}
		holes, err := s.firstHoles(f, name)
		if err != nil {
			return err
		}
		for _, hole := range holes {
			if s.Options.OutOfRange == consume.ResetFail {
				err := fmt.Errorf("the reading was last up to date %s ago, %s keeps tombstones for %s, and compaction has since removed %s/%d offset %d, so deleted keys may stay alive",
					away.Round(time.Second), name, time.Duration(kept)*time.Millisecond, name, hole.Partition, hole.From)
				return hint.With(err, "start over into an empty destination; {on-out-of-range} earliest goes on all the same")
			}
			s.options(f).OnMissing(hole)
		}
	}
	return nil
}

// firstHoles returns, for each partition of a topic, the first offsets after the position that hold nothing.
func (s *Source) firstHoles(f *pipe.Flow, topic string) (holes []event.Gap, err error) {
	opts := consume.Options{Topics: []string{topic}, Partitions: s.Options.Partitions, Shard: s.Options.Shard, Only: s.Options.Only, Uncommitted: true, MaxBatch: s.Options.MaxBatch}
	held, err := consume.Measure(f.Stop, s.Cluster, opts)
	if err != nil {
		return nil, err
	}
	// A partition of which nothing has been read has left no key behind.
	opts.Spans = make(consume.Spans)
	next, first := make(map[int32]int64), make(map[int32]int64)
	for _, at := range f.From[topic].Topic.Partitions {
		if tp := (topology.TopicPartition{Topic: topic, Partition: at.Partition}); at.Offset > at.Start {
			next[at.Partition] = max(at.Offset, held[tp].Start)
			opts.Spans[tp] = consume.Span{Start: next[at.Partition], End: held[tp].End}
		}
	}
	reach := func(partition int32, offset int64) {
		if _, found := first[partition]; !found && offset > next[partition] {
			first[partition] = offset
			holes = append(holes, event.Gap{Topic: topic, Partition: partition, From: next[partition], To: &offset, Cause: event.Compacted})
		}
		next[partition] = offset + 1
	}
	opts.OnBatch = func(tp topology.TopicPartition, t fetch.Transaction) {
		if t.Marker != 0 {
			next[tp.Partition]++
		}
	}
	consumer, err := consume.New(f.Stop, s.Cluster, opts)
	if err != nil {
		return nil, err
	}
	err = consumer.Run(f.Signals, consume.Each(func(r *record.Record) error {
		if reach(r.Partition, r.Offset); len(first) == len(opts.Spans) {
			return consume.ErrEnough
		}
		return nil
	}))
	for tp, span := range opts.Spans {
		reach(tp.Partition, span.End)
	}
	return holes, err
}
