package topic

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/client/flow"
	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/logfile"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// Checkpoint is the value of the record in the job topic whose key is the job's name.
type Checkpoint struct {
	Version int `json:"version"`
	// Sequence counts the job's transactions.
	Sequence int64     `json:"sequence"`
	Time     time.Time `json:"time"`
	Instance Instance  `json:"instance"`
	// Finished is true where the run came to the end of its source, and Stopped where it was told to end before that.
	Finished bool `json:"finished"`
	Stopped  bool `json:"stopped,omitempty"`
	// Records counts those delivered by all runs.
	Records int64          `json:"records"`
	Failed  Failures       `json:"failed,omitzero"`
	Source  pipe.Subject   `json:"source"`
	Shard   topology.Shard `json:"shard,omitzero"`
	// Target is zero where each record names its topic, and has the rule of any Naming.
	Target   Identity      `json:"target,omitzero"`
	Settings pipe.Settings `json:"settings,omitzero"`
	Changes

	// Position has a record of its own for each entry, whose key is the job's name, a colon
	// and the entry's name. So a transaction writes only those that have moved. A topic has
	// another for each further partitionsPerRecord, with a slash and a number after its name.
	Position pipe.Position `json:"-"`
	// Copies has each topic of the source by its name. Its target has a record named >TOPIC, and
	// each of its pairs one named #TOPIC/SLOT.
	Copies map[string]Copy `json:"-"`
}

const partitionsPerRecord = 1000

// clone returns a checkpoint that no later transaction changes.
func (c *Checkpoint) clone() Checkpoint {
	clone := *c
	clone.Position, clone.Copies = maps.Clone(c.Position), maps.Clone(c.Copies)
	return clone
}

// Changes says what any run of a job has done to records, which their offsets do not show.
type Changes struct {
	// Repartitioned records were placed by key, and Retimed ones given new timestamps.
	// Transformed ones were passed through a command, or chosen by other settings.
	Retimed       bool `json:"retimed,omitempty"`
	Repartitioned bool `json:"repartitioned,omitempty"`
	Transformed   bool `json:"transformed,omitempty"`
}

// Instance is one run of a job.
type Instance struct {
	ID   string `json:"id"`
	Host string `json:"host"`
	PID  int    `json:"pid"`
}

func newInstance() Instance {
	host, _ := os.Hostname() // it is only for a message
	return Instance{ID: rand.Text(), Host: host, PID: os.Getpid()}
}

// Failures counts a job's bad records.
type Failures struct {
	Records int64 `json:"records"`
	// Outstanding counts those that nobody has dealt with. They are in File, on Host.
	Outstanding int64  `json:"outstanding"`
	File        string `json:"file,omitempty"`
	Host        string `json:"host,omitempty"`
	// FileLength is that of the failed file with all of them in it.
	FileLength int64 `json:"file_length"`
}

// Identity tells a topic from others of the same name.
type Identity struct {
	Name string           `json:"name"`
	ID   topology.TopicID `json:"id,omitzero"`
}

// decodeCheckpoint reads the records of a job, by their keys. The checkpoint of a new job
// has version 0. unwritten is what the next transaction has to write for the records of the
// entries to match it: a reset leaves old ones behind, and version 1 had none.
func decodeCheckpoint(job string, records map[string][]byte) (c Checkpoint, unwritten pipe.Position, err error) {
	c.Position, c.Copies, unwritten = make(pipe.Position), make(map[string]Copy), make(pipe.Position)
	if head := records[job]; len(head) > 0 {
		if _, err = pipe.VersionOf(head); err == nil {
			err = json.Unmarshal(head, &c)
		}
		if err == nil && c.Version == 1 {
			err = c.migrate(head)
			maps.Copy(unwritten, c.Position)
		}
	}
	for key, value := range records {
		switch name, isEntry := strings.CutPrefix(key, job+":"); {
		case !isEntry:
		case c.Version < pipe.Version:
			unwritten[name] = c.Position[name]
		default:
			err = cmp.Or(err, c.enter(name, value))
		}
	}
	for _, copied := range c.Copies {
		slices.SortFunc(copied.Pairs, func(a, b Pair) int { return cmp.Compare(a.Sequence, b.Sequence) })
	}
	return c, unwritten, err
}

// enter reads any record but the job's own.
func (c *Checkpoint) enter(name string, value []byte) (err error) {
	if source, ok := strings.CutPrefix(name, ">"); ok {
		copied := c.Copies[source]
		err = json.Unmarshal(value, &copied.Target)
		c.Copies[source] = copied
		return err
	}
	if place, ok := strings.CutPrefix(name, "#"); ok {
		source, slot, _ := strings.Cut(place, "/")
		copied, pair := c.Copies[source], Pair{}
		pair.Slot, err = strconv.Atoi(slot)
		err = cmp.Or(err, json.Unmarshal(value, &pair))
		c.Copies[source] = Copy{copied.Target, append(copied.Pairs, pair)}
		return err
	}
	var entry pipe.Entry
	if err = json.Unmarshal(value, &entry); entry.Topic != nil {
		name, _, _ = strings.Cut(name, "/")
		if t, other := entry.Topic, c.Position[name].Topic; other != nil {
			t.Current, t.Partitions = flow.Latest(t.Current, other.Current), append(t.Partitions, other.Partitions...)
			slices.SortFunc(t.Partitions, func(a, b pipe.PartitionPosition) int { return cmp.Compare(a.Partition, b.Partition) })
		}
	}
	c.Position[name] = entry
	return err
}

// split returns the records of some entries by their names, less those of a topic that stored has already.
func split(moved, stored pipe.Position) pipe.Position {
	records := make(pipe.Position)
	for name, entry := range moved {
		if entry.Topic == nil || len(entry.Topic.Partitions) == 0 {
			records[name] = cmp.Or(records[name], entry) // a reset may remove the record of a block that is written again
			continue
		}
		old := blocks(stored[name].Topic)
		for n, partitions := range blocks(entry.Topic) {
			key, part := name, *entry.Topic
			if n > 0 {
				key = fmt.Sprintf("%s/%d", name, n)
			}
			if part.Partitions = partitions; !slices.EqualFunc(partitions, old[n], pipe.PartitionPosition.Equal) {
				records[key] = pipe.Entry{Topic: &part}
			}
		}
	}
	return records
}

// blocks returns the partitions of each record of a topic.
func blocks(t *pipe.TopicPosition) map[int32][]pipe.PartitionPosition {
	all := make(map[int32][]pipe.PartitionPosition)
	for _, at := range cmp.Or(t, new(pipe.TopicPosition)).Partitions {
		all[at.Partition/partitionsPerRecord] = append(all[at.Partition/partitionsPerRecord], at)
	}
	return all
}

// migrate takes the source and the position from a checkpoint of version 1, which held them both.
func (c *Checkpoint) migrate(stored []byte) error {
	var v1 struct {
		Files struct {
			Framing   format.Framing
			Delimiter []byte `json:"delimiter_base64"`
			Positions []*logfile.Position
		}
		Copy *struct {
			Changes
			Cluster    string `json:"cluster_id"`
			Topic      string
			Partitions []int32
			Starts     map[int32]int64
			Next       pipe.PartitionsV1
		}
	}
	err := json.Unmarshal(stored, &v1)
	c.Failed.Outstanding, c.Failed.Host = c.Failed.Records, c.Instance.Host
	c.Source = pipe.Subject{Framing: v1.Files.Framing, Delimiter: v1.Files.Delimiter}
	for _, at := range v1.Files.Positions {
		c.Position[at.Path] = pipe.Entry{File: at}
	}
	if old := v1.Copy; old != nil {
		c.Source = pipe.Subject{Cluster: old.Cluster, Topics: []string{old.Topic}, Partitions: old.Partitions}
		c.Changes, c.Position = old.Changes, old.Next.Position(old.Starts, c.Time)
	}
	return err
}

// encode returns the records of the checkpoint, and of the entries and copies that have changed.
// They are told from a source's by having no origin.
func (c *Checkpoint) encode(topic, job string, moved pipe.Position, changes []copyChange) (batch record.Batch) {
	add := func(key string, value []byte) {
		batch.Entries = append(batch.Entries, record.Entry{Record: record.Record{Topic: topic, Key: []byte(key), Value: value}})
	}
	for _, name := range slices.Sorted(maps.Keys(moved)) {
		value, _ := json.Marshal(moved[name]) // these types all can be
		if moved[name] == (pipe.Entry{}) {
			value = nil
		}
		add(job+":"+name, value)
	}
	for _, change := range changes {
		if value, _ := json.Marshal(change.Target); change.Target.Name != "" {
			add(job+":>"+change.source, value)
		}
		for _, pair := range change.Pairs {
			value, _ := json.Marshal(pair)
			add(fmt.Sprintf("%s:#%s/%d", job, change.source, pair.Slot), value)
		}
	}
	c.Time = time.Now().UTC()
	head, _ := json.Marshal(c)
	add(job, head)
	return batch
}

// work says what the job does, to follow "it".
func (c *Checkpoint) work() string {
	target := cmp.Or(c.Target.Name, "the topics that their records name")
	if source := strings.Join(c.Source.Topics, " "); source != "" {
		if len(c.Source.Partitions) > 0 {
			source = fmt.Sprintf("partitions %s of %s", topology.IDs(c.Source.Partitions), source)
		}
		return fmt.Sprintf("copies %s in cluster %s to %s", source, c.Source.Cluster, target)
	}
	switch paths := slices.Sorted(maps.Keys(c.Position)); len(paths) {
	case 0:
		return "sends files to " + target
	case 1:
		return fmt.Sprintf("sends %s to %s", paths[0], target)
	default:
		return fmt.Sprintf("sends %s and %d more to %s", paths[0], len(paths)-1, target)
	}
}

// mismatch says that a job cannot go on from its checkpoint, because that is of other work.
type mismatch struct{ error }

func (m mismatch) Unwrap() error { return m.error }

func mismatchf(format string, args ...any) error { return mismatch{fmt.Errorf(format, args...)} }

// checkTarget refuses any other topic than the one that the job has written to.
func (c *Checkpoint) checkTarget(target Identity) error {
	switch {
	case c.Version > 0 && c.Target.Name != target.Name:
		return mismatchf("it %s, and this is another target", c.work())
	case target.ID.Replaces(c.Target.ID):
		return errRecreated(target.Name)
	}
	return nil
}

var errTargetLost = errors.New("has been deleted")

func errRecreated(target string) error {
	return mismatchf("its target %s %w and created again, and lacks what was sent", target, errTargetLost)
}

// checkSource refuses other topics than the job has read, and files that are split in another way.
func (c *Checkpoint) checkSource(source pipe.Subject) error {
	switch difference := c.Source.Differs(source); {
	case c.Version == 0 || difference == "":
	case len(c.Source.Topics)+len(source.Topics) > 0:
		return c.otherSource()
	case len(c.Position) > 0:
		return mismatchf("it has %s", difference)
	}
	return nil
}

// checkSources refuses a topic that has taken the name of one which the job has read.
func (c *Checkpoint) checkSources(moved pipe.Position) error {
	for name, entry := range moved {
		if old := c.Position[name].Topic; old != nil && entry.Topic != nil && entry.Topic.ID.Replaces(old.ID) {
			return fmt.Errorf("topic %q %w", name, consume.ErrRecreated)
		}
	}
	return nil
}

func (c *Checkpoint) otherSource() error {
	return mismatchf("it %s, and %w", c.work(), pipe.ErrOtherSource)
}
