package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

const logDirsNeed = "the DESCRIBE ACL on the cluster, and a service that offers DescribeLogDirs"

func describeLogDirs(ctx context.Context, via kmsg.Requestor, req *kmsg.DescribeLogDirsRequest) ([]kmsg.DescribeLogDirsResponseDir, error) {
	resp, err := req.RequestWith(ctx, via)
	switch {
	case err != nil:
		return nil, err
	case resp.ErrorCode == 0 && len(resp.Dirs) == 0: // how brokers before 3.2 refuse
		return nil, kerr.ClusterAuthorizationFailed
	}
	return resp.Dirs, kerr.ErrorForCode(resp.ErrorCode)
}

// Disks asks each broker once for its log directories, and returns them in order. A broker that
// has replicas of the snapshot's topics is among them even while it is down. The error is the first of theirs.
func (a *Admin) Disks(ctx context.Context) ([]topology.Disk, error) {
	s := a.cluster.Snapshot()
	ids := make(map[int32]bool)
	for _, b := range s.Brokers {
		ids[b.ID] = true
	}
	for _, p := range s.Partitions() {
		for _, id := range p.Replicas {
			ids[id] = true
		}
	}
	byBroker := make([][]topology.Disk, len(ids))
	var asking sync.WaitGroup
	for i, id := range slices.Sorted(maps.Keys(ids)) {
		asking.Go(func() { byBroker[i] = a.disksOf(ctx, s, id) })
	}
	asking.Wait()
	disks := slices.Concat(byBroker...)
	for _, d := range disks {
		if d.Err != nil {
			return disks, fmt.Errorf("broker %d: %w", d.Broker, d.Err)
		}
	}
	return disks, nil
}

func (a *Admin) disksOf(ctx context.Context, s *metadata.Snapshot, id int32) (disks []topology.Disk) {
	broker, listed := s.Broker(id)
	if !listed {
		return []topology.Disk{{Broker: id, Err: fault.New(event.Unreachable, "it is down")}}
	}
	dirs, err := describeLogDirs(ctx, a.cluster.SlowBroker(broker.Addr()), kmsg.NewPtrDescribeLogDirsRequest())
	switch {
	case errors.Is(err, kerr.ClusterAuthorizationFailed), errors.Is(err, kerr.UnsupportedVersion):
		err = fault.Misconfigured(nil, "it does not describe its disks", "that needs "+logDirsNeed)
	}
	if err != nil {
		return []topology.Disk{{Broker: id, Err: err}}
	}
	for _, dir := range dirs {
		disk := topology.Disk{Broker: id, Volume: VolumeOf(dir)}
		if err := kerr.ErrorForCode(dir.ErrorCode); err != nil {
			disk.Err = &fault.Error{Text: fmt.Sprintf("%s is offline (%s)", dir.Dir, kerr.TypedErrorForCode(dir.ErrorCode).Message), Permanent: true}
		}
		for _, t := range dir.Topics {
			topic := topology.DiskTopic{Name: t.Topic}
			for _, p := range t.Partitions {
				topic.Partitions, topic.Bytes = append(topic.Partitions, p.Partition), topic.Bytes+p.Size
			}
			if slices.Sort(topic.Partitions); len(topic.Partitions) > 0 {
				disk.Topics, disk.Used = append(disk.Topics, topic), disk.Used+topic.Bytes
			}
		}
		slices.SortFunc(disk.Topics, func(a, b topology.DiskTopic) int { return cmp.Compare(a.Name, b.Name) })
		disks = append(disks, disk)
	}
	slices.SortFunc(disks, func(a, b topology.Disk) int { return cmp.Compare(a.Path, b.Path) })
	return disks
}

// VolumeOf returns the file system of a log directory.
func VolumeOf(dir kmsg.DescribeLogDirsResponseDir) topology.Volume {
	if dir.TotalBytes <= 0 {
		return topology.Volume{Path: dir.Dir, Total: -1, Free: -1}
	}
	return topology.Volume{Path: dir.Dir, Total: dir.TotalBytes, Free: dir.UsableBytes}
}
