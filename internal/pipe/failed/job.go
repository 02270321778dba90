package failed

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"ksteady/internal/format"
	"ksteady/internal/record"
)

// JobPath returns the failed file that all runs of a job share by default.
// It is empty where the user has no state folder.
func JobPath(job string) string {
	dir, err := stateDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "failed-job-"+job+".jsonl")
}

// Length returns how many bytes the file holds.
func (f *File) Length() int64 {
	if info, err := os.Stat(f.Path); err == nil && info.Mode().IsRegular() {
		return info.Size()
	}
	return 0
}

// Resume takes the file's length at a job's checkpoint. The job meets the records
// after that again, and they are not saved twice. They are not simply cut off,
// because the file may have other writers. A line that a kill left unfinished is ended.
func (f *File) Resume(length int64) {
	f.uncommitted = make(map[[sha256.Size]byte]int)
	if f.Length() <= length {
		return
	}
	file, err := os.OpenFile(f.Path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return // Save tells of that, if there is anything to save
	}
	defer file.Close()
	lines, hash, midLine := bufio.NewReader(io.NewSectionReader(file, length, 1<<62)), sha256.New(), false
	for {
		part, err := lines.ReadSlice('\n')
		hash.Write(part)
		switch midLine = midLine || len(part) > 0; {
		case err == nil:
			f.uncommitted[[sha256.Size]byte(hash.Sum(nil))]++
			hash.Reset()
			midLine = false
		case errors.Is(err, bufio.ErrBufferFull):
		case midLine:
			_, _ = file.WriteString("\n") // as above
			return
		default:
			return
		}
	}
}

func (f *File) withoutRepeats(origin record.Origin, entries []*record.Entry) []*record.Entry {
	if len(f.uncommitted) == 0 {
		return entries
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e *record.Entry) bool {
		hash := sha256.New()
		err := format.WriteFailed(hash, origin, e)
		line := [sha256.Size]byte(hash.Sum(nil))
		if err != nil || f.uncommitted[line] == 0 {
			return false
		}
		f.uncommitted[line]--
		return true
	})
}

// saves is the state of the file at some moment, and how many bytes of ours have followed.
type saves struct{ length, saved, bytes int64 }

// Mark notes the state of the file for TakeBack.
func (f *File) Mark() { f.since = saves{length: f.Length(), saved: f.Saved} }

// TakeBack removes what has been saved since Mark, unless another writer has added to the file.
func (f *File) TakeBack() {
	if f.since.bytes > 0 && f.Length() == f.since.length+f.since.bytes && os.Truncate(f.Path, f.since.length) == nil {
		f.Saved, f.since.bytes = f.since.saved, 0
	}
}

// Cleared reports whether somebody has removed or emptied a failed file. One that has
// gone with its folder, as in a new container, was lost.
func Cleared(path string) bool {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
		return err == nil
	}
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}

func stampPath(job string) (string, error) {
	dir, err := stateDir()
	return filepath.Join(dir, "jobs", job), err
}

// Stamp notes in the state folder that a job has written, where there is such a folder.
func Stamp(job, where string) {
	if path, err := stampPath(job); err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, []byte(where), 0o600)
	}
}

// Stamped reports whether Stamp was last called with these.
func Stamped(job, where string) bool {
	path, _ := stampPath(job)
	stamp, err := os.ReadFile(path)
	return err == nil && string(stamp) == where
}
