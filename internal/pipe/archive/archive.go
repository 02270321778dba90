package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"ksteady/internal/hint"
	"ksteady/internal/pipe/archive/store"
	"ksteady/internal/schema"
)

// Archive is what the finished runs of a backup had saved when it was opened.
type Archive struct {
	store  store.Store
	head   head
	shards []*manifest
	// lost says, of each shard whose manifest cannot be read, why. That shard has an empty one.
	lost []*damage

	// newer has the manifests that a backup has written since, once one has been needed.
	mu    sync.Mutex
	newer []*manifest
}

// Open reads the manifests.
func Open(ctx context.Context, s store.Store) (*Archive, error) {
	h, err := loadHead(ctx, s)
	if errors.Is(err, fs.ErrNotExist) {
		err = hint.With(fmt.Errorf("there is no archive at %s", s), "name the folder or URL that 'ksteady backup' was given; it has a file %s", headName)
	}
	if err != nil {
		return nil, err
	}
	a := &Archive{store: s, head: h, shards: make([]*manifest, h.Shards), lost: make([]*damage, h.Shards)}
	err = each(ctx, a.shardNumbers(), func(ctx context.Context, shard int) (err error) {
		a.shards[shard], err = loadManifest(ctx, s, shard)
		if harm, damaged := errors.AsType[damage](err); damaged {
			a.shards[shard], a.lost[shard], err = new(manifest), &harm, nil
		}
		return err
	})
	shows := err == nil && slices.ContainsFunc(a.shards, (*manifest).shows)
	if harm := cmp.Or(a.lost...); err == nil && !shows && harm != nil {
		err = *harm
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the archive %s: %w", s, err)
	}
	if a.newer = slices.Clone(a.shards); !shows {
		return nil, hint.With(fmt.Errorf("no backup to %s has come to its end, or its manifest is lost", s), "run the backup again; it goes on from where it was")
	}
	return a, nil
}

func (m *manifest) shows() bool {
	return !m.Finished.IsZero() || slices.ContainsFunc(m.Topics, func(t *Topic) bool { return !t.Finished.IsZero() })
}

func (a *Archive) shardNumbers() []int {
	numbers := make([]int, len(a.shards))
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// ID tells the archive from any other, wherever it is moved.
func (a *Archive) ID() string { return a.head.ID }

// ClusterID is that of the cluster which was saved.
func (a *Archive) ClusterID() string { return a.head.Cluster }

func (a *Archive) String() string { return a.store.String() }

// Names returns those of the topics, in order.
func (a *Archive) Names() []string {
	names := make(map[string]bool)
	for _, m := range a.shards {
		for _, t := range m.Topics {
			if !t.Finished.IsZero() {
				names[t.Name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// reread calls read with a shard's manifest. A backup removes the indexes that it has replaced,
// so after damage it calls it again with each newer one.
func (a *Archive) reread(ctx context.Context, shard int, read func(*manifest) error) error {
	for m := a.shards[shard]; ; {
		err := read(m)
		if _, damaged := errors.AsType[damage](err); !damaged {
			return err
		}
		newer, loadErr := a.newerThan(ctx, shard, m)
		if loadErr != nil || newer.Number <= m.Number {
			return err
		}
		m = newer
	}
}

func (a *Archive) newerThan(ctx context.Context, shard int, m *manifest) (*manifest, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.newer[shard].Number <= m.Number {
		newer, err := loadManifest(ctx, a.store, shard)
		if err != nil {
			return nil, err
		}
		a.newer[shard] = newer
	}
	return a.newer[shard], nil
}

// Schemas returns those of the registry, or nil where the backup has named none.
func (a *Archive) Schemas(ctx context.Context) (all schema.Catalog, err error) {
	for shard := 0; shard < len(a.shards) && err == nil; shard++ {
		err = a.reread(ctx, shard, func(m *manifest) error {
			if m.Schemas == nil {
				return nil
			}
			saved, err := load[schema.Catalog](ctx, a.store, *m.Schemas)
			if err == nil {
				all, err = all.With(saved)
			}
			return err
		})
	}
	return all, err
}

// commits returns those that a shard last saved before a time.
func (a *Archive) commits(ctx context.Context, shard int, before time.Time) (commits []commit, err error) {
	// A later run's may be past the records that are shown.
	shown := func(f file) bool {
		return !f.SavedAt.After(a.shards[shard].Finished) && (before.IsZero() || f.SavedAt.Before(before))
	}
	err = a.reread(ctx, shard, func(m *manifest) error {
		for _, x := range slices.Backward(m.Groups) {
			if !shown(x.file) {
				continue
			}
			files, err := load[[]file](ctx, a.store, x.file)
			if files = slices.DeleteFunc(files, func(f file) bool { return !shown(f) }); len(files) > 0 {
				commits, err = load[[]commit](ctx, a.store, files[len(files)-1])
			}
			return err
		}
		if m.GroupsPruned && len(m.Groups) > 0 {
			return hint.With(fmt.Errorf("it has kept them only from %s on", m.Groups[0].SavedAt.Format(time.RFC3339)), "give a later {until}, or restore without groups and place them with 'ksteady seek'")
		}
		return nil
	})
	return commits, err
}
