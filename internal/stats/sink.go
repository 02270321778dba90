// Package stats has the sinks that describe records instead of keeping them. Their memory
// does not grow with the number of records or keys.
package stats

import (
	"maps"
	"math"
	"slices"

	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// counting is the part of a pipe.Sink that keeps nothing. A record that is counted is written.
type counting struct{ account *pipe.Account }

func (c *counting) Open(f *pipe.Flow) (pipe.Terms, error) {
	c.account = f.Account
	return pipe.Terms{}, nil
}

func (*counting) Room() int                  { return math.MaxInt }
func (*counting) Commit(pipe.Position) error { return nil }
func (*counting) Close(cause error) error    { return cause }

func (c *counting) enter(b *record.Batch) {
	var counted pipe.Outcomes
	for i := range b.Entries {
		counted.Count(&b.Entries[i].Record)
	}
	c.account.Enter(counted)
}

// Topics is a pipe.Sink that describes each topic. It takes borrowed batches.
type Topics struct {
	counting
	listing func() *metadata.Snapshot
	chosen  []int32
	topics  map[string]*topic
	queue   *keyQueue
}

// NewTopics returns a sink for the topics that listing has, of which the chosen partitions are read, or else all.
func NewTopics(listing func() *metadata.Snapshot, chosen []int32) *Topics {
	return &Topics{listing: listing, chosen: chosen, topics: make(map[string]*topic), queue: newKeyQueue()}
}

// Write implements pipe.Sink.
func (s *Topics) Write(b *record.Batch) error {
	if len(b.Entries) > 0 {
		s.topic(b.Topic).add(b, s.queue)
		s.enter(b)
	}
	return nil
}

func (s *Topics) topic(name string) *topic {
	if s.topics[name] == nil {
		listing, partitions := s.listing(), 0
		if listed := listing.Topic(name); listed != nil {
			partitions = len(listed.Partitions)
		}
		s.topics[name] = newTopic(partitions, max(exactLimit/max(len(listing.Topics), 1), minExactLimit))
	}
	return s.topics[name]
}

// Result describes the topics in the order of their names, each with at most top keys.
func (s *Topics) Result(top int) (all []topology.TopicStats) {
	s.queue.settle()
	for _, listed := range s.listing().Topics {
		s.topic(listed.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.topics)) {
		all = append(all, s.topics[name].result(name, s.chosen, top))
	}
	return all
}
