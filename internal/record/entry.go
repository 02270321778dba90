package record

import (
	"errors"
	"io"
)

// Outcome is how a record that was read has ended.
type Outcome uint8

// The zero Outcome is that of a record still on its way.
const (
	Delivered Outcome = iota + 1 // acknowledged
	Failed                       // certainly not written
	Unknown                      // sent, with no answer
	Filtered                     // not wanted
	Skipped                      // wanted, but passed over for a fault of its own, and not saved
)

func (o Outcome) String() string {
	return [...]string{"pending", "delivered", "failed", "unknown", "filtered", "skipped"}[o]
}

// ErrTooLarge is wrapped by the error of an entry that is past a limit on its size.
var ErrTooLarge = errors.New("record is too large")

// Refusal is an error which says that the whole run is a mistake. No entry is Bad for it.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }

// Refused reports whether err wraps a Refusal.
func Refused(err error) bool {
	_, refused := errors.AsType[Refusal](err)
	return refused
}

// Entry is one unit of input: a record or something that failed to be one,
// where it came from, and what became of it.
type Entry struct {
	Record
	// Line counts from 1 within the batch's file, and where the format has no lines it
	// counts records. In a topic it is the offset, in the partition From.
	Line    int64
	From    int32
	Outcome Outcome
	// Bad is true of a failed entry that is itself at fault, as opposed to the
	// cluster or the end of the run.
	Bad bool
	// Undecoded is true where Err says why the record could not be decoded.
	Undecoded bool
	// Untested is true of a filtered record that lacks the JSON which the filter tests.
	Untested bool
	// Added is true of each but the first of the entries that a stage has made of one record.
	Added bool
	Err   error // set with Failed and Unknown
	// Reject holds what a reader could not put in Record.
	Reject *Reject
}

// Refuse fails an entry for a fault of its own, unless it has failed already.
func (e *Entry) Refuse(err error) {
	if e.Outcome == 0 {
		e.Outcome, e.Err, e.Bad = Failed, err, true
	}
}

// Skip passes over an entry for a fault of its own, where the sink saves none. Why it
// could not be decoded says more than any fault that follows from that.
func (e *Entry) Skip(err error) {
	if !e.Undecoded {
		e.Err = err
	}
	e.Outcome, e.Bad, e.Undecoded = Skipped, true, false
}

// Dropped reports whether the entry goes no further than the stages.
func (e *Entry) Dropped() bool { return e.Outcome >= Filtered }

// Reject is the part of a refused entry that only the failed file needs.
type Reject struct {
	// Input is the text of an entry that could not be parsed. It is nil where
	// that text was too long to hold.
	Input     []byte
	Oversized *Oversized
}

// Oversized is an entry that is kept in a temporary file, being too large for memory.
type Oversized struct {
	// Input returns all that is kept of it.
	Input func() io.Reader
	// Key and Value are its parts. Without a Value it is mere input.
	Key, Value *io.SectionReader
	// Tombstone is true where the value is empty, and stands for null.
	Tombstone bool
	Close     func()
}

// Release frees the temporary file that an oversized entry holds, after which
// the entry can no longer be saved. It is safe on any entry, and twice.
func (e *Entry) Release() {
	if e.Reject != nil && e.Reject.Oversized != nil {
		e.Reject.Oversized.Close()
	}
}

// Holds reports whether the entry has a key and a value that are not null,
// counting those that were too large for memory.
func (e *Entry) Holds() (key, value bool) {
	if e.Reject == nil {
		return e.Key != nil, e.Value != nil
	}
	o := e.Reject.Oversized
	if o == nil || o.Value == nil {
		return false, false
	}
	return o.Key != nil || e.Key != nil, !o.Tombstone
}
