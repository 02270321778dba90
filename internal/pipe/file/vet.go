package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/stream"
)

const (
	// A pipe that looks like a mistake has holdTime, holdLines and holdBytes to show that it is none.
	holdTime  = time.Second
	holdLines = 50_000
	holdBytes = 1 << 20
	// vettedSize is the size past which a record of a file is not looked at.
	vettedSize = 1 << 20
)

// Vet refuses regular files that are plainly not what the format says, before anything is
// connected to. It returns the oldest record at their beginnings, if any has a time. Call it after Check.
func (s *Source) Vet() (oldest *record.Record, err error) {
	s.vetted = make(map[string]bool)
	for _, name := range s.Names {
		seen := sample{Meant: s.Meant, opts: &s.Format}
		if err := s.vetFile(name, &seen); err != nil {
			return nil, err
		}
		if r := seen.oldest; r != nil && (oldest == nil || r.Timestamp.Before(oldest.Timestamp)) {
			oldest = r
		}
	}
	return oldest, nil
}

func (s *Source) vetFile(name string, seen *sample) error {
	if s.Format.Framing == format.Whole && s.Format.KeyDelimiter == nil {
		return nil
	}
	return s.peek(name, func(reader *format.Reader, batch *record.Batch) (open bool, err error) {
		if seen.reader = reader; batch != nil {
			s.vetted[batch.File] = true
			seen.add(batch)
		}
		if open, err = seen.mistake(batch == nil); open {
			return true, nil
		}
		return false, err
	})
}

// Preview implements pipe.Previewer.
func (s *Source) Preview(ctx context.Context, visit func(*record.Batch) (more bool, err error)) (err error) {
	more := true
	for i := 0; i < len(s.Names) && more && err == nil; i++ {
		err = s.peek(s.Names[i], func(_ *format.Reader, batch *record.Batch) (_ bool, err error) {
			if batch != nil {
				more, err = visit(batch)
			}
			return more, cmp.Or(context.Cause(ctx), err)
		})
	}
	return err
}

// peek lends visit the batches of a regular file, and nil at its end, for as long as that wants
// more. It leaves a fault in the middle of the file for the run to report.
func (s *Source) peek(name string, visit func(*format.Reader, *record.Batch) (more bool, err error)) error {
	info, _ := s.stat(name)
	if info == nil || !info.Mode().IsRegular() {
		return nil
	}
	file, _ := s.Stdin.(*os.File)
	if name == stream.Stdin {
		name = ""
	} else {
		file, _ = os.Open(name)
		defer file.Close()
	}
	at, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return stream.ReadError(name, err)
	}
	opts := s.Format
	opts.MaxSize, opts.CSV.OnTitle = vettedSize, nil
	for reader := format.NewReader(io.NewSectionReader(file, at, info.Size()-at), name, opts); ; {
		batch, err := reader.Next(record.MaxBatch)
		if record.Refused(err) {
			return stream.ReadError(name, err)
		} else if err != nil {
			_, err = visit(reader, nil)
			return err
		}
		more, err := visit(reader, &batch)
		if batch.Recycle(); !more || err != nil {
			return err
		}
	}
}

// vetter stands before the reader of an input that Vet could not judge, and holds back its first
// batches while they look like a mistake. Any other input passes at once.
type vetter struct {
	sample
	flow *pipe.Flow
	// rereadable input is judged by its first batch, since its position moves with each.
	rereadable bool
	judged     bool
	held       []record.Batch
	refusal    error
}

// next is format.Reader.Next. After a refusal it fails the entries that cannot be read again, so that they are saved.
func (v *vetter) next(limit int) (b record.Batch, err error) {
	if !v.judged {
		v.judge(limit)
	}
	if len(v.held) > 0 {
		b, v.held = v.held[0], v.held[1:]
	} else {
		b, err = v.reader.Next(limit)
	}
	if v.refusal == nil {
		return b, err
	} else if err != nil || v.rereadable {
		return record.Batch{}, v.refusal
	}
	for i := range b.Entries {
		e := &b.Entries[i]
		if e.Bad = false; e.Outcome == 0 {
			e.Outcome, e.Err = record.Failed, fmt.Errorf("not sent: %w", v.refusal)
		}
	}
	return b, nil
}

func (v *vetter) judge(limit int) {
	var suspected atomic.Pointer[record.Refusal]
	var timer *time.Timer
	var mistake error
	for open := true; open; {
		batch, err := v.reader.Next(limit)
		if err == nil {
			v.add(&batch)
			v.held = append(v.held, batch)
		}
		open, mistake = v.mistake(errors.Is(err, io.EOF))
		open = open && err == nil && !v.rereadable && v.count < holdLines && v.reader.Position().Offset < holdBytes
		if mistake != nil {
			suspected.Store(&record.Refusal{Err: mistake})
		}
		if open && timer == nil { // it ends the read that waits for more
			timer = time.AfterFunc(holdTime, func() { v.flow.Fail(*suspected.Load()) })
		}
	}
	if v.judged = true; timer != nil && !timer.Stop() {
		<-v.flow.Stop.Done()
		v.refusal = context.Cause(v.flow.Stop)
	} else if mistake != nil {
		v.refusal = record.Refusal{Err: mistake}
		v.flow.Fail(v.refusal)
	}
}
