package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/pipe/archive/store"
	"ksteady/internal/topology"
)

const (
	// maxFile bounds what a file may hold once it is decompressed.
	maxFile = 1 << 30
	// atOnce is how many small requests are made of a store side by side.
	atOnce = 32
)

// The options of the encoders and of the decoder are valid.
var (
	smallEncoder = sync.OnceValue(newEncoder)
	decoder      = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxFile))
		return d
	})
)

func newEncoder() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(512<<10))
	return e
}

// damage is the error of a file that is missing, or is not as it was written.
type damage struct{ name, fault string }

const isMissing = "is missing"

func (d damage) Error() string { return d.name + " " + d.fault }

func (d damage) gap() event.Gap { return event.Gap{File: d.name, Cause: event.Damaged} }

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// get returns the content, checked and decompressed. size, where known, is how large that is.
func (f file) get(ctx context.Context, s store.Store, size int64) ([]byte, error) {
	if !fs.ValidPath(f.Name) || strings.Contains(f.Name, `\`) {
		return nil, damage{f.Name, "is a name that leads outside the archive"}
	}
	switch data, err := s.Get(ctx, f.Name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, damage{f.Name, isMissing}
	case err != nil:
		return nil, err
	case int64(len(data)) != f.Size:
		return nil, damage{f.Name, fmt.Sprintf("has %d bytes, and was written with %d", len(data), f.Size)}
	case checksum(data) != f.SHA256:
		return nil, damage{f.Name, "has another checksum than it was written with"}
	case strings.HasSuffix(f.Name, ".zst"):
		return decompress(f.Name, data, size)
	default:
		return data, nil
	}
}

func decompress(name string, data []byte, size int64) ([]byte, error) {
	const slack = 64 // lets the decoder copy in whole words
	data, err := decoder().DecodeAll(data, make([]byte, 0, min(max(size, 0), maxFile)+slack))
	if err != nil {
		return nil, damage{name, "cannot be decompressed: " + err.Error()}
	}
	return data, nil
}

func encode[T any](document T) []byte {
	text, _ := json.Marshal(document) // the stored types all can be
	return smallEncoder().EncodeAll(append(text, '\n'), nil)
}

func parse[T any](name string, text []byte) (document T, err error) {
	if err := json.Unmarshal(text, &document); err != nil {
		return document, damage{name, "cannot be parsed: " + err.Error()}
	}
	return document, nil
}

func load[T any](ctx context.Context, s store.Store, f file) (document T, err error) {
	text, err := f.get(ctx, s, 0)
	if err != nil {
		return document, err
	}
	return parse[T](f.Name, text)
}

// each calls do for some items side by side.
func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(atOnce)
	for _, item := range items {
		work.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return do(ctx, item)
		})
	}
	return work.Wait()
}

// loadHead returns fs.ErrNotExist for a store that is no archive.
func loadHead(ctx context.Context, s store.Store) (h head, err error) {
	const maxShards = 100_000
	text, err := s.Get(ctx, headName)
	if err != nil {
		return h, err
	}
	switch h, err = parse[head](headName, text); {
	case h.Version > version:
		return h, hint.With(fmt.Errorf("the archive %s has version %d, and this ksteady reads up to %d", s, h.Version, version), "upgrade ksteady")
	case err != nil || h.Version < 1 || h.Shards < 1 || h.Shards > maxShards:
		return h, fmt.Errorf("the %s in %s is damaged, or is not one that ksteady wrote", headName, s)
	}
	return h, nil
}

// listManifests returns the highest number of a shard's manifests, or 0, and all files in their folder.
func listManifests(ctx context.Context, s store.Store, shard int) (newest int64, names []string, err error) {
	err = s.List(ctx, manifestFolder(shard), func(name string) error {
		if number, _ := numberOf(name); slices.Contains(manifestNames(shard, number), name) {
			newest = max(newest, number)
		}
		names = append(names, name)
		return nil
	})
	return newest, names, err
}

// loadManifest returns the newest of a shard, which has the number 0 where there is none.
func loadManifest(ctx context.Context, s store.Store, shard int) (*manifest, error) {
	for tried := int64(-1); ; {
		number, _, err := listManifests(ctx, s, shard)
		if err != nil || number == 0 {
			return new(manifest), err
		}
		names := manifestNames(shard, number)
		m, err := readManifest(ctx, s, names[0], number)
		if _, damaged := errors.AsType[damage](err); !damaged {
			return m, err
		}
		m, copyErr := readManifest(ctx, s, names[1], number)
		if _, damaged := errors.AsType[damage](copyErr); !damaged {
			return m, copyErr
		} else if number == tried {
			return nil, err
		}
		tried = number // a writer may have replaced it
	}
}

func readManifest(ctx context.Context, s store.Store, name string, number int64) (*manifest, error) {
	data, err := s.Get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		err = damage{name, isMissing}
	} else if err == nil {
		data, err = decompress(name, data, 0)
	}
	if err != nil {
		return nil, err
	}
	m, err := parse[manifest](name, data)
	if err == nil && (m.Number != number || slices.ContainsFunc(m.Topics, malformed) || !slices.IsSortedFunc(m.Topics, (*Topic).compare)) {
		err = damage{name, "is not a manifest that ksteady wrote"}
	}
	return &m, err
}

func malformed(t *Topic) bool {
	const maxPartitions = 1 << 20
	if t == nil || !topology.IsTopicName(t.Name) || t.Generation < 1 || t.PartitionCount < 1 || t.PartitionCount > maxPartitions {
		return true
	}
	for i, p := range t.Partitions {
		if p == nil || p.Partition < 0 || p.Partition >= t.PartitionCount || i > 0 && p.Partition <= t.Partitions[i-1].Partition {
			return true
		}
	}
	return false
}
