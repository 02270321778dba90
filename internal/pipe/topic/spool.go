package topic

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"ksteady/internal/record"
	"ksteady/internal/stream"
)

// spool holds batches on disk, so that a transaction can be of any size.
type spool struct {
	file    *os.File
	encoder *gob.Encoder
	batches int
	// whole is false where only receipts are to be made of the entries.
	whole bool
	// kept follows the file, in memory: a batch with a failure that has to be saved as it
	// is, or any after the disk failed. Either ends the run, so they are few.
	kept []record.Batch
}

// spooled is a batch as gob carries it.
type spooled struct {
	Origin  record.Origin
	Entries []spooledEntry
	// Null has an element for each key, value and header value, since gob cannot tell nil from empty.
	Null []bool
}

type spooledEntry struct {
	Record  record.Record
	Line    int64
	From    int32
	Outcome record.Outcome
	Err     string
}

func newSpool(whole bool) (*spool, error) {
	f, err := os.CreateTemp("", "ksteady-transaction-*")
	if err != nil {
		return nil, fmt.Errorf("cannot keep a copy of the transaction: %w", err)
	}
	_ = os.Remove(f.Name()) // where an open file cannot be removed, close does it
	return &spool{file: f, encoder: gob.NewEncoder(f), whole: whole}, nil
}

func (s *spooled) eachField(visit func(*[]byte)) {
	for i := range s.Entries {
		r := &s.Entries[i].Record
		visit(&r.Key)
		visit(&r.Value)
		for j := range r.Headers {
			visit(&r.Headers[j].Value)
		}
	}
}

// add takes the batch over.
func (s *spool) add(batch record.Batch) error {
	if len(s.kept) > 0 || s.whole && slices.ContainsFunc(batch.Entries, func(e record.Entry) bool { return e.Err != nil }) {
		s.kept = append(s.kept, batch)
		return nil
	}
	out := spooled{Origin: batch.Origin, Entries: make([]spooledEntry, len(batch.Entries))}
	for i := range batch.Entries {
		e := &batch.Entries[i]
		if out.Entries[i] = (spooledEntry{e.Record, e.Line, e.From, e.Outcome, ""}); !s.whole {
			out.Entries[i].Record = record.Record{Topic: e.Topic, Partition: e.Partition, Offset: e.Offset}
		}
		if e.Err != nil {
			out.Entries[i].Err = e.Err.Error()
		}
	}
	out.eachField(func(field *[]byte) { out.Null = append(out.Null, *field == nil) })
	if err := s.encoder.Encode(out); err != nil {
		s.kept = append(s.kept, batch)
		return stream.WriteError("a copy of the transaction in "+os.TempDir(), err)
	}
	s.batches++
	batch.Recycle()
	return nil
}

// drain passes on every batch, in order, and returns the first error.
func (s *spool) drain(each func(record.Batch) error) (first error) {
	decoder := gob.NewDecoder(bufio.NewReader(io.NewSectionReader(s.file, 0, 1<<62)))
	for range s.batches {
		var in spooled
		if err := decoder.Decode(&in); err != nil {
			first = fmt.Errorf("cannot read the copy of the transaction: %w", err)
			break
		}
		in.eachField(func(field *[]byte) {
			if *field == nil && !in.Null[0] {
				*field = []byte{}
			}
			in.Null = in.Null[1:]
		})
		batch := record.Batch{Origin: in.Origin, Entries: make([]record.Entry, len(in.Entries))}
		for i, e := range in.Entries {
			if batch.Entries[i] = (record.Entry{Record: e.Record, Line: e.Line, From: e.From, Outcome: e.Outcome}); e.Err != "" {
				batch.Entries[i].Err = errors.New(e.Err)
			}
		}
		first = cmp.Or(first, each(batch))
	}
	for _, batch := range s.kept {
		first = cmp.Or(first, each(batch))
	}
	return first
}

func (s *spool) close() {
	s.file.Close()
	os.Remove(s.file.Name())
}
