// Package job runs work that can be killed at any moment and run again. The
// position in the source is committed at the destination, in one atomic step with
// the data: into Kafka by a transaction that holds a checkpoint record, and into a
// file by a position file that holds its length.
package job

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/logfile"
	"ksteady/internal/topology"
)

// version is that of checkpoints and position files.
const version = 1

// Checkpoint is the value of a job's record in the job topic.
type Checkpoint struct {
	Version int `json:"version"`
	// Sequence counts the job's transactions.
	Sequence int64     `json:"sequence"`
	Time     time.Time `json:"time"`
	Instance Instance  `json:"instance"`
	// Finished is true where the run came to the end of its source.
	Finished bool `json:"finished"`
	// Records counts those delivered by all runs.
	Records int64  `json:"records"`
	Failed  Failed `json:"failed,omitzero"`
	// Target is zero where each record names its topic.
	Target Topic `json:"target,omitzero"`

	// A job has one of these.
	Files *FilesPosition `json:"files,omitempty"`
	Copy  *CopyPosition  `json:"copy,omitempty"`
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

// Failed is the account of a job's bad records.
type Failed struct {
	Records int64 `json:"records"`
	// Unreported counts those that no exit code has told of yet.
	Unreported int64 `json:"unreported"`
	// FileLength is that of the failed file with all of them in it.
	FileLength int64 `json:"file_length"`
}

// Topic tells a topic from others of the same name.
type Topic struct {
	Name string           `json:"name"`
	ID   topology.TopicID `json:"id,omitzero"`
}

// FilesPosition is how far a job has sent its files.
type FilesPosition struct {
	Framing   format.Framing     `json:"framing,omitempty"`
	Delimiter []byte             `json:"delimiter_base64,omitempty"`
	Positions []logfile.Position `json:"positions"`
}

// CopyPosition is how far a job has copied its topic.
type CopyPosition struct {
	Cluster string `json:"cluster_id"`
	Topic   string `json:"topic"`
	// Partitions is empty where all are copied.
	Partitions []int32 `json:"partitions,omitempty"`
	// Starts has the first offset that was copied of each partition, unless that is 0.
	Starts map[int32]int64 `json:"starts,omitempty"`
	Next   []consume.Next  `json:"next"`
	// These are true once any run has placed records by key, or passed them through a command.
	Repartitioned bool `json:"repartitioned,omitempty"`
	Transformed   bool `json:"transformed,omitempty"`
}

// decode reads a checkpoint or a position file into stored.
func decode[T Checkpoint | position](data []byte, stored *T) error {
	var head struct{ Version int }
	switch err := json.Unmarshal(data, &head); {
	case err != nil || head.Version < 1:
		return errors.New("it is not one that ksteady wrote")
	case head.Version > version:
		return hint.With(fmt.Errorf("it has version %d, and this ksteady reads up to %d", head.Version, version), "upgrade ksteady")
	}
	return json.Unmarshal(data, stored)
}

// MismatchError says that a job cannot go on from its checkpoint, because it is of
// other work. Run adds the way out.
type MismatchError struct{ Reason string }

func (e *MismatchError) Error() string { return e.Reason }

// Mismatch returns a MismatchError.
func Mismatch(format string, args ...any) error { return &MismatchError{fmt.Sprintf(format, args...)} }

// Work says what the job does, to follow "it".
func (c *Checkpoint) Work() string {
	target := c.Target.Name
	if target == "" {
		target = "the topics that their records name"
	}
	if c.Copy != nil {
		source := c.Copy.Topic
		if len(c.Copy.Partitions) > 0 {
			source = fmt.Sprintf("partitions %s of %s", topology.IDs(c.Copy.Partitions), source)
		}
		return fmt.Sprintf("copies %s in cluster %s to %s", source, c.Copy.Cluster, target)
	}
	if c.Files == nil || len(c.Files.Positions) == 0 {
		return "sends files to " + target
	}
	source := c.Files.Positions[0].Path
	if more := len(c.Files.Positions) - 1; more > 0 {
		source += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Sprintf("sends %s to %s", source, target)
}

// place says where the job goes on.
func (c *Checkpoint) place() string {
	if c.Copy != nil {
		return PlaceOf(c.Copy.Next)
	}
	if c.Files == nil || len(c.Files.Positions) == 0 {
		return "the start"
	}
	last := c.Files.Positions[len(c.Files.Positions)-1]
	return fmt.Sprintf("line %d of %s", last.Line+1, last.Path)
}

// PlaceOf names some offsets in a few words.
func PlaceOf(next []consume.Next) string {
	const most = 3
	var parts []string
	for _, n := range next[:min(len(next), most)] {
		parts = append(parts, fmt.Sprintf("%s offset %d", n.TopicPartition, n.Offset))
	}
	if len(next) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(next)-most))
	}
	return strings.Join(parts, ", ")
}
