package logfile

import (
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"
)

type unpacker func(io.Reader) (io.Reader, error)

var unpackers = map[string]unpacker{
	".gz":  func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	".bz2": func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil },
	".zst": func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) },
	".xz":  unsupported, ".lz4": unsupported, ".zip": unsupported,
}

var errUnsupported = errors.New("its compression is not one that ksteady reads")

func unsupported(io.Reader) (io.Reader, error) { return nil, errUnsupported }

// errMoved says that the folder has changed since it was listed.
var errMoved = errors.New("the file has been moved")

// entry is a regular file in the folder of a log.
type entry struct {
	path string
	info fs.FileInfo
	// rotated is true where the name says that the file was the log.
	rotated bool
	// number and date are what rotation has added to the name. number is -1 and date
	// is empty where it has not.
	number int
	date   []int
	// loose is true for app.log.old, which is as often a backup as a generation.
	loose bool
}

func (e *entry) unpacker() unpacker {
	if !e.rotated || e.info.Size() == 0 {
		return nil
	}
	return unpackers[filepath.Ext(e.path)]
}

func (e *entry) open(prefix Prefix) (*File, error) {
	f, err := open(e.path, prefix, e.unpacker())
	if now, statErr := os.Stat(e.path); statErr != nil || !os.SameFile(now, e.info) || err == nil && !os.SameFile(f.info, e.info) {
		if err == nil {
			f.Close()
		}
		return nil, errMoved
	}
	return f, e.explain(err)
}

// explain names a compressed file in an error, which its unpacker does not.
func (e *entry) explain(err error) error {
	if err == nil || e.unpacker() == nil || errors.Is(err, errUnsupported) {
		return err
	}
	return fmt.Errorf("%s: %w", filepath.Base(e.path), err)
}

// read calls use with the whole content, unpacked.
func (e *entry) read(use func(io.Reader) error) error {
	f, err := e.open(Prefix{})
	if err != nil {
		return err
	}
	defer f.Close()
	if f.unpacked != nil {
		return e.explain(use(f.unpacked))
	}
	return use(f.file)
}

func (e *entry) born() (born time.Time) {
	if file, err := os.Open(e.path); err == nil {
		defer file.Close()
		born, _ = lifeOf(file)
	}
	return born
}

// is reports whether e is the very file that prefix is of, whatever it holds now.
func (e *entry) is(prefix Prefix) bool {
	if e == nil || prefix.Inode == 0 || inodeOf(e.info) != prefix.Inode {
		return false
	}
	born := e.born()
	return born.IsZero() || prefix.Born.IsZero() || born.Equal(prefix.Born)
}

// compareTime compares when e was last written with t. Some compressors keep only the seconds.
func (e *entry) compareTime(t time.Time) int {
	if e.info.ModTime().Nanosecond() == 0 {
		t = t.Truncate(time.Second)
	}
	return e.info.ModTime().Compare(t)
}

// packedFrom reports whether e is compressed, and has kept the time of the file that prefix is of.
func (e *entry) packedFrom(prefix Prefix) bool {
	return e.unpacker() != nil && e.compareTime(prefix.Modified) == 0
}

// holds reports whether e starts with prefix, and whether more follows.
func (e *entry) holds(prefix Prefix) (holds, more bool, _ error) {
	f, err := e.open(prefix)
	if _, changed := errors.AsType[*ChangedError](err); changed || errors.Is(err, errUnsupported) {
		return false, false, nil
	} else if err != nil {
		return false, false, err
	}
	defer f.Close()
	n, _ := f.Read(make([]byte, 1)) // whoever reads on meets any error again
	return true, n > 0, nil
}

// unsupported reports whether e is compressed in a way that cannot be read.
func (e *entry) unsupported() bool {
	return errors.Is(e.read(func(io.Reader) error { return nil }), errUnsupported)
}

// empty also knows a compressed file with nothing in it.
func (e *entry) empty() bool {
	return errors.Is(e.read(func(r io.Reader) error { _, err := io.ReadFull(r, make([]byte, 1)); return err }), io.EOF)
}

// starts reports whether all of e is the start of other.
func (e *entry) starts(other *entry) (same bool, _ error) {
	err := e.read(func(part io.Reader) error {
		return other.read(func(whole io.Reader) error {
			for a, b := make([]byte, 32<<10), make([]byte, 32<<10); ; {
				n, err := part.Read(a)
				m, _ := io.ReadFull(whole, b[:n]) // a file that breaks off does not hold the rest
				if !bytes.Equal(a[:n], b[:m]) {
					return nil
				}
				if same = errors.Is(err, io.EOF); same {
					return nil
				} else if err != nil {
					return err
				}
			}
		})
	})
	if errors.Is(err, errUnsupported) {
		return false, nil
	}
	return same, err
}

// whole describes all of e. One that cannot be read is known by its inode and time alone.
func (e *entry) whole(backup bool) Prefix {
	var sum Sum
	err := e.read(func(r io.Reader) error { _, err := io.Copy(&sum, r); return err })
	if err != nil {
		sum = Sum{}
	}
	prefix := sum.Prefix(e.info)
	prefix.Born, prefix.Backup, prefix.Abandoned = e.born(), backup, err != nil
	return prefix
}

// compareNames puts the older first: the higher number, or the earlier date. It
// returns 0 where the names do not say.
func compareNames(a, b *entry) int {
	switch {
	case a.number >= 0 && b.number >= 0:
		return b.number - a.number
	case len(a.date) == len(b.date):
		return slices.Compare(a.date, b.date)
	}
	return 0
}
