package topic

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"ksteady/internal/hint"
	"ksteady/internal/topology"
)

// ShardName is what a shard of a job is known by: in its keys, its transactional ID and its files.
// It leaves out their number, so that a run with another meets the checkpoint of the old one.
func ShardName(job string, shard topology.Shard) string {
	if shard.Whole() {
		return job
	}
	return job + "+" + strconv.Itoa(shard.Index)
}

// jobOf is the inverse of ShardName.
func jobOf(shardName string) string {
	job, _, _ := strings.Cut(shardName, "+")
	return job
}

// checkShards refuses to run beside the stored checkpoints of a job, by their keys, where those
// divide the partitions in another way or are of other work.
func (c *Checkpoint) checkShards(heads map[string][]byte) error {
	for name, head := range heads {
		var other Checkpoint
		switch {
		case json.Unmarshal(head, &other) != nil, other.Shard.Whole() && c.Shard.Whole():
		case !other.Shard.Fits(c.Shard):
			return hint.With(fmt.Errorf("job %s has run %s, and a run %s would send records twice", jobOf(name), division(other.Shard), division(c.Shard)),
				"give {shard} as in its earlier runs; another number of shards needs a new job and empty targets")
		case other.Target.Name != c.Target.Name || other.Source.Differs(c.Source) != "":
			return hint.With(fmt.Errorf("shard %s of job %s %s, and this is other work", other.Shard, jobOf(name), other.work()), "give all shards the same command, or name a new job with {job}")
		}
	}
	return nil
}

func division(s topology.Shard) string {
	switch {
	case s.Whole():
		return "without shards"
	case s.WholeTopics:
		return fmt.Sprintf("in %d shards of whole topics", s.Count)
	}
	return fmt.Sprintf("in %d shards", s.Count)
}
