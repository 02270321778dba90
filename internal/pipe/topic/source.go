// Package topic has the sources and sinks that are topics. A Job is the sink that commits
// the position of its source with the records, so that it can be killed and run again.
package topic

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/pipe"
	"ksteady/internal/topology"
)

// Source is a pipe.Source that reads topics in order, alone or in a group.
type Source struct {
	// Cluster has the topics, unless Archive is set.
	Cluster *client.Cluster
	Archive Log
	Options consume.Options
	// Patterns are those of the cluster's scope, where Options names no topics.
	Patterns []string
	// Tracked makes it read as for a sink that keeps a position, even where that keeps none.
	Tracked bool
	// First has offsets up to which a tracked read that has an end takes their topics before anything else, unless
	// it is past them already. AfterFirst is then given those topics.
	First      inspect.Offsets
	AfterFirst func(topics []string)

	consumer atomic.Pointer[Reader]
}

// Subject implements pipe.Source.
func (s *Source) Subject() pipe.Subject {
	subject := pipe.Subject{Cluster: s.log().ClusterID(), Topics: slices.Sorted(slices.Values(s.Options.Topics)), Partitions: s.Options.Partitions}
	if len(s.Patterns) > 0 {
		subject.Topics, subject.Regex = s.Patterns, true
	}
	return subject
}

// Progress implements pipe.Source. It counts offsets.
func (s *Source) Progress() pipe.Progress {
	if consumer := s.consumer.Load(); consumer != nil {
		return (*consumer).Progress()
	}
	return pipe.Progress{}
}

// Place implements pipe.Source.
func (s *Source) Place() string {
	if consumer := s.consumer.Load(); consumer != nil {
		return "at " + pipe.Position{}.Advance((*consumer).Position(), time.Time{}).String()
	}
	return ""
}

// Read implements pipe.Source.
func (s *Source) Read(f *pipe.Flow) error {
	opts := s.options(f)
	if f.From == nil && !s.Tracked {
		return s.read(f, opts, flusher{f})
	}
	position := make(pipe.Position)
	maps.Copy(position, f.From)
	if err := s.checkTombstones(f); err != nil {
		return s.Cluster.Config().Blame(err)
	}
	var met damage
	if s.Archive != nil {
		opts.OnMissing = met.watch(position, opts.OnMissing)
	}
	opts.Resume = &consume.Resume{From: position.Next(), Reached: func(next []consume.Next) error {
		moved := position.Advance(next, (*s.consumer.Load()).CurrentAt())
		met.enter(moved)
		return f.Commit(moved)
	}}
	if f.Resumed { // even where it had no partition to read
		opts.Start = consume.Position{}
	}
	if first := opts; len(s.First) > 0 {
		passed := s.pastFirst(position)
		first.Until = maps.Clone(s.First)
		maps.DeleteFunc(first.Until, func(tp topology.TopicPartition, _ int64) bool { return passed[tp.Topic] })
		if err := s.read(f, first, tracker{f}); err != nil {
			return err
		}
		s.AfterFirst(slices.Collect(maps.Keys(topology.ByTopic(slices.Collect(maps.Keys(first.Until))))))
		opts.Resume.From = position.Next()
	}
	return s.read(f, opts, tracker{f})
}

// pastFirst returns the topics of which more has been read than First says.
func (s *Source) pastFirst(position pipe.Position) map[string]bool {
	passed := make(map[string]bool)
	for name, entry := range position {
		passed[name] = slices.ContainsFunc(entry.Topic.Partitions, func(at pipe.PartitionPosition) bool {
			return at.Offset > max(at.Start, s.First[topology.TopicPartition{Topic: name, Partition: at.Partition}])
		})
	}
	return passed
}

func (s *Source) options(f *pipe.Flow) consume.Options {
	opts := s.Options
	opts.OnMissing = func(gap event.Gap) {
		if f.Account.Miss(gap, nil); s.Options.OnMissing != nil {
			s.Options.OnMissing(gap)
		}
	}
	return opts
}

func (s *Source) read(f *pipe.Flow, opts consume.Options, sink consume.Sink) error {
	consumer, err := s.log().Open(f.Stop, opts)
	if err == nil {
		s.consumer.Store(&consumer)
		err = consumer.Run(f.Signals, sink)
	}
	return s.log().Blame(err)
}

func (s *Source) log() Log { return LogOf(s.Cluster, s.Archive) }

// flusher is a flow as a consume.Sink.
type flusher struct{ *pipe.Flow }

func (f flusher) Flush() error { return f.Commit(nil) }

// tracker leaves the commit until the consumer has said how far it has come, which it does next.
type tracker struct{ *pipe.Flow }

func (tracker) Flush() error { return nil }
