// Package rolllock keeps the lock and the progress of a roll in a topic.
//
// Kafka has no compare-and-set, but a log gives one: each record names the offset that its
// writer expects it to get, and counts only if it has got it. So of two processes that have
// read the same state, only one can follow it, and the acknowledgement tells each which.
package rolllock

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/fetch"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// Topic is that of the lock.
const Topic = topology.RollTopic

// version is that of an Entry. A later release must go on reading this one, and all before it.
const version = 2

var partition = topology.TopicPartition{Topic: Topic}

// Entry is one record of the topic.
type Entry struct {
	Version int `json:"version"`
	// Offset is where the record must be in order to count.
	Offset int64 `json:"offset"`
	// Lease is how long the lock lasts without another record. It is 0 once released.
	Lease event.Milliseconds `json:"lease_ms"`
	Roll  *topology.Roll     `json:"roll"`

	written time.Time
}

// DiedInCommand reports whether the entry, once it has lapsed, is of a roll whose command may have outlived it.
func (e *Entry) DiedInCommand() bool { return e != nil && e.Lease > 0 && e.Roll.Current().InCommand() }

// Last asks once for the last entry that counts, which may be nil, and the end of the log.
func Last(ctx context.Context, c *client.Cluster) (last *Entry, end int64, err error) {
	s := c.Snapshot()
	if err := c.PartitionFault(s, partition); err != nil {
		return nil, 0, err
	}
	offsets, err := inspect.AskLeaders(ctx, c, s, []topology.TopicPartition{partition}, inspect.Question{At: inspect.Earliest}, inspect.Question{At: inspect.Latest})
	if err != nil {
		return nil, 0, err
	}
	leader, _ := s.Broker(s.Partition(partition).Leader)
	start, end := offsets[0].Offsets[partition], offsets[1].Offsets[partition]
	for before, width := end, int64(1); last == nil && before > start; before, width = before-width, 8*width {
		err := fetch.ReadSpan(ctx, c.SlowBroker(leader.Addr()), fetch.Span{TopicPartition: partition, Start: max(before-width, start), End: before}, func(r *record.Record) {
			if e := parse(r); e != nil {
				last = e
			}
		})
		if err != nil {
			return nil, 0, err
		}
	}
	if last != nil && last.Version > version {
		return nil, 0, fault.Misconfigured(nil, fmt.Sprintf("%s was last written by a later release of ksteady", Topic), "roll with that release")
	}
	return last, end, nil
}

// parse returns nil for a record that does not count.
func parse(r *record.Record) *Entry {
	e := &Entry{written: r.Timestamp}
	err := json.Unmarshal(r.Value, e)
	if e.Version < 1 || e.Offset != r.Offset || e.Version <= version && (err != nil || e.Roll == nil) {
		return nil
	}
	if e.Version == 1 {
		inferSuccess(e.Roll)
	}
	return e
}

// inferSuccess adds what version 1 did not store. A step went on to its next phase only when its command had succeeded.
func inferSuccess(roll *topology.Roll) {
	for _, s := range roll.Steps {
		for i := range s.Nodes {
			s.Nodes[i].Stopped = s.Phase == topology.Starting
			s.Nodes[i].Succeeded = s.Phase == topology.Rejoining || s.Phase == topology.Electing || s.Phase == topology.Done
		}
	}
}
