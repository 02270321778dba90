// Package stage has what can be done to records between a source and a sink.
package stage

import (
	"context"
	"errors"
	"slices"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/filter"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
)

// Filter drops the records that f does not match.
func Filter(f *filter.Filter) pipe.Stage {
	return func(_ context.Context, b *record.Batch) error {
		for i := range b.Entries {
			if e := &b.Entries[i]; e.Outcome == 0 {
				if result := f.Test(&e.Record); result != filter.Matches {
					e.Outcome, e.Untested = record.Filtered, result == filter.Untested
				}
			}
		}
		return nil
	}
}

// Require skips the records that check refuses. It is for a sink that saves none.
func Require(check func(*record.Record) error) pipe.Stage {
	return Each(func(_ context.Context, e *record.Entry) error {
		if err := check(&e.Record); err != nil {
			e.Skip(err)
		}
		return nil
	})
}

// Limit ends the reading once n records have passed it. No later stage may drop any.
func Limit(n int64, account *pipe.Account) pipe.Stage {
	return func(_ context.Context, b *record.Batch) error {
		var left int64
		account.Update(func(t *pipe.Totals) { left = n - t.Passed() })
		taken := 0
		for ; taken < len(b.Entries) && (left > 0 || b.Entries[taken].Added); taken++ {
			if e := &b.Entries[taken]; !e.Dropped() && !e.Added {
				left--
			}
		}
		if b.Entries = b.Entries[:taken]; left <= 0 {
			return consume.ErrEnough
		}
		return nil
	}
}

// Route says where records are to be written, and with what.
type Route struct {
	// Topic is empty where each record names its own. With Replaces, it is only for those that name that topic, or none.
	Topic, Replaces string
	// Partition, where set, is that of all. Otherwise the key decides, unless KeepPartition is set.
	Partition     *int32
	KeepPartition bool
	// Key is for the records that have none, and Headers are added to all.
	Key     []byte
	Headers []record.Header
	// Now replaces the timestamps.
	Now bool
}

var errNoTopic = errors.New("the envelope names no topic")

// Apply is a pipe.Stage. It routes failed entries too, so that they can be sent again.
func (r *Route) Apply(_ context.Context, b *record.Batch) error {
	for i := range b.Entries {
		e := &b.Entries[i]
		if r.Partition != nil {
			e.Partition = *r.Partition
		} else if !r.KeepPartition {
			e.Partition = record.AnyPartition
		}
		if e.Key == nil {
			e.Key = r.Key
		}
		if len(r.Headers) > 0 && len(e.Headers) == 0 && !b.Borrowed {
			e.Headers = r.Headers
		} else if len(r.Headers) > 0 {
			e.Headers = slices.Concat(e.Headers, r.Headers)
		}
		if r.Now {
			e.Timestamp = time.Time{}
		}
		if r.Topic != "" && (r.Replaces == "" || e.Topic == r.Replaces || e.Topic == "") {
			e.Topic = r.Topic
		} else if e.Topic == "" {
			e.Refuse(errNoTopic)
		}
	}
	return nil
}
