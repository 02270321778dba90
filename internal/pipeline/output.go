package pipeline

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"ksteady/internal/client/consume"
	"ksteady/internal/format"
	"ksteady/internal/record"
)

const (
	// writeBytes is how much formatted output makes a batch.
	writeBytes = 128 << 10
	// fileBytes makes one for a file, and is worth handing to another core.
	fileBytes = 512 << 10
)

// Output filters and formats records, and passes them on a batch at a time.
type Output struct {
	// Selector, where set, sees each record first.
	Selector *Selector
	Format   format.Format

	deliver func([]byte) error
	limit   int
	buf     []byte
	// added, where set, is told of each record as it was read and of where it ends in
	// the batch, and says whether that is enough records.
	added func(r *record.Record, end int) (full bool)

	records int64
	asRead  record.Record
	// behind, where set, has the result of the write that is under way in the
	// background, and spare is its buffer.
	behind chan error
	spare  []byte
}

// NewOutput returns an Output that writes to w.
func NewOutput(w io.Writer) *Output {
	return &Output{limit: writeBytes, deliver: func(batch []byte) error {
		if _, err := w.Write(batch); err != nil {
			return OutputError(err)
		}
		return nil
	}}
}

// NewFileOutput is NewOutput for a regular file. It formats one batch while it
// writes another, which a reader that can block or leave would not allow: the
// offsets committed would then be far behind what it has been given.
func NewFileOutput(w io.Writer) *Output {
	o := NewOutput(w)
	o.limit, o.behind = fileBytes, make(chan error, 1)
	o.behind <- nil
	return o
}

// Write adds a record to the batch, unless the filter drops it.
func (o *Output) Write(r *record.Record) (printed, full bool, err error) {
	if o.added != nil {
		o.asRead = *r
	}
	if o.Selector != nil {
		if keep, err := o.Selector.Select(r); !keep || err != nil {
			return false, false, err
		}
	}
	o.buf, o.records = o.Format(o.buf, r), o.records+1
	full = o.added != nil && o.added(&o.asRead, len(o.buf)) || len(o.buf) >= o.limit
	return true, full && (o.behind == nil || !o.writeBehind()), nil
}

// Records returns how many records have been added.
func (o *Output) Records() int64 { return o.records }

// writeBehind starts to write the batch, unless the write before has failed.
func (o *Output) writeBehind() bool {
	if err := <-o.behind; err != nil {
		o.behind <- err
		return false
	}
	batch := o.buf
	o.buf, o.spare = o.spare[:0], batch
	go func() { o.behind <- o.deliver(batch) }()
	return true
}

// Flush passes the batch on. After an error the Output must not be used.
func (o *Output) Flush() error {
	if o.Selector != nil {
		o.Selector.Settle()
	}
	if o.behind != nil {
		err := <-o.behind
		if o.behind <- err; err != nil {
			return err
		}
	}
	if len(o.buf) == 0 {
		return nil
	}
	err := o.deliver(o.buf)
	if !errors.Is(err, consume.ErrKept) {
		o.buf = o.buf[:0]
	}
	return err
}

// OutputError words a failure to write to standard output.
func OutputError(err error) error { return WriteError("the output", err) }

// WriteError words a failure to write a file.
func WriteError(name string, err error) error {
	return fmt.Errorf("cannot write %s: %w", name, withoutPath(err))
}

func withoutPath(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	return err
}
