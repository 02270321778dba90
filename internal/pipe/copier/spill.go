package copier

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
)

// maxSpillFiles stays well below any limit on open files.
const maxSpillFiles = 200

// keyed stands for a record where only those of one key have to be seen together.
type keyed struct {
	key, content   uint64
	millis, offset int64
	partition      int32
	// side tells two sets of records apart.
	side uint32
}

const keyedSize = 40

// spill groups more records by their keys than memory holds, in temporary files.
type spill struct {
	// held has them all where they are few, and there are no files.
	held    []keyed
	dir     string
	files   []*os.File
	writers []*bufio.Writer
}

// newSpill returns one for up to so many records. It must be closed even after an error.
func newSpill(records int64) (s *spill, err error) {
	s = new(spill)
	n := min(2*records/int64(maxDigests), maxSpillFiles)
	if n > 1 {
		s.dir, err = os.MkdirTemp("", "ksteady-keys-")
	}
	for i := int64(0); n > 1 && i < n && err == nil; i++ {
		var file *os.File
		if file, err = os.CreateTemp(s.dir, ""); err == nil {
			_ = os.Remove(file.Name()) // where that works, even a kill leaves nothing behind
			s.files, s.writers = append(s.files, file), append(s.writers, bufio.NewWriterSize(file, 16<<10))
		}
	}
	return s, spillError(err)
}

func spillError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot sort the keys in the temporary folder, which TMPDIR names: %w", err)
}

// add keeps any error for each.
func (s *spill) add(k keyed) {
	if len(s.files) == 0 {
		s.held = append(s.held, k)
		return
	}
	w := s.writers[k.key%uint64(len(s.writers))]
	b := w.AvailableBuffer()
	for _, n := range [...]uint64{k.key, k.content, uint64(k.millis), uint64(k.offset), uint64(k.partition)<<32 | uint64(k.side)} {
		b = binary.LittleEndian.AppendUint64(b, n)
	}
	_, _ = w.Write(b)
}

// each gives visit the records of some keys in the order in which they were added, then calls done, and so on for all keys.
func (s *spill) each(visit func(keyed), done func()) error {
	for _, k := range s.held {
		visit(k)
	}
	done()
	for i, file := range s.files {
		err := s.writers[i].Flush()
		r := bufio.NewReader(io.NewSectionReader(file, 0, 1<<62))
		var b [keyedSize]byte
		for n := func(i int) uint64 { return binary.LittleEndian.Uint64(b[8*i:]) }; err == nil; {
			if _, err = io.ReadFull(r, b[:]); err == nil {
				visit(keyed{n(0), n(1), int64(n(2)), int64(n(3)), int32(n(4) >> 32), uint32(n(4))})
			}
		}
		if !errors.Is(err, io.EOF) {
			return spillError(err)
		}
		done()
	}
	return nil
}

func (s *spill) close() {
	for _, file := range s.files {
		file.Close()
	}
	if s.dir != "" {
		os.RemoveAll(s.dir)
	}
}
