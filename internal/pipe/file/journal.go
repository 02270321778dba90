package file

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"

	"ksteady/internal/stream"
)

// pageSize divides a file where a kill can cut a write short.
const pageSize = 4096

// journal notes each write to a file before it is made, so that a later run can tell what a
// killed one has left after its position from what anything else has put there.
type journal struct {
	path string
	file *os.File
	// recent has the notes since the last call of trim.
	recent []byte
}

// A note is the offset, length and checksum of one page's part of a write.
const noteSize = 8 + 4 + 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func journalPath(file string) string { return positionPath(file) + ".writes" }

// add notes that piece is about to be written at offset.
func (j *journal) add(offset int64, piece []byte) error {
	first := len(j.recent)
	for len(piece) > 0 {
		part := piece[:min(len(piece), int(pageSize-offset%pageSize))]
		j.recent = binary.BigEndian.AppendUint64(j.recent, uint64(offset))
		j.recent = binary.BigEndian.AppendUint32(j.recent, uint32(len(part)))
		j.recent = binary.BigEndian.AppendUint32(j.recent, crc32.Checksum(part, castagnoli))
		offset, piece = offset+int64(len(part)), piece[len(part):]
	}
	if _, err := j.file.Write(j.recent[first:]); err != nil {
		return stream.WriteError(j.path, err)
	}
	return nil
}

// trim drops the notes from before its last call, which a saved position must cover.
func (j *journal) trim() (err error) {
	j.close()
	temporary := j.path + ".tmp"
	if err = os.WriteFile(temporary, j.recent, 0o666); err == nil {
		err = os.Rename(temporary, j.path)
	}
	if j.recent = j.recent[:0]; err == nil {
		j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	if err != nil {
		return stream.WriteError(j.path, err)
	}
	return nil
}

func (j *journal) close() {
	if j.file != nil {
		j.file.Close()
	}
}

// proof is what the notes say of the bytes after a position.
type proof uint8

const (
	foreign proof = iota
	// torn bytes are ours up to their last page, which is shorter than noted and so cannot be checked.
	torn
	ours
)

// proves checks file from offset up to size against the notes.
func (j *journal) proves(file io.ReaderAt, offset, size int64) proof {
	notes, _ := os.ReadFile(j.path) // none prove nothing
	page := make([]byte, pageSize)
	for ; len(notes) >= noteSize && offset < size; notes = notes[noteSize:] {
		if int64(binary.BigEndian.Uint64(notes)) != offset {
			continue
		}
		part := page[:min(binary.BigEndian.Uint32(notes[8:]), pageSize)]
		if offset+int64(len(part)) > size {
			return torn
		}
		if _, err := file.ReadAt(part, offset); err != nil || crc32.Checksum(part, castagnoli) != binary.BigEndian.Uint32(notes[12:]) {
			return foreign
		}
		offset += int64(len(part))
	}
	if offset < size {
		return foreign
	}
	return ours
}
