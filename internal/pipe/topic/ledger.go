package topic

import (
	"cmp"
	"errors"
	"slices"

	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/stream"
)

// ledger takes the outcome of every entry that a producer settles: it enters them in the
// account, writes receipts, and saves what was not delivered.
type ledger struct {
	*Target
	account *pipe.Account
	// flow is nil for a job.
	flow *pipe.Flow
	// unnamed is true where the first bad record ends the run, whose error names it.
	unnamed bool
	// copies is nil until a job has its checkpoint.
	copies *copies
	buf    []byte
	// unread is true once nobody reads the receipts.
	unread bool
}

// settle takes a batch whose outcomes are final. After an error it has still saved and counted.
func (l *ledger) settle(batch record.Batch) error {
	defer batch.Recycle()
	l.leaveRefused(&batch)
	outcomes, undelivered := l.tally(batch)
	l.account.Enter(outcomes)
	l.save(batch.Origin, undelivered)
	for i := 0; l.OnOutcome != nil && i < len(batch.Entries); i++ {
		l.OnOutcome(&batch.Entries[i])
	}
	return l.writeReceipts(batch)
}

// leaveRefused takes the entries of a run that was refused before it wrote any out of the batch
// and the account, where the same command can read them again.
func (l *ledger) leaveRefused(batch *record.Batch) {
	if l.flow == nil || slices.ContainsFunc(batch.Entries, func(e record.Entry) bool { return e.Outcome != record.Failed }) {
		return
	}
	l.account.Update(func(t *pipe.Totals) {
		if n := len(batch.Entries); t.Written+t.Unanswered == 0 && !l.flow.Once {
			batch.Keep(func(e *record.Entry) bool { return !record.Refused(e.Err) })
			t.Read -= int64(n - len(batch.Entries))
		}
	})
}

func (l *ledger) tally(batch record.Batch) (o pipe.Outcomes, undelivered []*record.Entry) {
	l.copies.see(batch)
	for i := range batch.Entries {
		e := &batch.Entries[i]
		switch {
		case e.Outcome == record.Delivered:
			o.Count(&e.Record)
			continue
		case e.Outcome == record.Unknown:
			o.Unanswered++
		case e.Bad:
			o.Failed, o.Bad = o.Failed+1, o.Bad+1
		default:
			o.Failed++
		}
		undelivered = append(undelivered, e)
	}
	return o, undelivered
}

func (l *ledger) save(origin record.Origin, entries []*record.Entry) {
	for _, e := range entries {
		if e.Bad && !l.unnamed {
			l.account.Tell(pipe.Bad, pipe.FaultOf(origin, e))
		}
	}
	if len(entries) > 0 {
		l.Failed.Save(origin, entries)
	}
}

func (l *ledger) writeReceipts(batch record.Batch) error {
	if l.Receipts == nil || l.unread {
		return nil
	}
	l.buf = l.buf[:0]
	for i := range batch.Entries {
		l.buf = format.AppendReceipt(l.buf, batch.Origin, &batch.Entries[i])
	}
	_, err := l.Receipts.Write(l.buf)
	// With nobody left to read receipts, the records still have to go.
	if l.unread = err != nil; err == nil || errors.Is(err, stream.ErrClosed) {
		return nil
	}
	return stream.WriteError("receipts", err)
}

// transaction keeps outcomes back, since none is final before its end.
type transaction struct {
	*ledger
	// rereadable is true where the source is read again after an abort. Only bad records
	// are then saved, and at once, since the commit passes them.
	rereadable bool
	outcomes   pipe.Outcomes
	// held is nil where the end needs only the counts.
	held *spool
}

func (l *ledger) begin(rereadable bool) (t *transaction, err error) {
	if t = (&transaction{ledger: l, rereadable: rereadable}); !rereadable || l.Receipts != nil {
		t.held, err = newSpool(!rereadable)
	}
	return t, err
}

// settle takes a batch whose entries all have their outcome. After an error the
// transaction must not be committed.
func (t *transaction) settle(batch record.Batch) (err error) {
	outcomes, undelivered := t.tally(batch)
	t.outcomes.Add(outcomes)
	t.account.Update(func(totals *pipe.Totals) { totals.Pending = t.outcomes })
	if t.rereadable {
		t.save(batch.Origin, slices.DeleteFunc(undelivered, func(e *record.Entry) bool {
			if !e.Bad {
				err = e.Err
			}
			return !e.Bad
		}))
		if t.Failed.Spilled > 0 {
			err = errors.New("a job cannot go past a bad record that is not in the failed file")
		}
	}
	if t.held == nil {
		batch.Recycle()
		return err
	}
	return cmp.Or(t.held.add(batch), err)
}

// end enters what the transaction has come to. Where that is not Delivered, it and why
// replace the outcome of each entry that had been sent.
func (t *transaction) end(outcome record.Outcome, why error) error {
	committed := outcome == record.Delivered
	t.account.Update(func(totals *pipe.Totals) {
		if totals.Pending = (pipe.Outcomes{}); committed {
			totals.Add(t.outcomes)
		}
	})
	if t.held == nil {
		return nil
	}
	defer t.held.close()
	switch {
	case committed && t.Receipts != nil:
		return t.held.drain(t.writeReceipts)
	case committed || t.rereadable:
		return nil
	}
	return t.held.drain(func(batch record.Batch) error {
		for i := range batch.Entries {
			if e := &batch.Entries[i]; e.Outcome != record.Failed {
				e.Outcome, e.Err = outcome, why
			}
		}
		return t.ledger.settle(batch)
	})
}
