package watch

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/inspect"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

func (v *surveyor) describeDisks(s *metadata.Snapshot, views brokerViews, moves func() movesFinding) func(context.Context) (map[int32]metadata.Disk, error) {
	return func(ctx context.Context) (map[int32]metadata.Disk, error) {
		return askEach(ctx, v.cluster, s, views, func(ctx context.Context, _ int32, via kmsg.Requestor) (disk metadata.Disk, err error) {
			resp, err := kmsg.NewPtrDescribeLogDirsRequest().RequestWith(ctx, via)
			switch {
			case err != nil:
				return disk, orTooOld(err, "a cluster that offers DescribeLogDirs")
			case resp.ErrorCode != 0:
				return disk, kerr.ErrorForCode(resp.ErrorCode)
			case len(resp.Dirs) == 0: // how brokers before 3.2 refuse
				return disk, needsClusterACL
			}
			disk = readDisk(s, resp, moves().Value)
			disk.Unlisted, disk.Denied, err = explainUnlisted(ctx, via, disk.Unlisted)
			return disk, err
		})
	}
}

func readDisk(s *metadata.Snapshot, resp *kmsg.DescribeLogDirsResponse, moves map[topology.TopicPartition]*topology.Reassignment) metadata.Disk {
	disk := metadata.Disk{Moving: make(map[topology.TopicPartition]int64)}
	unlisted := make(map[string]bool)
	for _, dir := range resp.Dirs {
		disk.Volumes = append(disk.Volumes, inspect.VolumeOf(dir))
		for _, t := range dir.Topics {
			if s.Topic(t.Topic) == nil && t.Topic != inspect.MetadataLog && len(t.Partitions) > 0 {
				unlisted[t.Topic] = true
			}
			for _, p := range t.Partitions {
				disk.Bytes += p.Size
				if tp := (topology.TopicPartition{Topic: t.Topic, Partition: p.Partition}); moves[tp] != nil {
					disk.Moving[tp] = p.Size
				}
			}
		}
	}
	disk.Unlisted = slices.Sorted(maps.Keys(unlisted))
	return disk
}

// explainUnlisted asks a broker by name for topics that it stores and a listing
// lacks, and drops those that have been deleted, whose logs outlast them. Kafka
// calls a topic unknown only to a user who may describe it.
func explainUnlisted(ctx context.Context, via kmsg.Requestor, topics []string) (left []string, denied bool, err error) {
	// One is asked for first, because the broker logs each denial.
	first := min(1, len(topics))
	for _, some := range [][]string{topics[:first], topics[first:]} {
		if len(some) == 0 {
			break
		}
		named, err := metadata.Ask(ctx, via, metadata.Scope{Topics: some}, "")
		if err != nil {
			return nil, false, err
		}
		for _, topic := range some {
			switch why := named.Absent[topic]; {
			case errors.Is(why, kerr.TopicAuthorizationFailed):
				return topics, true, nil
			case !errors.Is(why, kerr.UnknownTopicOrPartition):
				left = append(left, topic)
			}
		}
	}
	return left, false, nil
}
