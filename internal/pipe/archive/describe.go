package archive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// Snapshot has the topics as a cluster would list them. Only the number of a partition's replicas means anything.
func (l *Log) Snapshot() *metadata.Snapshot {
	l.listing.Do(func() {
		l.snapshot = &metadata.Snapshot{ClusterID: l.ClusterID(), Listing: true}
		for _, name := range l.names {
			h := l.topics[name]
			t, replicas := &topology.Topic{Name: name, ID: h.ID}, make([]int32, max(h.Replicas, 1))
			for number := range h.PartitionCount {
				t.Partitions = append(t.Partitions, topology.Partition{ID: number, Leader: topology.None, Replicas: replicas})
			}
			l.snapshot.Topics = append(l.snapshot.Topics, t)
		}
	})
	return l.snapshot
}

// Configs returns the settings that a topic had.
func (l *Log) Configs(name string) inspect.Configs {
	h := l.topics[name]
	configs := inspect.Configs{Values: make(map[string]string), Own: slices.Sorted(maps.Keys(h.Configs))}
	maps.Copy(configs.Values, h.Defaults)
	maps.Copy(configs.Values, h.Configs)
	return configs
}

// Size returns that of the batches in a topic's largest partition.
func (l *Log) Size(name string) (largest int64) {
	for _, p := range l.topics[name].logs {
		size := int64(0)
		for _, s := range p.segments {
			size += s.Bytes
		}
		largest = max(largest, size)
	}
	return largest
}

// Finished returns the time up to which all topics that the cluster still had were saved, or else the last of the others.
func (l *Log) Finished() (finished time.Time) {
	var gone time.Time
	for _, h := range l.topics {
		for _, t := range h.shards {
			switch {
			case t == nil:
			case t.Gone && t.Finished.After(gone):
				gone = t.Finished
			case !t.Gone && (finished.IsZero() || t.Finished.Before(finished)):
				finished = t.Finished
			}
		}
	}
	return cmp.Or(finished, gone)
}

// Commits returns those of each group in the topics.
func (l *Log) Commits(ctx context.Context) (map[string]inspect.Commits, error) {
	all := make(map[string]inspect.Commits)
	for shard := range l.shards {
		commits, err := l.commits(ctx, shard, l.AsOf)
		if err != nil {
			return nil, fmt.Errorf("cannot read the groups of the archive: %w", err)
		}
		for _, c := range commits {
			if h := l.topics[c.Topic]; h != nil && h.shards[shard] != nil && h.shards[shard].Generation == c.Generation {
				if all[c.Group] == nil {
					all[c.Group] = make(inspect.Commits)
				}
				all[c.Group][h.at(c.Partition)] = inspect.Commit{Offset: c.Offset, Metadata: c.Metadata}
			}
		}
	}
	return all, nil
}

// Holding returns what a topic has in the archive.
func (l *Log) Holding(name string) topology.TopicHolding {
	h := l.topics[name]
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(cmp.Or(h.Setting(name), "-1"), 10, 64)
		return n
	}
	held := topology.TopicHolding{Name: name, Replicas: int(h.Replicas), Cleanup: h.Setting("cleanup.policy"), RetentionMillis: number("retention.ms"), RetentionBytes: number("retention.bytes")}
	for i, p := range h.logs {
		part := topology.Holding{TopicPartition: h.at(int32(i)), Leader: topology.None, Start: -1, Stable: -1, End: -1, Bytes: -1, Oldest: -1, Newest: -1, OffsetAt: -1}
		if p.saved {
			part.Start, part.Stable, part.End, part.Bytes = p.Start, p.End, p.End, 0
		}
		for _, s := range p.segments {
			if oldest := *cmp.Or(s.MinTime, &s.FirstTime); oldest >= 0 && (part.Oldest < 0 || oldest < part.Oldest) {
				part.Oldest = oldest
			}
			part.Bytes, part.Newest = part.Bytes+s.Size, max(part.Newest, s.MaxTime)
		}
		held.Partitions = append(held.Partitions, part)
	}
	return held
}

// Inventory is as that of a cluster. With an error it returns what it can tell.
func (l *Log) Inventory(ctx context.Context, at *time.Time) (found inspect.Inventory, err error) {
	partitions, _ := l.partitions(&consume.Options{}) // it names none that could be missing
	var offsets inspect.Offsets
	if found.At = time.Now(); at != nil {
		offsets, err = l.firstAt(ctx, partitions, *at, 0)
	}
	for _, name := range l.names {
		held := l.Holding(name)
		for i := range held.Partitions {
			p := &held.Partitions[i]
			if offset, known := offsets[p.TopicPartition]; known && l.partition(p.TopicPartition).saved {
				p.OffsetAt = offset
			}
			err = cmp.Or(err, l.checkIndexed(p.TopicPartition, nil))
		}
		found.Topics = append(found.Topics, held)
	}
	return found, err
}
