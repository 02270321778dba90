package consume

import (
	"errors"
	"math"

	"ksteady/internal/record"
)

// Sink is where a Consumer puts records.
type Sink interface {
	// Room returns how many more records to write before a Flush.
	Room() int
	// Write takes a borrowed batch, which it may change. With an error it cuts the
	// batch after the last entry that it has taken.
	Write(*record.Batch) error
	// Flush returns once all that was written is safely out. Only then may
	// those records be committed. With ErrKept they are not, and the read goes on.
	Flush() error
}

var (
	// ErrEnough is returned by a Write to end the read without a fault.
	ErrEnough = errors.New("enough has been read")
	// ErrKept is returned by the Flush of a Sink that needs later records before it can
	// finish with those that it has. It is not for share groups.
	ErrKept = errors.New("the records are kept for a later flush")
)

// Batches is a Sink that is done with a batch when the call returns.
type Batches func(*record.Batch) error

// Room implements Sink.
func (Batches) Room() int { return math.MaxInt }

// Write implements Sink.
func (visit Batches) Write(b *record.Batch) error { return visit(b) }

// Flush implements Sink.
func (Batches) Flush() error { return nil }

// Each returns a Sink that is done with a record when the call returns.
func Each(visit func(*record.Record) error) Batches {
	return func(b *record.Batch) error {
		for i := range b.Entries {
			if err := visit(&b.Entries[i].Record); err != nil {
				b.Entries = b.Entries[:i]
				return err
			}
		}
		return nil
	}
}
