package pipeline

import (
	"errors"
	"io"
	"sync/atomic"

	"ksteady/internal/format"
	"ksteady/internal/record"
	"ksteady/internal/stream"
)

// Ledger takes the outcome of every entry: it counts them, writes receipts and
// saves what was not delivered.
type Ledger struct {
	Failed *FailedFile
	// Receipts, where set, is given a line for each entry.
	Receipts io.Writer
	// OnReject is told of each entry that was not delivered.
	OnReject func(file record.Origin, e *record.Entry)

	counts              [record.Unknown + 1]atomic.Int64
	bytes, bad, carried atomic.Int64
	held                *spool
	// heldDelivered counts those of the held that were acknowledged.
	heldDelivered atomic.Int64
	buf           []byte
	broken        bool
}

// Totals are the counts of a Ledger.
type Totals struct {
	Delivered, Failed, Unknown int64
	// Bad counts those of the failed that are themselves at fault.
	Bad int64
	// CarriedOver counts those of the bad that an earlier run of a job met.
	CarriedOver int64
	// Bytes counts the keys and values delivered.
	Bytes int64
}

// Undelivered counts the entries that were saved.
func (t Totals) Undelivered() int64 { return t.Failed + t.Unknown }

// Totals may be called at any time. It counts held entries as delivered.
func (l *Ledger) Totals() Totals {
	return Totals{l.counts[record.Delivered].Load() + l.heldDelivered.Load(), l.counts[record.Failed].Load(), l.counts[record.Unknown].Load(), l.bad.Load(), l.carried.Load(), l.bytes.Load()}
}

// Count returns how many entries have an outcome for good. It may be called at any time.
func (l *Ledger) Count(outcome record.Outcome) int64 { return l.counts[outcome].Load() }

// hold keeps outcomes back, on disk, until release: in a transaction none is
// final before the end.
func (l *Ledger) hold() (err error) {
	l.held, err = newSpool()
	return err
}

// Settle takes a batch whose entries all have their outcome. After an error it
// still saves and counts.
func (l *Ledger) Settle(batch record.Batch) error {
	if l.held == nil {
		return l.enter(batch)
	}
	for i := range batch.Entries {
		if batch.Entries[i].Outcome == record.Delivered {
			l.heldDelivered.Add(1)
		}
	}
	return l.held.add(batch)
}

// release enters what was held. Where outcome is not Delivered, it and why
// replace the outcome of each entry that had been sent.
func (l *Ledger) release(outcome record.Outcome, why error) error {
	held := l.held
	l.held = nil
	l.heldDelivered.Store(0)
	return held.drain(func(batch record.Batch) error {
		for i := range batch.Entries {
			if e := &batch.Entries[i]; outcome != record.Delivered && e.Outcome != record.Failed {
				e.Outcome, e.Err = outcome, why
			}
		}
		return l.enter(batch)
	})
}

func (l *Ledger) enter(batch record.Batch) error {
	defer batch.Recycle()
	var undelivered []*record.Entry
	var delivered, bytes int64
	for i := range batch.Entries {
		if e := &batch.Entries[i]; e.Outcome == record.Delivered {
			delivered++
			bytes += int64(len(e.Key) + len(e.Value))
		} else {
			if l.counts[e.Outcome].Add(1); e.Bad {
				l.bad.Add(1)
			}
			l.OnReject(batch.Origin, e)
			undelivered = append(undelivered, e)
		}
	}
	l.add(Totals{Delivered: delivered, Bytes: bytes})
	if l.save(batch.Origin, undelivered); l.Receipts == nil {
		return nil
	}
	l.buf = l.buf[:0]
	for i := range batch.Entries {
		l.buf = format.AppendReceipt(l.buf, batch.Origin, &batch.Entries[i])
	}
	return l.writeReceipts(l.buf)
}

func (l *Ledger) add(t Totals) {
	l.counts[record.Delivered].Add(t.Delivered)
	l.counts[record.Failed].Add(t.Failed)
	l.bad.Add(t.Bad)
	l.bytes.Add(t.Bytes)
}

// CarryOver counts bad records that an earlier run of a job saved, and did not
// live to report.
func (l *Ledger) CarryOver(bad int64) {
	l.add(Totals{Failed: bad, Bad: bad})
	l.carried.Add(bad)
}

func (l *Ledger) save(file record.Origin, entries []*record.Entry) {
	if len(entries) > 0 {
		l.Failed.Save(file, entries)
	}
	for _, e := range entries {
		e.Release()
	}
}

func (l *Ledger) writeReceipts(lines []byte) error {
	if len(lines) == 0 || l.broken {
		return nil
	}
	_, err := l.Receipts.Write(lines)
	// With nobody left to read receipts, the records still have to go.
	if l.broken = err != nil; err == nil || errors.Is(err, stream.ErrClosed) {
		return nil
	}
	return WriteError("receipts", err)
}
