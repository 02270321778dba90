package copier

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"ksteady/internal/client"
	"ksteady/internal/filter"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/job"
	"ksteady/internal/pipeline"
	"ksteady/internal/record"
)

// sinkError is a fault that is not the source cluster's.
type sinkError struct{ error }

func (e sinkError) Unwrap() error { return e.error }

// sink is the consume.Sink that turns records into the batches of the next step.
type sink struct {
	*Copier
	ctx               context.Context
	builder           record.Builder
	ready             []record.Batch
	scratch           scratch
	maxEntries, added int

	// command is set with Exec. printed is its output, and given and got count
	// the records on either side of it.
	command           *pipeline.Output
	printed           bytes.Buffer
	complaint         pipeline.LastLine
	given, total, got int
}

func newSink(signals client.Signals, c *Copier, limits job.Limits) *sink {
	s := &sink{Copier: c, ctx: signals.Stop, maxEntries: limits.MaxEntries}
	if c.Exec != nil {
		command := *c.Exec
		command.Stdout, command.Stderr = &s.printed, io.MultiWriter(&s.complaint, command.Stderr)
		command.MaxRecords = limits.MaxEntries
		s.command = command.Output(signals)
		s.command.Format = format.Envelope(false)
	}
	return s
}

// Write implements consume.Sink.
func (s *sink) Write(r *record.Record) (printed, full bool, err error) {
	if result := s.Filter.Test(r); result != filter.Matches {
		if result == filter.Untested {
			s.Untested++
		}
		return false, false, nil
	}
	if !s.Repartition && int(r.Partition) >= s.partitions {
		err = s.requirePartitions(s.ctx, int(r.Partition)+1)
	}
	if err == nil {
		r, err = s.scratch.translated(s.ctx, s.Copier, r)
	}
	if err != nil {
		return false, false, sinkError{err}
	}
	if s.command != nil {
		_, full, err = s.command.Write(r)
		s.given++
		return true, full, err
	}
	e := record.Entry{Record: *r, Line: r.Offset, From: r.Partition}
	s.address(&e)
	s.builder.Add(record.Origin{Topic: s.Source.Topic}, &e)
	s.added++
	return true, s.builder.Room() == 0 || s.added == s.maxEntries, nil
}

func (s *sink) address(e *record.Entry) {
	if e.Topic = s.Target.Topic; s.Repartition {
		e.Partition = record.AnyPartition
	}
}

// Flush implements consume.Sink. What it makes ready is safely out once the
// position after it is, and take hands on the two together.
func (s *sink) Flush() error {
	if s.command == nil {
		s.ready, s.added = s.builder.Take(), 0
		return nil
	}
	defer s.printed.Reset()
	if err := s.command.Flush(); err != nil {
		return sinkError{err}
	}
	// A shell gives only the exit code of a pipeline's last command.
	if complaint := s.complaint.Take(); complaint != "" && s.printed.Len() == 0 {
		return sinkError{hint.With(fmt.Errorf("%s printed no envelope, and said: %s", s.Exec.Name, complaint), "%s; a command that means to drop a whole batch must keep stderr quiet", s.Exec.Fate)}
	}
	s.total, s.given = s.total+s.given, 0
	var ready []record.Batch
	envelopes := format.NewReader(&s.printed, s.Source.Topic, format.ReadOptions{Framing: format.Envelopes})
	for {
		batch, err := envelopes.Next(record.MaxBatch)
		batch.Origin = record.Origin{Topic: s.Source.Topic}
		for i := range batch.Entries {
			e := &batch.Entries[i]
			if err == nil && e.Err != nil {
				err = fmt.Errorf("line %d: %w", e.Line, e.Err)
			}
			e.Line, e.From = e.Offset, e.Partition
			s.address(e)
		}
		if errors.Is(err, io.EOF) {
			s.ready = ready
			return nil
		} else if err != nil {
			return sinkError{hint.With(fmt.Errorf("%s printed something other than envelopes: %w", s.Exec.Name, err), "it must print JSON objects like those that it is given; %s", s.Exec.Fate)}
		}
		ready, s.got = append(ready, batch), s.got+len(batch.Entries)
	}
}

func (s *sink) take() []record.Batch {
	ready := s.ready
	s.ready = nil
	return ready
}

// conclude tells of a command that has dropped everything, which may be a mistake.
func (s *sink) conclude() {
	if s.total > 0 && s.got == 0 {
		s.Warn(hint.With(fmt.Errorf("%s printed nothing for any of its %d records", s.Exec.Name, s.total), "if that is a mistake, a job has passed them all the same: run it again under another name"))
	}
}

// scratch holds a record whose schema IDs have been translated.
type scratch struct {
	record     record.Record
	key, value []byte
}

// translated returns r, or a copy of it that is valid until the next call.
func (s *scratch) translated(ctx context.Context, c *Copier, r *record.Record) (*record.Record, error) {
	if c.Schemas != nil {
		s.record, s.key, s.value = *r, append(s.key[:0], r.Key...), append(s.value[:0], r.Value...)
		if r = &s.record; len(r.Key) > 0 {
			r.Key = s.key
		}
		if len(r.Value) > 0 {
			r.Value = s.value
		}
	}
	return r, c.translate(ctx, r)
}
