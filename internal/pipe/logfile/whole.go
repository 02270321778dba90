package logfile

import (
	"bytes"
	"context"
	"time"
)

// quietFor is how long a file must have stayed as it is to count as complete.
const quietFor = time.Second

// Likeness is how a file stands to one that was read before.
type Likeness uint8

// The likenesses. A file that BeginsAlike is another one, or cannot be told to be the same.
// A Copied one has the size as well, or else the prefix does not say when its file was made.
const (
	Unlike Likeness = iota
	BeginsAlike
	Copied
	Same
)

// Compare returns how the file stands to the one that each of the prefixes is of. The file must not have been read.
func (f *File) Compare(prefixes []Prefix) []Likeness {
	n, _ := f.file.ReadAt(f.scratch[:], 0) // a Read meets any error again
	likeness := make([]Likeness, len(prefixes))
	for i, p := range prefixes {
		if edge := int(min(p.Length, edgeBytes)); edge == 0 || edge > n || checksum(f.scratch[:edge]) != p.Head {
			continue
		}
		if checked, err := Open(f.Name(), p); err == nil {
			checked.Close()
			switch likeness[i] = BeginsAlike; {
			case f.HasInodeOf(p):
				likeness[i] = Same
			case f.info.Size() == p.Size || p.Born.IsZero():
				likeness[i] = Copied
			}
		}
	}
	return likeness
}

// HasInodeOf reports whether the file is the one that p was taken of, whatever it holds now.
func (f *File) HasInodeOf(p Prefix) bool {
	return p.Inode != 0 && p.Inode == inodeOf(f.info) && (p.Born.IsZero() || p.Born.Equal(f.born))
}

// Growing reports whether a file that has been read to its end is still being written.
// It waits a moment to see that of one which has just changed.
func (f *File) Growing(ctx context.Context) bool {
	if hasWriter(f.file) {
		return true
	}
	select {
	case <-time.After(min(quietFor-time.Since(f.info.ModTime()), quietFor)):
	case <-ctx.Done():
		return true
	}
	info, err := f.file.Stat()
	return err == nil && info.Size() > f.offset()
}

// Before returns the bytes before an offset, back to the last delimiter, and no more than most.
func (f *File) Before(offset int64, delimiter []byte, most int) []byte {
	data := make([]byte, min(offset, int64(most)))
	n, _ := f.file.ReadAt(data, offset-int64(len(data))) // what cannot be read is left out
	if i := bytes.LastIndex(data[:n], delimiter); i >= 0 {
		return data[i+len(delimiter) : n]
	}
	return data[:n]
}
