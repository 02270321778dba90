package stream

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Stdin is the file name that stands for standard input.
const Stdin = "-"

// ReadError words a failure to read a file.
func ReadError(name string, err error) error {
	if name == Stdin || name == "" {
		name = "standard input"
	}
	return fmt.Errorf("cannot read %s: %w", name, withoutPath(err))
}

// WriteError words a failure to write a file.
func WriteError(name string, err error) error {
	return fmt.Errorf("cannot write %s: %w", name, withoutPath(err))
}

// OutputError words a failure to write to standard output.
func OutputError(err error) error { return WriteError("the output", err) }

func withoutPath(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	return err
}

// IsAt reports whether path still leads to an open file.
func IsAt(file *os.File, path string) bool {
	named, err := os.Stat(path)
	open, openErr := file.Stat()
	return err == nil && openErr == nil && os.SameFile(named, open)
}

// SyncName puts a file's name on disk, on the systems that can sync a folder.
func SyncName(path string) {
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
}
