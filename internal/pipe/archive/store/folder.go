package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
)

// Unfinished ends the name of a file that is being put, or that a killed process has left.
const Unfinished = ".tmp"

// folder is a Store that only its owner can read. os.Root keeps names and links inside it.
type folder string

func (f folder) String() string { return string(f) }

func (f folder) within(verb, name string, do func(*os.Root) error) error {
	root, err := os.OpenRoot(string(f))
	if err == nil {
		defer root.Close()
		err = do(root)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot %s %s: %w", verb, filepath.Join(string(f), name), pathErr.Err)
	}
	return err
}

func (f folder) Put(_ context.Context, name string, data []byte) error {
	if err := makeFolder(string(f)); err != nil {
		return fmt.Errorf("cannot create the folder %s: %w", f, cmp.Or(errors.Unwrap(err), err))
	}
	return f.within("write", name, func(root *os.Root) error {
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		temporary := name + "." + rand.Text()[:8] + Unfinished
		file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = file.Write(data)
		if err = cmp.Or(err, file.Sync(), file.Close()); err == nil {
			err = root.Link(temporary, name) // unlike a rename, it replaces nothing
		}
		_ = root.Remove(temporary) // what is left is rubbish, like that of a killed run
		for dir := name; err == nil && dir != "."; {
			dir = path.Dir(dir)
			err = syncFolder(root.Open(dir))
		}
		return err
	})
}

func makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return syncFolder(os.Open(filepath.Dir(filepath.Clean(dir))))
}

func syncFolder(dir *os.File, err error) error {
	if err != nil {
		return err
	}
	defer dir.Close()
	if runtime.GOOS == "windows" { // it has no such call
		return nil
	}
	return dir.Sync()
}

func (f folder) Get(_ context.Context, name string) (data []byte, err error) {
	err = f.within("read", name, func(root *os.Root) error {
		if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() {
			return &fs.PathError{Err: errors.New("it is not a regular file")}
		}
		data, err = root.ReadFile(name)
		return err
	})
	return data, err
}

func (f folder) List(_ context.Context, dir string, visit func(string) error) error {
	if _, err := os.Stat(string(f)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return f.within("list", dir, func(root *os.Root) error {
		return fs.WalkDir(root.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil:
				return err
			case name == "lost+found" && entry.IsDir():
				return fs.SkipDir
			case entry.IsDir():
				return nil
			}
			return visit(name)
		})
	})
}

func (f folder) Delete(_ context.Context, name string) error {
	err := f.within("remove", name, func(root *os.Root) error { return root.Remove(name) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
