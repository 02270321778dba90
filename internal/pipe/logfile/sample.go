package logfile

import (
	"bytes"
	"hash/crc64"
	"io"
	"slices"
)

const (
	// A Sample has up to endLines from each end of a file, and spreadLines from all of it.
	endLines    = 4
	spreadLines = 24
)

var ecma = crc64.MakeTable(crc64.ECMA)

// Sample holds the hashes of some lines of a log. It shows whether another file has
// the same lines, wherever an edit has moved them, even once the log is gone.
type Sample struct {
	First []uint64 `json:"first"`
	Last  []uint64 `json:"last"`
	// Spread has the lowest hashes in order, which is an even choice of the distinct lines.
	Spread []uint64 `json:"spread"`
}

func (s *Sample) add(line uint64) {
	if len(s.First) < endLines {
		s.First = append(s.First, line)
	}
	s.Last = append(slices.Delete(s.Last, 0, len(s.Last)/endLines), line)
	if i, found := slices.BinarySearch(s.Spread, line); !found && i < spreadLines {
		s.Spread = slices.Insert(s.Spread[:min(len(s.Spread), spreadLines-1)], i, line)
	}
}

func (s Sample) clone() Sample {
	return Sample{slices.Clone(s.First), slices.Clone(s.Last), slices.Clone(s.Spread)}
}

// lineHasher passes on a hash of each line that is written to it, unless that is empty.
type lineHasher struct {
	each func(uint64)
	crc  uint64
}

func (h *lineHasher) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		h.crc = crc64.Update(h.crc, ecma, bytes.TrimRight(line, "\r\n"))
		if line[len(line)-1] == '\n' && h.crc != 0 {
			h.each(h.crc >> 11) // what every reader of JSON keeps exact
			h.crc = 0
		}
	}
	return len(p), nil
}

// overlap is what a file has in common with the log that a Sample is of.
type overlap struct {
	// some is true where it has a line of the log, other than the first as a header.
	some bool
	// much is true where it has more than logs that repeat themselves have in common:
	// most of the log or all of its end, out of many distinct lines.
	much bool
	// firstOnly is true where it is the log's first line, and nothing else.
	firstOnly bool
}

func (s Sample) overlap(file io.Reader) (overlap, error) {
	if len(s.First) == 0 {
		return overlap{}, nil
	}
	found, lines := make(map[uint64]bool), 0
	for _, line := range slices.Concat(s.First, s.Last, s.Spread) {
		found[line] = false
	}
	_, err := io.Copy(&lineHasher{each: func(line uint64) {
		lines++
		if _, sampled := found[line]; sampled {
			found[line] = true
		}
	}}, file)
	count := func(lines []uint64) int {
		return len(slices.DeleteFunc(slices.Clone(lines), func(line uint64) bool { return !found[line] }))
	}
	first, last, spread := found[s.First[0]], count(s.Last), count(s.Spread)
	o := overlap{
		much:      len(s.Spread) == spreadLines && (last > 0 && spread > spreadLines/2 || last == endLines && !first),
		firstOnly: first && lines == 1,
	}
	for line, has := range found {
		// In a log of two lines, a header cannot be told from the line that an edit left.
		o.some = o.some || has && (line != s.First[0] || len(s.Spread) <= 2)
	}
	return o, err
}
