package pipeline

import (
	"errors"
	"fmt"

	"ksteady/internal/format"
	"ksteady/internal/record"
)

// Parser says how input becomes records.
type Parser struct {
	Format format.ReadOptions
	// Growth, unless zero, is how many times its own size a record may be as input.
	Growth int
	// Prepare completes each record that was read well. Its error rejects the record,
	// unless it is a StopError.
	Prepare func(*record.Entry) error
}

// StopError is a fault that is not the record's, and that ends the reading.
type StopError struct{ Err error }

func (e StopError) Error() string { return e.Err.Error() }

// Limit sets the size past which a record cannot be sent, and the hint for one that is.
func (p *Parser) Limit(size int, advice string) {
	p.Format.MaxSize, p.Format.SizeHint = size*max(p.Growth, 1), advice
}

// Complete prepares each entry, and returns the cause of any StopError.
func (p *Parser) Complete(batch record.Batch) (stop error) {
	for i := range batch.Entries {
		e := &batch.Entries[i]
		err := p.Prepare(e)
		if err == nil {
			continue
		}
		if fault, ok := errors.AsType[StopError](err); !ok {
			e.Refuse(err)
		} else if stop = fault.Err; e.Outcome == 0 {
			e.Outcome, e.Err = record.Failed, fmt.Errorf("not sent: %w", fault.Err)
		}
	}
	return stop
}
