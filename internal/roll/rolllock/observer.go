package rolllock

import (
	"time"

	"ksteady/internal/metadata"
)

// Observer tells from one reading after another whether the lock's holder lives. The zero Observer is ready to use.
type Observer struct {
	// offset is that of the entry which has been the last since then.
	offset int64
	since  time.Time
	// renewed is true where we saw it take another's place.
	renewed bool
}

// Judge takes the last entry, which may be nil. A record's timestamp is by another machine's
// clock, so one that looks old is believed only once two renewals have failed to come.
func (o *Observer) Judge(last *Entry, now time.Time) (metadata.RollLock, error) {
	if last == nil {
		return metadata.RollLock{}, nil
	}
	if o.since.IsZero() || last.Offset != o.offset {
		o.offset, o.since, o.renewed = last.Offset, now, !o.since.IsZero()
	}
	switch lease, quiet := last.Lease.Duration(), now.Sub(o.since); {
	case quiet < lease && (o.renewed || now.Sub(last.written) < lease):
		return metadata.RollLock{Roll: last.Roll}, nil
	case quiet < 2*renewEvery(lease):
		return metadata.RollLock{}, metadata.ErrLockUndecided
	case last.Roll.MayYetStop(now):
		return metadata.RollLock{Roll: last.Roll, Orphaned: true, StopDue: true}, nil
	case last.DiedInCommand():
		if commands, _ := CommandsOf(last.Roll.Holder).State(); commands != Ended {
			return metadata.RollLock{Roll: last.Roll, Orphaned: true}, nil
		}
	}
	return metadata.RollLock{}, nil
}
