package pipeline

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"slices"

	"ksteady/internal/record"
)

// spool holds batches on disk, so that a transaction can be of any size.
type spool struct {
	file    *os.File
	encoder *gob.Encoder
	batches int
	// kept follows the file, in memory: a batch with a failure, which cannot be
	// encoded, or any after the disk failed. Either ends the run, so they are few.
	kept []record.Batch
}

// spooled is a batch as gob carries it. gob cannot tell nil from empty.
type spooled struct {
	Origin  record.Origin
	Records []record.Record
	Lines   []int64
	Null    []bool // for each key, value and header value, in order
}

func newSpool() (*spool, error) {
	f, err := os.CreateTemp("", "ksteady-transaction-*")
	if err != nil {
		return nil, fmt.Errorf("cannot keep a copy of the transaction: %w", err)
	}
	_ = os.Remove(f.Name()) // where an open file cannot be removed, drain does it
	return &spool{file: f, encoder: gob.NewEncoder(f)}, nil
}

func eachField(batch record.Batch, visit func(*[]byte)) {
	for i := range batch.Entries {
		e := &batch.Entries[i]
		visit(&e.Key)
		visit(&e.Value)
		for j := range e.Headers {
			visit(&e.Headers[j].Value)
		}
	}
}

func (s *spool) add(batch record.Batch) error {
	if len(s.kept) > 0 || slices.ContainsFunc(batch.Entries, func(e record.Entry) bool { return e.Err != nil }) {
		s.kept = append(s.kept, batch)
		return nil
	}
	out := spooled{Origin: batch.Origin}
	for i := range batch.Entries {
		out.Records, out.Lines = append(out.Records, batch.Entries[i].Record), append(out.Lines, batch.Entries[i].Line)
	}
	eachField(batch, func(field *[]byte) { out.Null = append(out.Null, *field == nil) })
	if err := s.encoder.Encode(out); err != nil {
		s.kept = append(s.kept, batch)
		return fmt.Errorf("cannot keep a copy of the transaction in %s: %w", os.TempDir(), withoutPath(err))
	}
	s.batches++
	return nil
}

// drain passes on every batch, in order, and returns the first error.
func (s *spool) drain(each func(record.Batch) error) error {
	defer os.Remove(s.file.Name())
	defer s.file.Close()
	var first error
	decoder := gob.NewDecoder(bufio.NewReader(io.NewSectionReader(s.file, 0, 1<<62)))
	for range s.batches {
		var in spooled
		if err := decoder.Decode(&in); err != nil {
			first = fmt.Errorf("cannot read the copy of the transaction: %w", err)
			break
		}
		batch := record.Batch{Origin: in.Origin}
		for i, r := range in.Records {
			batch.Entries = append(batch.Entries, record.Entry{Record: r, Line: in.Lines[i], Outcome: record.Delivered})
		}
		eachField(batch, func(field *[]byte) {
			if *field == nil && !in.Null[0] {
				*field = []byte{}
			}
			in.Null = in.Null[1:]
		})
		first = cmp.Or(first, each(batch))
	}
	for _, batch := range s.kept {
		first = cmp.Or(first, each(batch))
	}
	return first
}
