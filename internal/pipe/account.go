package pipe

import (
	"fmt"
	"slices"
	"sync"

	"ksteady/internal/event"
	"ksteady/internal/record"
)

// Intake counts records up to the sink.
type Intake struct {
	// Added counts those that a command or a jq filter made beyond what it was given.
	Read, Added int64
	// Of the filtered, the filter could not test the Untested, and a command left out the Dropped.
	Filtered, Untested, Dropped int64
	// Skipped counts those that went no further: of the undecoded, and the Unprintable, on which a jq filter or a format failed.
	Undecoded, Skipped, Unprintable int64
}

// Passed counts the records that the stages have let through.
func (i Intake) Passed() int64 { return i.Read - i.Filtered + i.Dropped - i.Skipped }

// Outcomes counts what a sink has done with records.
type Outcomes struct {
	// Bytes counts the keys and values written.
	Written, Bytes int64
	// Failed were certainly not written, and Unanswered may have been. Both are saved.
	Failed, Unanswered int64
	// Bad counts those of the failed that are themselves at fault.
	Bad         int64
	DeadLetters int64
}

// Count adds a record that is written.
func (o *Outcomes) Count(r *record.Record) {
	o.Written, o.Bytes = o.Written+1, o.Bytes+int64(len(r.Key)+len(r.Value))
}

// Add adds other to o.
func (o *Outcomes) Add(other Outcomes) {
	*o = Outcomes{
		o.Written + other.Written, o.Bytes + other.Bytes, o.Failed + other.Failed,
		o.Unanswered + other.Unanswered, o.Bad + other.Bad, o.DeadLetters + other.DeadLetters,
	}
}

// Totals is the state of an Account.
type Totals struct {
	Intake
	Outcomes
	// Pending is what an open transaction has written so far.
	Pending Outcomes
	// CarriedOver counts the bad records that an earlier run of a job has saved in
	// CarriedFile, and that nobody has dealt with.
	CarriedOver int64
	CarriedFile string
	Missing     []event.Gap
}

// Summary gives each record one end. What no sink has answered for is unknown.
func (t Totals) Summary() event.Account {
	s := event.Account{Read: t.Read, Added: t.Added, Written: t.Written, Filtered: t.Filtered, SetAside: t.Failed + t.Skipped + t.DeadLetters}
	s.Unknown, s.Missing = s.Read+s.Added-s.Written-s.Filtered-s.SetAside, append([]event.Gap{}, t.Missing...)
	return s
}

// Fault is a way in which one record can go wrong.
type Fault uint8

// The faults.
const (
	Bad Fault = iota
	Undecoded
	DeadLetter
)

// Account is where every record or offset that a run was asked for ends. It is safe for
// concurrent use, but its functions are called on the goroutine that has the news.
type Account struct {
	// OnFault, where set, is told of each record that goes wrong by itself, and where it was read.
	OnFault func(Fault, error)
	// OnMissing, where set, is told of each gap as it is found, with any words that the source has for it.
	OnMissing func(gap event.Gap, why error)

	mu     sync.Mutex
	totals Totals
}

// Totals returns the counts as they stand.
func (a *Account) Totals() Totals {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.totals
	t.Missing = slices.Clone(t.Missing)
	return t
}

// Update changes the counts in one step.
func (a *Account) Update(change func(*Totals)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.totals)
}

// Enter adds outcomes that are final.
func (a *Account) Enter(o Outcomes) { a.Update(func(t *Totals) { t.Add(o) }) }

// Tell reports the fault of one record.
func (a *Account) Tell(fault Fault, err error) {
	if a.OnFault != nil {
		a.OnFault(fault, err)
	}
}

// FaultOf returns the error of an entry with its place.
func FaultOf(origin record.Origin, e *record.Entry) error {
	return fmt.Errorf("%s: %w", origin.Place(e), e.Err)
}

// Miss enters a gap. It joins one that it touches, and late records make one for each partition.
func (a *Account) Miss(gap event.Gap, why error) {
	isNew := true
	a.Update(func(t *Totals) {
		for i := range t.Missing {
			old := &t.Missing[i]
			if old.Topic != gap.Topic || old.Partition != gap.Partition || old.Cause != gap.Cause || old.File != gap.File || old.To == nil || gap.To == nil {
				continue
			}
			if gap.Cause == event.Late || gap.From <= *old.To && old.From <= *gap.To {
				isNew = gap.Cause != event.Late && *gap.To > *old.To
				old.From, old.To = min(old.From, gap.From), new(max(*old.To, *gap.To))
				return
			}
		}
		t.Missing = append(t.Missing, gap)
	})
	if isNew && a.OnMissing != nil {
		a.OnMissing(gap, why)
	}
}

// sweep counts and removes the entries that the stages have dropped, and with all counts the rest too.
func (a *Account) sweep(b *record.Batch, all bool) {
	var in Intake
	if b.Packed != nil {
		in.Read = b.Packed.Records
	}
	for i := range b.Entries {
		e := &b.Entries[i]
		switch {
		case e.Outcome == record.Filtered:
			if in.Filtered++; e.Untested {
				in.Untested++
			}
		case e.Outcome == record.Skipped:
			if in.Skipped++; e.Bad {
				in.Unprintable++
				a.Tell(Bad, FaultOf(b.Origin, e))
			}
		case !all:
			continue
		case e.Added:
			in.Added++
			continue
		}
		if in.Read++; e.Undecoded {
			in.Undecoded++
			a.Tell(Undecoded, FaultOf(b.Origin, e))
		}
	}
	if in.Filtered+in.Skipped > 0 {
		b.Keep(func(e *record.Entry) bool { return !e.Dropped() })
	}
	a.Update(func(t *Totals) {
		t.Read, t.Filtered, t.Untested = t.Read+in.Read, t.Filtered+in.Filtered, t.Untested+in.Untested
		t.Undecoded, t.Skipped = t.Undecoded+in.Undecoded, t.Skipped+in.Skipped
		t.Added, t.Unprintable = t.Added+in.Added, t.Unprintable+in.Unprintable
	})
}
