package format

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"ksteady/internal/record"

	"ksteady/internal/hint"
)

// maxSpool is how far a frame that cannot be sent is followed. Input that never
// ends its record would otherwise fill the disk.
const maxSpool = 128 << 20

var errEndless = hint.With(fmt.Errorf("a record goes on past %d MiB", maxSpool>>20), "check that the input is split as you meant")

// A spool keeps a frame that is too long for memory in a temporary file, until
// the failed file has it.
type spool struct {
	file   *os.File
	linked bool  // the file still has a name, as on Windows while it is open
	stored int64 // bytes in the file
	size   int64 // bytes in the frame

	// err is why the file lacks the end of the frame. The start of the write
	// that failed is then kept in overflow, so that the entry can be recognised
	// even where there is no file at all.
	err      error
	overflow []byte

	start int64 // where the record begins, after any length prefix
	record.Oversized
}

func newSpool() *spool {
	s := new(spool)
	s.Input, s.Close = s.input, s.close
	if s.file, s.err = os.CreateTemp("", "ksteady-record-"); s.err == nil {
		s.linked = os.Remove(s.file.Name()) != nil
	}
	return s
}

func (s *spool) write(p []byte) {
	s.size += int64(len(p))
	if s.err == nil {
		var n int
		n, s.err = s.file.Write(p)
		s.stored += int64(n)
		p = p[n:]
	}
	s.overflow = append(s.overflow, p[:min(len(p), blockSize-len(s.overflow))]...)
}

func (s *spool) kept() int64 {
	return s.stored + int64(len(s.overflow))
}

// input returns all that is kept of the frame.
func (s *spool) input() io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.overflow)
	}
	return io.MultiReader(io.NewSectionReader(s.file, 0, s.stored), bytes.NewReader(s.overflow))
}

// splitRecord finds the key and value in a complete frame, and returns their
// size. A frame that is not all there stays mere input: it must never be sent.
func (s *spool) splitRecord(opts *ReadOptions) int64 {
	start, size := s.start, s.size-s.start
	if s.err != nil {
		return size
	}
	if len(opts.KeyDelimiter) > 0 {
		var end int64
		if end, s.err = s.index(opts.KeyDelimiter); s.err != nil {
			return size
		}
		if end >= 0 {
			if end > start || !opts.EmptyIsNull {
				s.Key = io.NewSectionReader(s.file, start, end-start)
			}
			start = end + int64(len(opts.KeyDelimiter))
			size -= int64(len(opts.KeyDelimiter))
		}
	}
	s.Value = io.NewSectionReader(s.file, start, s.size-start)
	s.Tombstone = opts.EmptyIsNull && start == s.size
	return size
}

// index returns where sep first occurs in the record, or -1.
func (s *spool) index(sep []byte) (int64, error) {
	window := make([]byte, blockSize+len(sep))
	for at := s.start; at < s.stored; at += blockSize {
		part := window[:min(int64(len(window)), s.stored-at)]
		if _, err := s.file.ReadAt(part, at); err != nil {
			return 0, err
		}
		if i := bytes.Index(part, sep); i >= 0 {
			return at + int64(i), nil
		}
	}
	return -1, nil
}

func (s *spool) close() {
	if s.file == nil {
		return
	}
	s.file.Close()
	if s.linked {
		os.Remove(s.file.Name())
		s.linked = false
	}
}
