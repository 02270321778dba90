package pipeline

import (
	"errors"

	"ksteady/internal/format"
	"ksteady/internal/record"
)

// maxStagedReceipts is how many bytes of receipts may wait for a commit.
const maxStagedReceipts = 8 << 20

// Stage takes the outcomes of one of a job's transactions. They count once it is
// committed, but a bad record is saved at once, since the commit passes it. Other
// undelivered records are not saved: the job reads them again.
type Stage struct {
	// Totals has no undelivered entries but the bad ones.
	Totals
	// LastBad is the error of the last bad entry.
	LastBad error

	ledger   *Ledger
	receipts []byte
}

// Stage returns an empty Stage. Commit or Abort must end it before the next.
func (l *Ledger) Stage() *Stage {
	l.Failed.mark()
	return &Stage{ledger: l}
}

// Settle takes a batch whose entries all have their outcome. After an error the
// transaction must not be committed.
func (s *Stage) Settle(batch record.Batch) (err error) {
	defer batch.Recycle()
	l := s.ledger
	var bad []*record.Entry
	var delivered, bytes int64
	for i := range batch.Entries {
		switch e := &batch.Entries[i]; {
		case e.Outcome == record.Delivered:
			delivered, bytes = delivered+1, bytes+int64(len(e.Key)+len(e.Value))
		case e.Bad:
			bad, s.LastBad = append(bad, e), e.Err
			l.OnReject(batch.Origin, e)
		default:
			err = e.Err
			e.Release()
		}
		if l.Receipts != nil {
			s.receipts = format.AppendReceipt(s.receipts, batch.Origin, &batch.Entries[i])
		}
	}
	s.Delivered, s.Bytes, s.Bad, s.Failed = s.Delivered+delivered, s.Bytes+bytes, s.Bad+int64(len(bad)), s.Failed+int64(len(bad))
	l.add(Totals{Delivered: delivered, Bytes: bytes})
	if l.save(batch.Origin, bad); l.Failed.Spilled > 0 {
		return errors.New("a job cannot go past a bad record that is not in the failed file")
	}
	return err
}

// Full reports whether the transaction should end, to bound the memory of its receipts.
func (s *Stage) Full() bool { return len(s.receipts) > maxStagedReceipts }

// Commit enters the outcomes in the ledger.
func (s *Stage) Commit() error {
	s.ledger.add(Totals{Failed: s.Failed, Bad: s.Bad})
	return s.ledger.writeReceipts(s.receipts)
}

// Abort takes back the deliveries, which a progress line has been showing.
func (s *Stage) Abort() { s.ledger.add(Totals{Delivered: -s.Delivered, Bytes: -s.Bytes}) }

// TakeBack removes the bad records from the failed file, where the transaction will
// surely not be committed. The next run may be able to deliver them.
func (s *Stage) TakeBack() { s.ledger.Failed.takeBack() }
