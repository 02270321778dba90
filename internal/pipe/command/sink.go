package command

import (
	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/stream"
)

// Sink is a pipe.Sink that runs a command for each batch. The records count as written once it has exited 0.
type Sink struct {
	Command
	Format format.Format

	flow *pipe.Flow
	in   input
}

// Open implements pipe.Sink.
func (s *Sink) Open(f *pipe.Flow) (pipe.Terms, error) {
	s.flow = f
	stream.Watch(f.Stop, s.Stdout, f.Fail)
	return pipe.Terms{}, nil
}

// Room implements pipe.Sink.
func (s *Sink) Room() int { return s.in.room(s.MaxRecords) }

// Write implements pipe.Sink.
func (s *Sink) Write(b *record.Batch) error {
	for i := range b.Entries {
		s.in.add(&b.Entries[i], s.Format)
	}
	return nil
}

// Commit implements pipe.Sink.
func (s *Sink) Commit(pipe.Position) error {
	if s.in.Written == 0 {
		return nil
	}
	defer s.in.reset()
	err := s.handle(s.flow.Signals, &s.in)
	if err == nil {
		s.flow.Account.Enter(s.in.Outcomes)
	}
	return err
}

// Close implements pipe.Sink.
func (*Sink) Close(cause error) error { return cause }
