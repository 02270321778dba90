package client

import "time"

// pacer spaces records out to a rate. After a pause it does not burst to
// catch up.
type pacer struct {
	gap time.Duration
	due time.Time
}

const paceSlack = 10 * time.Millisecond

func (p *pacer) allow(now time.Time) bool {
	if p.gap == 0 {
		return true
	}
	if now.Before(p.due) {
		return false
	}
	if earliest := now.Add(-paceSlack); p.due.Before(earliest) {
		p.due = earliest
	}
	p.due = p.due.Add(p.gap)
	return true
}

// portion is how many entries may settle together, so that at a low rate the
// outcome of the first does not wait long for the turn of the last.
func (p *pacer) portion() int {
	if p.gap == 0 {
		return windowRecords
	}
	return max(1, int(paceSlack/p.gap))
}
