// Package pipeline joins the producer and the consumer to the outside: files
// and standard input on one side; output, receipts and the failed file on the
// other.
package pipeline

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"ksteady/internal/format"
	"ksteady/internal/record"
	"ksteady/internal/stream"
)

// Stdin is the file name that stands for standard input.
const Stdin = "-"

// Input reads records from files, one after another.
type Input struct {
	Parser

	stdin   io.Reader
	files   []string
	stop    chan struct{}
	stopped sync.Once
	fault   error

	name    string
	line    int64
	source  *stream.Reader
	records *format.Reader

	read atomic.Int64
	size int64
}

// NewInput checks that the files can be read, and reads none of them yet. With
// no files it reads stdin.
func NewInput(stdin io.Reader, files []string) (*Input, error) {
	if len(files) == 0 {
		files = []string{Stdin}
	}
	in := &Input{stdin: stdin, files: files, stop: make(chan struct{})}
	sized := true
	for _, name := range files {
		info, err := in.check(name)
		if err != nil {
			return nil, ReadError(name, err)
		}
		if sized = sized && info != nil && info.Mode().IsRegular(); sized {
			in.size += info.Size()
		}
	}
	if !sized {
		in.size = 0
	}
	return in, nil
}

func (in *Input) check(name string) (fs.FileInfo, error) {
	if name == Stdin {
		if f, ok := in.stdin.(*os.File); ok {
			return f.Stat()
		}
		return nil, nil
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a folder")
	case info.Mode().IsRegular(): // opening a FIFO would wait for its writer
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		f.Close()
	}
	return info, nil
}

// ReadError words a failure to read a file.
func ReadError(name string, err error) error {
	if name == Stdin || name == "" {
		name = "standard input"
	}
	return fmt.Errorf("cannot read %s: %w", name, withoutPath(err))
}

// Progress returns the bytes read so far, and the bytes in all where that is
// known, or 0. It may be called at any time.
func (in *Input) Progress() (read, size int64) { return in.read.Load(), in.size }

// Stop makes Next end after what has already been read.
func (in *Input) Stop() { in.stopped.Do(func() { close(in.stop) }) }

// Next returns the entries that are ready, and io.EOF after the last file.
func (in *Input) Next() (record.Batch, error) {
	for {
		if in.records == nil {
			if len(in.files) == 0 {
				return record.Batch{}, io.EOF
			}
			in.open(in.files[0])
			in.files = in.files[1:]
		}
		batch, err := in.records.Next(record.MaxBatch)
		switch {
		case err == nil:
			if err := in.Complete(batch); err != nil {
				in.fault = err
				in.Stop()
			}
			in.line = batch.Entries[len(batch.Entries)-1].Line
			return batch, nil
		case in.fault != nil:
			return batch, in.fault
		case errors.Is(err, stream.ErrStopped):
			return batch, err
		case !errors.Is(err, io.EOF):
			return batch, ReadError(in.name, err)
		}
		in.records = nil
	}
}

func (in *Input) open(name string) {
	src := &source{read: &in.read, path: name}
	if in.name, in.line = name, 0; name == Stdin {
		in.name, src.reader = "", in.stdin
	}
	in.source = stream.NewReader(src, in.stop)
	in.records = format.NewReader(in.source, in.name, in.Format)
	in.source.MidRecord, in.source.File = in.records.MidRecord, in.size > 0
}

// Reached says where reading ended, and whether that was before the end.
func (in *Input) Reached() (place string, cut bool) {
	return record.Origin{File: in.name}.Place(&record.Entry{Line: in.line}), in.records != nil
}

// Leftover returns, as a failed entry, any input that was taken from its source
// after reading had stopped. Call it once Next has returned an error.
func (in *Input) Leftover() (record.Batch, bool) {
	if in.source == nil {
		return record.Batch{}, false
	}
	late := in.source.Leftover()
	return record.Batch{Origin: record.Origin{File: in.name}, Entries: []record.Entry{{
		Line: in.line + 1, Outcome: record.Failed, Reject: &record.Reject{Input: late},
		Err: errors.New("not sent: it arrived after reading had stopped"),
	}}}, len(late) > 0
}

// source counts what it reads. It opens its file at the first read, since that
// too can block, and closes it at the last.
type source struct {
	path   string
	reader io.Reader
	file   *os.File
	read   *atomic.Int64
}

func (s *source) Read(p []byte) (n int, err error) {
	if s.reader == nil {
		if s.file, err = os.Open(s.path); err != nil {
			return 0, err
		}
		s.reader = s.file
	}
	n, err = s.reader.Read(p)
	if s.read.Add(int64(n)); err != nil && s.file != nil {
		s.file.Close()
	}
	return n, err
}
