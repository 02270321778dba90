//go:build unix

package chaos

import (
	"context"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/test/chaos/rig"
	"ksteady/test/proc"
)

// readLog reads the whole topic with a plain kgo client, and also returns the
// end of each partition that has records.
func readLog(ctx context.Context, cluster *rig.Rig) (log []Record, ends map[int32]int64, err error) {
	if ends, err = endOffsets(ctx, cluster); err != nil {
		return nil, nil, err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.ConsumeTopics(topic))
	if err != nil {
		return nil, nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, proc.Patience)
	defer cancel()
	for unread := maps.Clone(ends); len(unread) > 0; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, nil, fmt.Errorf("cannot read the log: %w", err)
		}
		for r := range fetches.RecordsAll() {
			log = append(log, Record{Place{r.Partition, r.Offset}, string(r.Value)})
			if r.Offset+1 >= ends[r.Partition] {
				delete(unread, r.Partition)
			}
		}
	}
	return log, ends, nil
}

func endOffsets(ctx context.Context, cluster *rig.Rig) (map[int32]int64, error) {
	ends := make(map[int32]int64)
	return ends, rig.Retry(ctx, "find the end of the log", func(ctx context.Context) error {
		listed, err := cluster.Admin.ListEndOffsets(ctx, topic)
		if err != nil {
			return err
		}
		for partition, end := range listed[topic] {
			if end.Offset > 0 {
				ends[partition] = end.Offset
			}
		}
		return listed.Error()
	})
}
