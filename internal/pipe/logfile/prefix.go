// Package logfile reads files that grow, from a stored position, and follows
// them through rotation. It knows a file by its content.
package logfile

import (
	"hash/crc32"
	"io/fs"
	"time"
)

const (
	// edgeBytes is how much of each end of a prefix has a checksum of its own.
	edgeBytes = 1 << 10
	// trustAbove is the length from which a file is not read again to check it,
	// as long as its inode, size and time are as they were.
	trustAbove = 256 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Prefix identifies the first Length bytes of a file. Its JSON form is stored in
// checkpoints and position files.
type Prefix struct {
	Length int64 `json:"length"`
	// CRC is of all of them, and Head and Tail of the first and last edgeBytes.
	CRC  uint32 `json:"crc32c"`
	Head uint32 `json:"head_crc32c"`
	Tail uint32 `json:"tail_crc32c"`
	// These are of the whole file, as it was last seen.
	Inode    uint64    `json:"inode,omitempty"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`

	// Born tells the file from a later one that is given the same inode.
	Born time.Time `json:"born,omitzero"`

	// The rest is kept only for a followed log.

	// Since is a time before which no later generation was last written.
	Since time.Time `json:"since,omitzero"`
	Lines Sample    `json:"lines,omitzero"`
	// Backup is true where the file is not known to be a generation, and may be a copy of one.
	Backup bool `json:"backup,omitempty"`
	// Abandoned is true where what follows Length has been reported as lost.
	Abandoned bool `json:"abandoned,omitempty"`
}

// horizon returns Since. A position that has none, or whose clock was set back, has Modified.
func (p Prefix) horizon() time.Time {
	if p.Since.IsZero() || p.Modified.Before(p.Since) {
		return p.Modified
	}
	return p.Since
}

func (p Prefix) untouched(info fs.FileInfo) bool {
	return p.Length > trustAbove && inodeOf(info) == p.Inode && info.Size() == p.Size && info.ModTime().Equal(p.Modified)
}

// Sum works out the Prefix of all that is written to it.
type Sum struct {
	length     int64
	crc        uint32
	head, tail []byte
}

func (s *Sum) Write(p []byte) (int, error) {
	s.length, s.crc = s.length+int64(len(p)), crc32.Update(s.crc, castagnoli, p)
	s.head, s.tail = append(s.head, p[:min(len(p), edgeBytes-len(s.head))]...), appendTail(s.tail, p)
	return len(p), nil
}

// Length returns how many bytes have been written.
func (s *Sum) Length() int64 { return s.length }

// appendTail returns the last edgeBytes of tail and p together.
func appendTail(tail, p []byte) []byte {
	p = p[max(len(p)-edgeBytes, 0):]
	kept := copy(tail, tail[max(len(tail)+len(p)-edgeBytes, 0):])
	return append(tail[:kept], p...)
}

// Prefix describes what has been written, as the start of a file.
func (s *Sum) Prefix(file fs.FileInfo) Prefix {
	return Prefix{
		Length: s.length, CRC: s.crc, Head: checksum(s.head), Tail: checksum(s.tail),
		Inode: inodeOf(file), Size: file.Size(), Modified: file.ModTime().UTC(),
	}
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }
