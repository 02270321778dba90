// Package archive keeps the topics of a cluster in a store: Writer is the sink of a backup, and
// Log lets any source of topics read one. docs/archive-format.md describes what is stored.
package archive

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/topology"
)

// The JSON of the types in this file is stored.

const (
	version  = 1
	headName = "archive.json"
)

// head is written once, and marks a store as an archive.
type head struct {
	Version int    `json:"ksteady_archive"`
	ID      string `json:"id"`
	Cluster string `json:"cluster_id"`
	Shards  int    `json:"shards"`
}

// manifest is the state of one shard. The one with the highest number counts.
type manifest struct {
	Number int64  `json:"number"`
	Writer string `json:"writer"`
	// Finished is when the last run that came to its end had begun.
	Finished time.Time `json:"finished,omitzero"`
	// Topics are in the order of their names, and then of their generations.
	Topics []*Topic `json:"topics"`
	// Groups lists the files of commits, oldest first.
	Groups []index `json:"groups,omitempty"`
	// GroupsPruned is true once the oldest of those have been dropped.
	GroupsPruned bool  `json:"groups_pruned,omitempty"`
	Schemas      *file `json:"schemas,omitempty"`
}

// Topic is one generation of a topic: what it held for as long as its offsets kept their meaning.
type Topic struct {
	Name       string           `json:"name"`
	Generation int              `json:"generation"`
	ID         topology.TopicID `json:"id,omitzero"`
	// Seen is when a run first met it, and Finished is as in the manifest. Readers pass over one that has none.
	Seen     time.Time `json:"seen"`
	Finished time.Time `json:"finished,omitzero"`
	// Gone is true where the cluster no longer lists it, and Diverged where its log has lost records that were saved.
	Gone     bool `json:"gone,omitempty"`
	Diverged bool `json:"diverged,omitempty"`
	// Restarts counts the earlier generations that had the same ID.
	Restarts int `json:"restarts,omitempty"`
	// Continues is true where it follows a truncation. What lies before the start of each partition is then in the generation before it.
	Continues bool `json:"continues,omitempty"`
	// Horizon is the time from which the last run that pruned was to keep it.
	Horizon time.Time `json:"horizon,omitzero"`
	// Compacted is true where it ever was.
	Compacted bool `json:"compacted,omitempty"`

	PartitionCount int32 `json:"partition_count"`
	Replicas       int16 `json:"replicas"`
	// Configs are its own settings, and Defaults some that it took from its brokers.
	Configs  map[string]string `json:"configs,omitempty"`
	Defaults map[string]string `json:"defaults,omitempty"`
	// Partitions are those of the shard, in order.
	Partitions []*partition `json:"partitions"`
	Indexes    []index      `json:"indexes,omitempty"`
}

type partition struct {
	Partition int32 `json:"partition"`
	// Start and End bound what readers see.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Next is where a backup goes on, and Goal where the last was to end. Only an unfinished run leaves them past End.
	Next int64 `json:"next"`
	Goal int64 `json:"goal"`
	// Epoch is the leader epoch of the record before Next, or -1.
	Epoch  int32   `json:"leader_epoch"`
	Gaps   []gap   `json:"gaps,omitempty"`
	Pruned *pruned `json:"pruned,omitempty"`
}

// pruned is the records that were saved and have been dropped, which reach up to the start of their partition.
type pruned struct {
	From    int64 `json:"from"`
	MaxTime int64 `json:"max_time"`
}

// gap is offsets that were gone before they could be saved.
type gap struct {
	From  int64       `json:"from"`
	To    int64       `json:"to"`
	Cause event.Cause `json:"cause"`
	// They were written between After and Before.
	After  time.Time `json:"after,omitzero"`
	Before time.Time `json:"before"`
}

func (g gap) in(tp topology.TopicPartition) event.Gap {
	return event.Gap{Topic: tp.Topic, Partition: tp.Partition, From: g.From, To: &g.To, Cause: g.Cause}
}

// file is how one stored file is named by another.
type file struct {
	Name   string `json:"file"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// SavedAt is, for an index, that of its first entry.
	SavedAt time.Time `json:"saved_at"`
}

func (f file) stored() file { return f }

func (file) widen(*bounds) *bounds { return nil }

// index is a file that lists segments, or files of commits.
type index struct {
	file
	Entries int     `json:"entries"`
	Bounds  *bounds `json:"bounds,omitempty"`
}

// bounds enclose the segments of an index, whatever their partitions, so that their size does not grow with those.
type bounds struct {
	From    int64  `json:"from"`
	To      int64  `json:"to"`
	MinTime *int64 `json:"min_time,omitempty"`
	MaxTime int64  `json:"max_time"`
}

// entry is what an index lists.
type entry interface {
	stored() file
	// widen returns bounds that enclose it too.
	widen(*bounds) *bounds
}

// segment is a file of batches of one partition.
type segment struct {
	file
	Partition int32 `json:"partition"`
	From      int64 `json:"from"`
	To        int64 `json:"to"`
	Records   int64 `json:"records"`
	// Bytes is the size of the batches, which differs from that of a compressed file.
	Bytes int64 `json:"bytes"`
	// FirstTime is the lowest among the first timestamps of the batches. The others are as in record.Packed.
	FirstTime int64  `json:"first_time"`
	MinTime   *int64 `json:"min_time,omitempty"`
	MaxTime   int64  `json:"max_time"`
}

func (s segment) widen(b *bounds) *bounds {
	if b == nil {
		return &bounds{s.From, s.To, s.MinTime, s.MaxTime}
	}
	b.From, b.To, b.MaxTime = min(b.From, s.From), max(b.To, s.To), max(b.MaxTime, s.MaxTime)
	if s.MinTime == nil || b.MinTime != nil && *s.MinTime < *b.MinTime {
		b.MinTime = s.MinTime
	}
	return b
}

// commit is a group's place. A file of commits has all that were known at one time.
type commit struct {
	Group      string `json:"group"`
	Topic      string `json:"topic"`
	Generation int    `json:"generation"`
	Partition  int32  `json:"partition"`
	Offset     int64  `json:"offset"`
	Metadata   string `json:"metadata,omitempty"`
}

func (t *Topic) compare(other *Topic) int {
	return cmp.Or(cmp.Compare(t.Name, other.Name), cmp.Compare(t.Generation, other.Generation))
}

// generation returns nil for one that the manifest lacks.
func (m *manifest) generation(name string, number int) *Topic {
	if i, found := slices.BinarySearchFunc(m.Topics, &Topic{Name: name, Generation: number}, (*Topic).compare); found {
		return m.Topics[i]
	}
	return nil
}

func (t *Topic) at(p int32) topology.TopicPartition {
	return topology.TopicPartition{Topic: t.Name, Partition: p}
}

// find returns the place of a partition, which is where it belongs if the topic lacks it.
func (t *Topic) find(number int32) (int, bool) {
	return slices.BinarySearchFunc(t.Partitions, number, func(p *partition, number int32) int { return cmp.Compare(p.Partition, number) })
}

func shardFolder(shard int) string    { return fmt.Sprint("shard-", shard) }
func manifestFolder(shard int) string { return path.Join(shardFolder(shard), "manifests") }
func groupFolder(shard int) string    { return path.Join(shardFolder(shard), "groups") }

func manifestName(shard int, number int64) string {
	return fmt.Sprintf("%s/%020d.json.zst", manifestFolder(shard), number)
}

// manifestNames returns that of a manifest, and that of its copy.
func manifestNames(shard int, number int64) []string {
	return []string{manifestName(shard, number), manifestName(shard, number) + ".copy"}
}

// folder differs between any two topics, also where a file system ignores case or limits a name to 255 bytes.
func (t *Topic) folder(shard int) string {
	const longest = 200
	name := t.Name
	if len(name) > longest || name != strings.ToLower(name) {
		name = fmt.Sprintf("%.*s~%08x", longest, name, crc32.ChecksumIEEE([]byte(name)))
	}
	return fmt.Sprintf("%s/topics/%s@%d", shardFolder(shard), name, t.Generation)
}

// tagged matches the name of a file, and has the number of the manifest that was to name it first.
var tagged = regexp.MustCompile(`(?:\.(\d+)-[a-z2-7]{8}\.[^/]+|/manifests/(\d{20})\.json\.zst[^/]*)$`)

// numberOf returns false for a file that no backup has written.
func numberOf(name string) (int64, bool) {
	match := tagged.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	number, err := strconv.ParseInt(match[1]+match[2], 10, 64)
	return number, err == nil
}
