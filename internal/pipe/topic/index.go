package topic

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"slices"

	"ksteady/internal/hint"
	"ksteady/internal/record"
)

// buckets is how many files the keys are spread over, so that each fits in memory.
const buckets = 128

// maxKeys is how many keys are held before they go to disk.
var maxKeys = 400_000

// keyHash stands for a topic's key. It is wide enough for no two to be the same.
type keyHash [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func keyOf(r *record.Record) keyHash {
	return keyHash{maphash.Bytes(seeds[0], r.Key), maphash.Bytes(seeds[1], r.Key) ^ maphash.String(seeds[0], r.Topic)}
}

// sighting is a record of some key, in a partition that goes by a number.
type sighting struct {
	offset, millis int64
	partition      int32
	tombstone      bool
}

// supersedes goes by offset within a partition, as compaction does. A key can be in
// several, as after partitions were added, and then only the time tells.
func (s sighting) supersedes(other sighting) bool {
	switch {
	case s.partition == other.partition:
		return s.offset > other.offset
	case s.millis != other.millis:
		return s.millis > other.millis
	}
	return s.partition > other.partition
}

// keyIndex keeps the last sighting of each key.
type keyIndex struct {
	held    map[keyHash]sighting
	files   []*os.File
	writers []*bufio.Writer
}

func newKeyIndex() *keyIndex { return &keyIndex{held: make(map[keyHash]sighting)} }

func (x *keyIndex) add(key keyHash, s sighting) error {
	if x.hold(key, s); len(x.held) < maxKeys {
		return nil
	}
	return diskError(x.spill())
}

func (x *keyIndex) hold(key keyHash, s sighting) {
	if before, seen := x.held[key]; !seen || s.supersedes(before) {
		x.held[key] = s
	}
}

// entrySize is that of a key and its sighting on disk.
const entrySize = 5 * 8

func (x *keyIndex) spill() error {
	for len(x.files) < buckets {
		file, err := os.CreateTemp("", "ksteady-keys-")
		if err != nil {
			return err
		}
		_ = os.Remove(file.Name()) // where an open file cannot be removed, close does it
		x.files, x.writers = append(x.files, file), append(x.writers, bufio.NewWriterSize(file, 32<<10))
	}
	var entry [entrySize]byte
	for key, s := range x.held {
		place := uint64(s.partition) << 1
		if s.tombstone {
			place |= 1
		}
		for i, word := range [...]uint64{key[0], key[1], uint64(s.offset), uint64(s.millis), place} {
			binary.LittleEndian.PutUint64(entry[8*i:], word)
		}
		if _, err := x.writers[key[0]%buckets].Write(entry[:]); err != nil {
			return err
		}
	}
	clear(x.held)
	return nil
}

// load replaces what is held with the keys of one bucket.
func (x *keyIndex) load(bucket int) error {
	if err := x.writers[bucket].Flush(); err != nil {
		return err
	}
	clear(x.held)
	var entry [entrySize]byte
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(entry[8*i:]) }
	for in := bufio.NewReader(io.NewSectionReader(x.files[bucket], 0, 1<<62)); ; {
		if _, err := io.ReadFull(in, entry[:]); errors.Is(err, io.EOF) {
			return x.files[bucket].Truncate(0)
		} else if err != nil {
			return err
		}
		x.hold(keyHash{word(0), word(1)}, sighting{int64(word(2)), int64(word(3)), int32(word(4) >> 1), word(4)&1 == 1})
	}
}

// offsets returns, for each partition in order, those of the keys that were not deleted.
// The index cannot be used again.
func (x *keyIndex) offsets(partitions int) ([][]int64, error) {
	offsets := make([][]int64, partitions)
	collect := func() {
		for _, s := range x.held {
			if !s.tombstone {
				offsets[s.partition] = append(offsets[s.partition], s.offset)
			}
		}
	}
	if x.files == nil {
		collect()
	} else if err := x.spill(); err != nil {
		return nil, diskError(err)
	}
	x.held = make(map[keyHash]sighting)
	for bucket := range x.files {
		if err := x.load(bucket); err != nil {
			return nil, diskError(err)
		}
		if collect(); bucket == 0 { // the rest are like it, and growing a long list would double the memory
			for i := range offsets {
				offsets[i] = slices.Grow(offsets[i], len(offsets[i])*(buckets+buckets/16))
			}
		}
	}
	x.held = nil
	for _, list := range offsets {
		slices.Sort(list)
	}
	return offsets, nil
}

func diskError(err error) error {
	if err == nil {
		return nil
	}
	return hint.With(fmt.Errorf("cannot keep the keys on disk: %w", err), "TMPDIR chooses the folder, which needs %d bytes for each key, and at most as many for each record", entrySize)
}

func (x *keyIndex) close() {
	for _, file := range x.files {
		file.Close()
		os.Remove(file.Name())
	}
}
