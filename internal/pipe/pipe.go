// Package pipe moves records from one source, through stages, into one sink, and keeps
// the account of every one. The packages below it have the sources, stages and sinks.
package pipe

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/record"
)

// Source is where records come from.
type Source interface {
	// Subject says what it reads. A sink that keeps a position keeps that with it.
	Subject() Subject
	// Read writes batches to the flow until its end, an error, or the flow's Stop. It
	// commits before it waits for more, and whenever the flow has no room. Where the
	// sink keeps a position, it goes on from that, and first commits where it starts.
	Read(*Flow) error
	// Progress may be called at any time.
	Progress() Progress
	// Place says where a Read that ended early has left the source, or is empty.
	Place() string
}

// Previewer is a Source that can show its records before a run.
type Previewer interface {
	// Preview lends visit those that are there now and can be read again, in any order, for as long as it wants more.
	Preview(ctx context.Context, visit func(*record.Batch) (more bool, err error)) error
}

// Progress is how far a source has come, in any unit.
type Progress = consume.Progress

// Stage changes the entries of a batch, or gives them an Outcome. It leaves alone those
// that have been dropped. With an error it cuts a borrowed batch before the first entry
// that it has not dealt with; in any other batch it fails them, since they may be the only copy.
type Stage func(context.Context, *record.Batch) error

// Sink is where records go. It enters the end of each in the flow's Account.
type Sink interface {
	// Open is called before the source reads. Unless it fails, Close is called after.
	Open(*Flow) (Terms, error)
	// Room returns how many more entries to write before a Commit.
	Room() int
	// Write takes over a batch, unless that is borrowed.
	Write(*record.Batch) error
	// Commit is given the entries of the position that have moved with what was written.
	// A sink that keeps them makes the two durable together. A sink that a group reads
	// into returns once all is safely out, or else consume.ErrKept.
	Commit(moved Position) error
	// Close is told why the reading ended, which is nil at its end. It returns the error of the run.
	Close(cause error) error
}

// Terms are what a sink asks of the source.
type Terms struct {
	// From is where to go on. It is empty for new work, and nil where the sink keeps no position.
	From Position
	// Resumed is true where an earlier run has committed, even if it had nothing to read.
	Resumed bool
	// MaxSize, unless zero, is the size past which no record can be written, and
	// SizeHint the hint for one that is.
	MaxSize  int
	SizeHint string
}

// ErrRewind is returned by the Close of a sink that is to be opened again, and to go on from
// its position: it has lost what was written since some Commit, or it works in rounds.
var ErrRewind = errors.New("going back to the last commit")

// Pipe is the plan of a run.
type Pipe struct {
	Source  Source
	Stages  []Stage
	Sink    Sink
	Account *Account
	// Settings describes the stages. MayChange lets that differ from an earlier run's.
	Settings  Settings
	MayChange bool
	// Turn is held while a batch goes through the stages and into the sink. Whoever uses any of the stages meanwhile holds it too.
	Turn sync.Mutex
}

// Run moves records until the end of the source, a fault or a signal. The error says why it
// ended early. Whether all went well is for the Account to say.
func (p *Pipe) Run(signals client.Signals) error {
	for {
		if err := p.pass(signals); !errors.Is(err, ErrRewind) {
			return err
		}
	}
}

func (p *Pipe) pass(signals client.Signals) (err error) {
	f := &Flow{Signals: signals, Subject: p.Source.Subject(), Account: p.Account, Settings: p.Settings.with(nil), MayChange: p.MayChange, pipe: p}
	f.Stop, f.Fail = context.WithCancelCause(signals.Stop)
	defer f.Fail(nil)
	if f.Terms, err = p.Sink.Open(f); err != nil {
		return err
	}
	err = p.Source.Read(f)
	// A source takes every error for its own, and may have named its cluster in it.
	for _, foreign := range []error{f.failure, context.Cause(f.Stop)} {
		if foreign != nil && errors.Is(err, foreign) {
			err = foreign
		}
	}
	if errors.Is(err, consume.ErrEnough) {
		err = nil
	}
	return p.Sink.Close(err)
}

// Sift runs the stages, and counts and removes the entries that they drop. The rest stay uncounted.
func (p *Pipe) Sift(ctx context.Context, b *record.Batch) error {
	err := Apply(ctx, p.Stages, b)
	p.Account.sweep(b, false)
	return err
}

// Apply runs stages in turn. One that fails leaves the later ones what it has dealt with.
func Apply(ctx context.Context, stages []Stage, b *record.Batch) (err error) {
	for _, stage := range stages {
		err = cmp.Or(stage(ctx, b), err) // a later error is of an earlier entry
	}
	return err
}

// Flow is one pass of a pipe, as its source and its sink see it.
type Flow struct {
	// Signals has a Stop that Fail ends too.
	client.Signals
	// Fail stops the reading. It may be called at any time.
	Fail context.CancelCauseFunc
	Terms
	Subject Subject
	// These are those of the pipe, and Settings is not nil.
	Account   *Account
	Settings  Settings
	MayChange bool
	// Leftover, where the source has set it, returns input that was taken after the reading
	// had stopped, as a failed entry. A sink that saves those asks as late as it can.
	Leftover func() record.Batch
	// Once is set by a source that cannot be read again, before its first Write.
	Once bool

	pipe *Pipe
	// failure is the last error of a stage or the sink, and broken that of the sink.
	failure, broken error
}

// Room returns how many more entries to write before a Commit.
func (f *Flow) Room() int { return f.pipe.Sink.Room() }

// Write takes a batch through the stages to the sink. After the error of a stage, the entries
// that are left in a borrowed batch have been written, and a Commit covers them. After one of
// the sink, every Commit fails.
func (f *Flow) Write(b *record.Batch) error {
	if f.broken != nil {
		return f.broken
	}
	f.pipe.Turn.Lock()
	defer f.pipe.Turn.Unlock()
	err := Apply(f.Stop, f.pipe.Stages, b)
	f.Account.sweep(b, true)
	f.broken = f.pipe.Sink.Write(b)
	err = cmp.Or(f.broken, err)
	f.failure = cmp.Or(err, f.failure)
	return err
}

// Commit is that of the sink.
func (f *Flow) Commit(moved Position) error {
	if f.broken != nil {
		return f.broken
	}
	err := f.pipe.Sink.Commit(moved)
	if err != nil && !errors.Is(err, consume.ErrKept) {
		f.failure, f.broken = err, err
	}
	return err
}

// Sift is that of the pipe, for a source that chooses among the records which the stages pass.
func (f *Flow) Sift(b *record.Batch) error { return f.pipe.Sift(f.Stop, b) }
