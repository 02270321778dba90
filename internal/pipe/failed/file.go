// Package failed keeps the records that were not delivered, in a form that can be sent again.
package failed

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"ksteady/internal/format"
	"ksteady/internal/record"
	"ksteady/internal/stream"
)

// File keeps undelivered entries. It is made when the first one comes.
// Where it cannot be written, the entries go to Fallback instead.
type File struct {
	// Path is the file, which is appended to. Where it is empty, a new file in
	// the user's state folder is used, and Path is set to that.
	Path     string
	Fallback io.Writer
	// OnError is told, once, why the file cannot be written.
	OnError func(error)

	file *os.File
	// Saved counts the entries in the file, and Spilled those sent to Fallback.
	Saved, Spilled int64
	broken         bool
	// uncommitted counts, by their hash, the lines that are not to be written again.
	uncommitted map[[sha256.Size]byte]int
	// since is what has been saved after the last call of Mark.
	since saves
}

// Save writes the entries and syncs them to disk, so that a failure shows while
// they are still at hand.
func (f *File) Save(origin record.Origin, entries []*record.Entry) {
	if !f.broken {
		before := f.Length()
		err := f.write(origin, entries)
		if err == nil {
			f.Saved += int64(len(entries))
			f.since.bytes += f.Length() - before
			return
		}
		f.broken = true
		f.OnError(stream.WriteError(cmp.Or(f.Path, "a failed file"), err))
	}
	f.Spilled += int64(len(entries))
	_ = writeEntries(f.Fallback, origin, entries) // nowhere is left to complain
}

func (f *File) write(origin record.Origin, entries []*record.Entry) error {
	if f.file != nil && !stream.IsAt(f.file, f.Path) { // as when its records have been sent again
		f.Close()
		f.file = nil
	}
	if f.file == nil {
		if err := f.open(); err != nil {
			return err
		}
	}
	before, statErr := f.file.Stat()
	err := writeEntries(f.file, origin, f.withoutRepeats(origin, entries))
	if err == nil {
		err = syncFile(f.file)
	}
	if err != nil && statErr == nil {
		_ = f.file.Truncate(before.Size()) // these go to Fallback, and only there
	}
	return err
}

func writeEntries(w io.Writer, origin record.Origin, entries []*record.Entry) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	for _, e := range entries {
		if err := format.WriteFailed(buffered, origin, e); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// syncFile ignores that a pipe or a device cannot be synced.
func syncFile(f *os.File) error {
	if err := f.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func (f *File) open() (err error) {
	if f.Path != "" {
		if dir, _ := stateDir(); filepath.Dir(f.Path) == dir {
			_ = os.MkdirAll(dir, 0o700) // opening the file meets any error again
		}
		f.file, err = os.OpenFile(f.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	} else {
		f.file, err = createInStateDir()
	}
	if err != nil {
		return err
	}
	f.Path = f.file.Name()
	stream.SyncName(f.Path)
	return nil
}

func createInStateDir() (*os.File, error) {
	dir, err := stateDir()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, time.Now().Format("failed-20060102-150405-*.jsonl"))
}

func stateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "ksteady"), nil
	}
	if runtime.GOOS == "windows" {
		dir, err := os.UserCacheDir() // %LocalAppData%
		return filepath.Join(dir, "ksteady"), err
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "ksteady"), err
}

// Close closes the file, if one was made.
func (f *File) Close() {
	if f.file != nil {
		f.file.Close()
	}
}
