//go:build unix

package chaos

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/test/chaos/rig"
)

// listingFormat is a line for each record, in the language that kcat and consume
// share. All after the offset is taken for the Value of a Record.
const listingFormat = `%p %o %T|%k|%h|%S|%s\n`

// reader lists the committed records of a topic.
type reader func(ctx context.Context, cluster *rig.Rig, topic string) ([]Record, error)

func parseListing(text string) (log []Record, err error) {
	for line := range strings.Lines(text) {
		whole, ended := strings.CutSuffix(line, "\n")
		fields := strings.SplitN(whole, " ", 3)
		if !ended || len(fields) < 3 {
			return nil, fmt.Errorf("line %d is not whole: %q", len(log)+1, line)
		}
		partition, partitionErr := strconv.ParseInt(fields[0], 10, 32)
		offset, offsetErr := strconv.ParseInt(fields[1], 10, 64)
		if partitionErr != nil || offsetErr != nil {
			return nil, fmt.Errorf("line %d has no partition and offset: %q", len(log)+1, line)
		}
		log = append(log, Record{Place{int32(partition), offset}, fields[2]})
	}
	return log, nil
}

// readWithKgo stands in for kcat where the tests may need nothing but Go.
func readWithKgo(ctx context.Context, cluster *rig.Rig, topic string) (log []Record, err error) {
	_, err = cluster.Scan(ctx, topic, kgo.ReadCommitted(), func(r *kgo.Record) { log = append(log, listingOf(r)) })
	return log, err
}

func listingOf(r *kgo.Record) Record {
	var headers []string
	for _, h := range r.Headers {
		headers = append(headers, h.Key+"="+string(h.Value))
	}
	size := len(r.Value)
	if r.Value == nil {
		size = -1
	}
	return Record{Place{r.Partition, r.Offset}, fmt.Sprintf("%d|%s|%s|%d|%s", r.Timestamp.UnixMilli(), r.Key, strings.Join(headers, ","), size, r.Value)}
}

// awaitStable waits until no transaction is open in a topic, so that a reader's end is the log's.
func awaitStable(ctx context.Context, cluster *rig.Rig, topic string) error {
	ends, err := cluster.EndOffsets(ctx, topic)
	if err != nil {
		return err
	}
	return rig.Retry(ctx, "see the transactions in "+topic+" end", func(ctx context.Context) error {
		stable, err := cluster.Admin.ListCommittedOffsets(ctx, topic)
		if err != nil {
			return err
		}
		for partition, end := range ends {
			if at, _ := stable.Lookup(topic, partition); at.Offset < end {
				return fmt.Errorf("partition %d is stable up to %d of %d", partition, at.Offset, end)
			}
		}
		return nil
	})
}

func byPartition(log []Record) map[int32][]Record {
	partitions := make(map[int32][]Record)
	for _, r := range log {
		partitions[r.Partition] = append(partitions[r.Partition], r)
	}
	return partitions
}

// checkCopy is CheckExactlyOnce for records that must also keep their partitions.
func checkCopy(original, copied []Record) []Violation {
	tag := func(r Record) string { return fmt.Sprint(r.Partition, " ", r.Value) }
	var sources []Producer
	partitions := byPartition(original)
	for _, partition := range slices.Sorted(maps.Keys(partitions)) {
		source := Producer{Name: fmt.Sprint("partition ", partition)}
		for _, r := range partitions[partition] {
			source.Input = append(source.Input, tag(r))
		}
		sources = append(sources, source)
	}
	tagged := make([]Record, len(copied))
	for i, r := range copied {
		tagged[i] = Record{r.Place, tag(r)}
	}
	return CheckExactlyOnce(sources, tagged)
}
