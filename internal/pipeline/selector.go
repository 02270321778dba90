package pipeline

import (
	"sync/atomic"

	"ksteady/internal/filter"
	"ksteady/internal/record"
)

// scanStep is how many records are counted at a time, since an atomic write for each
// would slow a scan down.
const scanStep = 1 << 10

// Selector decodes and filters records.
type Selector struct {
	// Decode, where set, may change a record before the filter sees it, or drop it.
	Decode func(*record.Record) (keep bool, err error)
	Filter filter.Filter

	// Untested counts the records that the filter could not test.
	Untested int64

	scanned int64
	shown   atomic.Int64
}

// Select reports whether r is wanted, and may change it.
func (s *Selector) Select(r *record.Record) (keep bool, err error) {
	if s.scanned++; s.scanned%scanStep == 0 {
		s.Settle()
	}
	if s.Decode != nil {
		if keep, err := s.Decode(r); !keep || err != nil {
			return false, err
		}
	}
	result := s.Filter.Test(r)
	if result == filter.Untested {
		s.Untested++
	}
	return result == filter.Matches, nil
}

// Settle brings Scanned up to date. It must not be called during a Select.
func (s *Selector) Settle() { s.shown.Store(s.scanned) }

// Scanned returns how many records a filter has chosen from, or 0 without one. It may
// be called at any time.
func (s *Selector) Scanned() int64 {
	if s.Filter.Empty() {
		return 0
	}
	return s.shown.Load()
}
