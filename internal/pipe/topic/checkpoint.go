package topic

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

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
	Records int64        `json:"records"`
	Failed  Failures     `json:"failed,omitzero"`
	Source  pipe.Subject `json:"source"`
	// Target is zero where each record names its topic.
	Target   Identity      `json:"target,omitzero"`
	Settings pipe.Settings `json:"settings,omitzero"`
	Changes

	// Position has a record of its own for each entry, whose key is the job's name, a colon
	// and the entry's name. So a transaction writes only those that have moved.
	Position pipe.Position `json:"-"`
	// Pairs, of a copy, have a record each too, whose name is # and their slot.
	Pairs []Pair `json:"-"`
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
	c.Position, unwritten = make(pipe.Position), make(pipe.Position)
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
		case strings.HasPrefix(name, "#"):
			slot, _ := strconv.Atoi(name[1:])
			pair := Pair{Slot: slot}
			err = cmp.Or(err, json.Unmarshal(value, &pair))
			c.Pairs = append(c.Pairs, pair)
		default:
			var entry pipe.Entry
			err = cmp.Or(err, json.Unmarshal(value, &entry))
			c.Position[name] = entry
		}
	}
	slices.SortFunc(c.Pairs, func(a, b Pair) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return c, unwritten, err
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

// encode returns the records of the checkpoint, and of the entries and pairs that have changed.
// They are told from a source's by having no origin.
func (c *Checkpoint) encode(topic, job string, moved pipe.Position, pairs []Pair) (batch record.Batch) {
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
	for _, pair := range pairs {
		value, _ := json.Marshal(pair)
		add(fmt.Sprintf("%s:#%d", job, pair.Slot), value)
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

func mismatchf(format string, args ...any) error { return mismatch{fmt.Errorf(format, args...)} }

// checkTarget refuses any other topic than the one that the job has written to.
func (c *Checkpoint) checkTarget(target Identity) error {
	switch {
	case c.Version > 0 && c.Target.Name != target.Name:
		return mismatchf("it %s, and this is another target", c.work())
	case target.ID.Replaces(c.Target.ID):
		return mismatchf("its target %s has been deleted and created again, and lacks what was sent", target.Name)
	}
	return nil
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

func (c *Checkpoint) otherSource() error {
	return mismatchf("it %s, and %w", c.work(), pipe.ErrOtherSource)
}
