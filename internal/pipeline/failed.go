package pipeline

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"ksteady/internal/record"
)

// FailedFile keeps undelivered entries. It is made when the first one comes.
// Where it cannot be written, the entries go to Fallback instead.
type FailedFile struct {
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
}

// Save writes the entries and syncs them to disk, so that a failure shows while
// they are still at hand.
func (f *FailedFile) Save(source string, entries []*record.Entry) {
	if !f.broken {
		err := f.write(source, entries)
		if err == nil {
			f.Saved += int64(len(entries))
			return
		}
		f.broken = true
		f.OnError(fmt.Errorf("cannot write %s: %w", cmp.Or(f.Path, "a failed file"), withoutPath(err)))
	}
	f.Spilled += int64(len(entries))
	_ = writeEntries(f.Fallback, source, entries) // nowhere is left to complain
}

func (f *FailedFile) write(source string, entries []*record.Entry) error {
	if f.file == nil {
		if err := f.open(); err != nil {
			return err
		}
	}
	before, statErr := f.file.Stat()
	err := writeEntries(f.file, source, entries)
	if err == nil {
		err = syncFile(f.file)
	}
	if err != nil && statErr == nil {
		_ = f.file.Truncate(before.Size()) // these go to Fallback, and only there
	}
	return err
}

func writeEntries(w io.Writer, source string, entries []*record.Entry) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	for _, e := range entries {
		if err := record.WriteFailed(buffered, source, e); err != nil {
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

func (f *FailedFile) open() (err error) {
	if f.Path != "" {
		f.file, err = os.OpenFile(f.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	} else {
		f.file, err = createInStateDir()
	}
	if err != nil {
		return err
	}
	f.Path = f.file.Name()
	// The file's name must be on disk too. Not every system can sync a folder.
	if dir, err := os.Open(filepath.Dir(f.Path)); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
	return nil
}

func createInStateDir() (*os.File, error) {
	dir, err := stateDir()
	if err != nil {
		return nil, err
	}
	dir = filepath.Join(dir, "ksteady")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, time.Now().Format("failed-20060102-150405-*.jsonl"))
}

func stateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	if runtime.GOOS == "windows" {
		return os.UserCacheDir() // %LocalAppData%
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// Close closes the file, if one was made.
func (f *FailedFile) Close() {
	if f.file != nil {
		f.file.Close()
	}
}
