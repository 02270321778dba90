package pipe

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/flow"
	"ksteady/internal/event"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/logfile"
	"ksteady/internal/topology"
)

// The JSON of the types in this file is stored in checkpoints and position files.

// Version is that of checkpoints and position files.
const Version = 2

// VersionOf returns the version of a checkpoint or a position file, if it can be read.
func VersionOf(stored []byte) (int, error) {
	var head struct{ Version int }
	switch err := json.Unmarshal(stored, &head); {
	case err != nil || head.Version < 1:
		return 0, errors.New("it is not one that ksteady wrote")
	case head.Version > Version:
		return 0, hint.With(fmt.Errorf("it has version %d, and this ksteady reads up to %d", head.Version, Version), "upgrade ksteady")
	}
	return head.Version, nil
}

// Subject is what a position is a place in: some topics, or else files.
type Subject struct {
	Cluster string `json:"cluster_id,omitempty"`
	// Topics are names, or with Regex patterns.
	Topics []string `json:"topics,omitempty"`
	Regex  bool     `json:"regex,omitempty"`
	// Partitions is empty where all are read.
	Partitions []int32 `json:"partitions,omitempty"`

	Framing   format.Framing `json:"framing,omitempty"`
	Delimiter []byte         `json:"delimiter_base64,omitempty"`
}

// Differs says what s is, where that is not what other is.
func (s Subject) Differs(other Subject) string {
	switch {
	case s.Cluster != other.Cluster:
		return "records of another cluster, " + s.Cluster
	case !slices.Equal(s.Topics, other.Topics) || s.Regex != other.Regex:
		return "records of other topics: " + strings.Join(s.Topics, " ")
	case !slices.Equal(s.Partitions, other.Partitions) && len(s.Partitions) == 0:
		return "records of all partitions"
	case !slices.Equal(s.Partitions, other.Partitions):
		return "records of other partitions: " + topology.IDs(s.Partitions)
	case s.Framing != other.Framing || !bytes.Equal(s.Delimiter, other.Delimiter):
		return "split its files into records in another way: as " + cmp.Or(string(s.Framing), "lines")
	}
	return ""
}

// ErrOtherSource is the error of a source that finds nothing of its own in a position.
var ErrOtherSource = errors.New("this is another source")

// Position is how far a source has been read. It has an entry for each topic by its name,
// or for each file by its absolute path.
type Position map[string]Entry

// Entry has one of its fields. Among entries that have moved, the zero Entry removes one.
type Entry struct {
	Topic *TopicPosition    `json:"topic,omitempty"`
	File  *logfile.Position `json:"file,omitempty"`
}

// TopicPosition is how far a topic has been read. It does not change once it is in a Position.
type TopicPosition struct {
	ID topology.TopicID `json:"id,omitzero"`
	// Current is when the reading began, or last had all that the topic held.
	Current    time.Time           `json:"current,omitzero"`
	Partitions []PartitionPosition `json:"partitions"`
}

// PartitionPosition is how far a partition has been read.
type PartitionPosition struct {
	Partition int32 `json:"partition"`
	// Start is where the first run began.
	Start  int64 `json:"start,omitempty"`
	Offset int64 `json:"offset"`
	// Epoch is the leader epoch of the record before Offset, or -1.
	Epoch int32 `json:"leader_epoch"`
	// Passed has the damaged offsets of an archive that the reading has gone past. They stay missing, even once the archive is mended.
	Passed []event.Gap `json:"passed,omitempty"`
}

// Equal reports whether two are at the same place. Passed changes only with that.
func (at PartitionPosition) Equal(other PartitionPosition) bool {
	return at.Partition == other.Partition && at.Start == other.Start && at.Offset == other.Offset && at.Epoch == other.Epoch
}

// Apply enters the entries that have moved.
func (p Position) Apply(moved Position) {
	maps.Copy(p, moved)
	for name, entry := range moved {
		if entry == (Entry{}) {
			delete(p, name)
		}
	}
}

// Advance enters partitions that have moved, and returns the entries that this has changed.
// current is as in TopicPosition, or zero.
func (p Position) Advance(partitions []consume.Next, current time.Time) (moved Position) {
	moved, first := make(Position), len(p) == 0
	for _, next := range partitions {
		t := moved[next.Topic].Topic
		if t == nil {
			t = &TopicPosition{ID: next.ID, Current: time.Now().UTC()}
			if old := p[next.Topic].Topic; old != nil && !next.ID.Replaces(old.ID) { // a pattern may meet a new topic of an old name
				t.Current, t.Partitions = flow.Latest(current, old.Current).UTC(), slices.Clone(old.Partitions)
			}
			moved[next.Topic] = Entry{Topic: t}
		}
		i, known := slices.BinarySearchFunc(t.Partitions, next.Partition, func(at PartitionPosition, partition int32) int { return cmp.Compare(at.Partition, partition) })
		if !known {
			if t.Partitions = slices.Insert(t.Partitions, i, PartitionPosition{Partition: next.Partition}); first {
				t.Partitions[i].Start = next.Offset
			}
		}
		t.Partitions[i].Offset, t.Partitions[i].Epoch = next.Offset, next.Epoch
	}
	p.Apply(moved)
	return moved
}

// Next returns the partitions of all topics, in order.
func (p Position) Next() (all []consume.Next) {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if t := p[name].Topic; t != nil {
			for _, at := range t.Partitions {
				all = append(all, consume.Next{TopicPartition: topology.TopicPartition{Topic: name, Partition: at.Partition}, ID: t.ID, Offset: at.Offset, Epoch: at.Epoch})
			}
		}
	}
	return all
}

// String says in a few words where the reading goes on.
func (p Position) String() string {
	const most = 3
	var parts []string
	for _, next := range p.Next() {
		parts = append(parts, fmt.Sprintf("%s offset %d", next.TopicPartition, next.Offset))
	}
	if len(parts) > most {
		parts = append(parts[:most], fmt.Sprintf("and %d more", len(parts)-most))
	}
	for _, path := range slices.Sorted(maps.Keys(p)) {
		if at := p[path].File; at != nil { // the first that is unfinished, or else the last
			if parts = []string{fmt.Sprintf("line %d of %s", at.Line+1, path)}; at.Offset < at.Prefix.Size {
				break
			}
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "the start")
}

// PartitionsV1 is the position in topics as version 1 stored it.
type PartitionsV1 []struct {
	topology.TopicPartition
	ID     topology.TopicID `json:"topic_id"`
	Offset int64            `json:"offset"`
	Epoch  int32            `json:"leader_epoch"`
}

// Position returns the same in today's form, given the first offset read of each partition,
// and when it was stored.
func (v1 PartitionsV1) Position(starts map[int32]int64, stored time.Time) Position {
	p := make(Position)
	for _, next := range v1 { // they are in order
		t := cmp.Or(p[next.Topic].Topic, &TopicPosition{ID: next.ID, Current: stored})
		t.Partitions = append(t.Partitions, PartitionPosition{Partition: next.Partition, Start: starts[next.Partition], Offset: next.Offset, Epoch: next.Epoch})
		p[next.Topic] = Entry{Topic: t}
	}
	return p
}
