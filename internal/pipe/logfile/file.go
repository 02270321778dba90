package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// ChangedError says that a file does not start with the bytes that it had.
type ChangedError struct {
	Path   string
	Length int64
	// Shorter is true where it does not have as many.
	Shorter bool
}

func (e *ChangedError) Error() string {
	if e.Shorter {
		return fmt.Sprintf("%s has changed: it had %d bytes at the checkpoint, and is shorter now", e.Path, e.Length)
	}
	return fmt.Sprintf("%s has changed before the checkpoint, within its first %d bytes", e.Path, e.Length)
}

// File reads a file from the end of a Prefix on, and fails with a ChangedError
// where it is truncated or rewritten meanwhile.
type File struct {
	file *os.File
	info fs.FileInfo
	// unpacked is set for a compressed file, whose offsets count unpacked bytes.
	unpacked io.Reader
	sum      Sum
	// unsummed has been read, and is past the last Prefix. recent ends what has been read.
	unsummed, recent []byte
	// head stands in for recent until something has been read.
	head    []byte
	scratch [edgeBytes]byte

	// These go into the Prefix of a followed log. hasher is nil for any other file.
	born, since time.Time
	lines       Sample
	backup      bool
	hasher      *lineHasher
}

// Open checks that a file starts with prefix, which may be zero.
func Open(path string, prefix Prefix) (*File, error) { return open(path, prefix, nil) }

func open(path string, prefix Prefix, unpack unpacker) (_ *File, err error) {
	f := new(File)
	if f.file, err = os.Open(path); err != nil {
		return nil, err
	}
	if f.info, err = f.file.Stat(); err == nil && unpack != nil {
		f.unpacked, err = unpack(f.file)
	}
	if err == nil {
		err = f.skip(prefix)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	f.born, _ = lifeOf(f.file)
	f.recent = slices.Clone(f.sum.tail)
	return f, nil
}

// skip reads past prefix. It stops early where its ends already differ.
func (f *File) skip(prefix Prefix) error {
	changed := &ChangedError{Path: f.Name(), Length: prefix.Length}
	edge, content := min(prefix.Length, edgeBytes), f.unpacked
	if content == nil {
		content = io.NewSectionReader(f.file, 0, prefix.Length)
	}
	if _, err := io.CopyN(&f.sum, content, edge); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	sameHead := f.sum.length == edge && checksum(f.sum.head) == prefix.Head
	if f.unpacked == nil {
		tail := make([]byte, edge)
		n, err := f.file.ReadAt(tail, prefix.Length-edge)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if changed.Shorter = n < len(tail); changed.Shorter || checksum(tail) != prefix.Tail {
			return changed
		}
		if sameHead && prefix.untouched(f.info) {
			f.sum.length, f.sum.crc, f.sum.tail = prefix.Length, prefix.CRC, tail
			return nil
		}
	}
	if !sameHead {
		return changed
	}
	if _, err := io.CopyBuffer(&f.sum, io.LimitReader(content, prefix.Length-edge), make([]byte, 256<<10)); err != nil {
		return err
	}
	if changed.Shorter = f.sum.length < prefix.Length; changed.Shorter || f.sum.crc != prefix.CRC {
		return changed
	}
	return nil
}

// follow makes the file a generation of a log, of which lines have been read.
func (f *File) follow(since time.Time, lines Sample) {
	f.since, f.lines, f.hasher = since, lines.clone(), &lineHasher{each: f.lines.add}
}

// rememberHead makes even the first Read fail where the file is truncated before it.
func (f *File) rememberHead() error {
	n, err := f.file.ReadAt(f.scratch[:], 0)
	if f.head = slices.Clone(f.scratch[:n]); errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Name returns the path that the file was opened by.
func (f *File) Name() string { return f.file.Name() }

// Close closes the file.
func (f *File) Close() { f.file.Close() }

// Unread returns how many bytes the file had beyond those read, when it was last seen.
func (f *File) Unread() int64 {
	if f.unpacked != nil {
		return 0
	}
	return max(f.info.Size()-f.offset(), 0)
}

func (f *File) offset() int64 { return f.sum.length + int64(len(f.unsummed)) }

// Read returns io.EOF at the present end, and may be called again after that.
func (f *File) Read(p []byte) (n int, err error) {
	if f.unpacked != nil {
		n, err = f.unpacked.Read(p)
	} else {
		n, err = f.readChecked(p)
	}
	if n == 0 {
		return 0, err
	}
	f.unsummed, f.recent = append(f.unsummed, p[:n]...), appendTail(f.recent, p[:n])
	return n, nil
}

// readChecked reads the bytes before p again afterwards. The size alone would not
// show a file that was truncated and has since grown past the offset.
func (f *File) readChecked(p []byte) (int, error) {
	offset := f.offset()
	n, readErr := f.file.ReadAt(p, offset)
	info, err := f.file.Stat()
	if err != nil {
		return 0, err
	}
	known, knownAt := f.recent, offset-int64(len(f.recent))
	if offset == 0 {
		known = f.head
	}
	again := f.scratch[:len(known)]
	switch got, err := f.file.ReadAt(again, knownAt); {
	case err != nil && !errors.Is(err, io.EOF):
		return 0, err
	case !bytes.Equal(again[:got], known):
		return 0, &ChangedError{Path: f.Name(), Length: f.sum.length, Shorter: info.Size() < f.sum.length}
	}
	f.info = info
	return n, readErr
}

// SkipHole passes over the zeros at the start of a file, and returns how many there
// were. A writer that does not append leaves them after a truncation.
func (f *File) SkipHole() int64 {
	for block := make([]byte, 64<<10); f.unpacked == nil; {
		n, _ := f.file.ReadAt(block, f.sum.length) // Read meets any error again
		zeros := block[:n-len(bytes.TrimLeft(block[:n], "\x00"))]
		if len(zeros) == 0 || len(zeros) == 1 && f.sum.length == 0 { // as UTF-16 starts
			break
		}
		_, _ = f.sum.Write(zeros) // it cannot fail
		f.recent = appendTail(f.recent, zeros)
	}
	return f.sum.length
}

// Prefix describes the first length bytes, which must have been read. A later
// call cannot ask for fewer.
func (f *File) Prefix(length int64) Prefix {
	more := length - f.sum.length
	_, _ = f.sum.Write(f.unsummed[:more]) // it cannot fail
	if f.hasher != nil {
		_, _ = f.hasher.Write(f.unsummed[:more]) // nor can this
	}
	f.unsummed = append(f.unsummed[:0], f.unsummed[more:]...)
	prefix := f.sum.Prefix(f.info)
	prefix.Born, prefix.Since, prefix.Lines, prefix.Backup = f.born, f.since, f.lines.clone(), f.backup
	return prefix
}

// Sum returns the state from which to go on summing the file's prefix.
func (f *File) Sum() Sum { return f.sum }
