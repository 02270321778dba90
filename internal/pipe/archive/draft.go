package archive

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"ksteady/internal/hint"
	"ksteady/internal/pipe/archive/store"
)

// maxEntries is how many an index has at most.
var maxEntries = 2048

// ErrOtherWriter says that another backup has written the manifest that this one was to write.
var ErrOtherWriter = hint.With(errors.New("another backup is writing to the archive"), "the archive is whole, and has that one's work; run one at a time, or give each its {shard}")

// draft is the next manifest of a shard.
//
// Each file bears the number of the manifest that it is written for, and a manifest names only files
// of its own number, and files that the one before it names. So once manifest N is stored, a file of
// number N or less that it does not name is rubbish for ever, whatever another writer is doing.
type draft struct {
	*manifest
	store store.Store
	shard int
	// writer is in the name of each file, and marker is the file which says that there may be rubbish of it.
	writer, marker string
	indexes        atomic.Int64
	// onDamage is told of a file that has to be done without.
	onDamage func(damage)

	mu sync.Mutex
	// dropped are the files to remove once the manifest is stored.
	dropped []string
	// unmarkable is why there is no marker. A second try would meet what the first has left.
	unmarkable error
}

// createHead makes an archive of a store that is empty.
func createHead(ctx context.Context, s store.Store, h head) (head, error) {
	errTaken := hint.With(fmt.Errorf("%s holds other files, and is not an archive", s), "name an empty or a new folder")
	err := s.List(ctx, ".", func(name string) error {
		if strings.HasPrefix(name, headName) && strings.HasSuffix(name, store.Unfinished) {
			return nil
		}
		return errTaken
	})
	if h.Version, h.ID = version, rand.Text(); err == nil {
		text, _ := json.Marshal(h) // it can be
		err = s.Put(ctx, headName, append(text, '\n'))
	}
	if errors.Is(err, fs.ErrExist) || errors.Is(err, errTaken) { // another writer may have come first
		if h, err = loadHead(ctx, s); errors.Is(err, fs.ErrNotExist) {
			err = errTaken
		}
	}
	return h, err
}

// newDraft begins a shard with an empty manifest, so that files without any are known for a loss.
func newDraft(ctx context.Context, s store.Store, shard int) (d *draft, err error) {
	d = &draft{store: s, shard: shard, writer: strings.ToLower(rand.Text()[:8])}
	if d.manifest, err = loadManifest(ctx, s, shard); err != nil || d.Number > 0 {
		return d, err
	}
	err = s.List(ctx, shardFolder(shard), func(name string) error {
		if number, ours := numberOf(name); !ours || number <= 1 {
			return nil
		} else if err := d.checkAlone(ctx); err != nil {
			return err
		}
		return hint.With(fmt.Errorf("%s has files of a backup, and %s has no manifest", s, manifestFolder(shard)), "put the manifest back, or begin a new archive")
	})
	if err == nil {
		err = d.publish(ctx)
	}
	return d, err
}

func (d *draft) name(folder, first, extension string) string {
	return fmt.Sprintf("%s/%s.%d-%s.%s", folder, first, d.Number+1, d.writer, extension)
}

// mark comes before any other file is put.
func (d *draft) mark(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.marker == "" && d.unmarkable == nil {
		d.unmarkable = d.putMarker(ctx)
	}
	return d.unmarkable
}

// putMarker also proves that the store refuses to replace a file.
func (d *draft) putMarker(ctx context.Context) error {
	marker := d.name(manifestFolder(d.shard), "writing", "txt")
	if err := d.store.Put(ctx, marker, []byte("a backup is writing, or was killed\n")); err != nil {
		return err
	}
	err := d.store.Put(ctx, marker, []byte("this store replaces files\n"))
	if errors.Is(err, fs.ErrExist) {
		d.marker = marker
		return nil
	}
	if err == nil { // another writer may have cleared the first
		err = d.checkAlone(ctx)
	}
	if err == nil {
		err = hint.With(fmt.Errorf("%s ignores conditional writes, so two backups could damage the archive", d.store), "use a server that honours If-None-Match, as Amazon S3 does, or back up to a folder and copy that")
	}
	return err
}

// put stores data as f, and completes that.
func (d *draft) put(ctx context.Context, f *file, data []byte) error {
	if err := d.mark(ctx); err != nil {
		return err
	}
	f.Size, f.SHA256 = int64(len(data)), checksum(data)
	return d.store.Put(ctx, f.Name, data)
}

func (d *draft) drop(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, ours := numberOf(name); ours && fs.ValidPath(name) && strings.HasPrefix(name, shardFolder(d.shard)+"/") {
		d.dropped = append(d.dropped, name)
	}
}

func (d *draft) checkAlone(ctx context.Context) error {
	newest, _, err := listManifests(ctx, d.store, d.shard)
	if err == nil && newest != d.Number {
		return ErrOtherWriter
	}
	return err
}

// read is load for a file that a backup can do without. It returns false for one that is damaged.
func read[T any](ctx context.Context, d *draft, f file) (document T, whole bool, err error) {
	document, err = load[T](ctx, d.store, f)
	harm, damaged := errors.AsType[damage](err)
	if !damaged {
		return document, err == nil, err
	}
	if err = d.checkAlone(ctx); err == nil {
		d.onDamage(harm)
	}
	return document, false, err
}

func putIndex[E entry](ctx context.Context, d *draft, folder string, entries []E) (index, error) {
	x := index{file: file{Name: d.name(folder, fmt.Sprint("index-", d.indexes.Add(1)), "json.zst"), SavedAt: entries[0].stored().SavedAt}, Entries: len(entries)}
	for _, e := range entries {
		x.Bounds = e.widen(x.Bounds)
	}
	err := d.put(ctx, &x.file, encode(entries))
	return x, err
}

// extend adds entries to some indexes, by replacing the last until it is full.
func extend[E entry](ctx context.Context, d *draft, folder string, indexes *[]index, entries []E) error {
	if last := len(*indexes) - 1; last >= 0 && (*indexes)[last].Entries < maxEntries {
		old, whole, err := read[[]E](ctx, d, (*indexes)[last].file)
		if err != nil {
			return err
		} else if whole {
			d.drop((*indexes)[last].Name)
			*indexes, entries = (*indexes)[:last], append(old, entries...)
		}
	}
	for some := range slices.Chunk(entries, maxEntries) {
		x, err := putIndex(ctx, d, folder, some)
		if err != nil {
			return err
		}
		*indexes = append(*indexes, x)
	}
	return nil
}

// publish stores the manifest, unless another writer has stored one since the last.
func (d *draft) publish(ctx context.Context) error {
	d.Number, d.Writer = d.Number+1, d.writer
	names, data := manifestNames(d.shard, d.Number), encode(d.manifest)
	err := d.store.Put(ctx, names[0], data)
	if errors.Is(err, fs.ErrExist) {
		return ErrOtherWriter
	} else if err != nil {
		d.Number--
		return err
	}
	// The number is also free again once a later manifest has replaced it.
	if err := d.checkAlone(ctx); err != nil {
		return err
	}
	if err := d.store.Put(ctx, names[1], data); err != nil {
		return err
	}
	if d.Number > 1 {
		d.dropped = append(d.dropped, manifestNames(d.shard, d.Number-1)...)
	}
	dropped := d.dropped
	d.dropped = nil
	return each(ctx, dropped, d.store.Delete)
}

// tidy follows a publish. It removes our marker, and those of writers that were killed or have lost, with their rubbish.
func (d *draft) tidy(ctx context.Context) error {
	_, names, err := listManifests(ctx, d.store, d.shard)
	names = slices.DeleteFunc(names, func(name string) bool {
		return !d.past(name) || slices.Contains(manifestNames(d.shard, d.Number), name)
	})
	if err == nil && slices.ContainsFunc(names, func(name string) bool { return name != d.marker }) {
		err = d.sweep(ctx)
	}
	if d.marker = ""; err != nil {
		return err
	}
	return each(ctx, names, d.store.Delete)
}

func (d *draft) past(name string) bool {
	number, ours := numberOf(name)
	return ours && number <= d.Number
}

// sweep removes the files that the manifest does not name. It leaves a folder alone whose index cannot be read.
func (d *draft) sweep(ctx context.Context) error {
	owners := map[string][]index{groupFolder(d.shard): d.Groups}
	for _, t := range d.Topics {
		owners[t.folder(d.shard)] = t.Indexes
	}
	var folder string
	var named map[string]bool
	var rubbish []string
	err := d.store.List(ctx, shardFolder(d.shard), func(name string) (err error) {
		if !d.past(name) || path.Dir(name) == manifestFolder(d.shard) || d.Schemas != nil && name == d.Schemas.Name {
			return nil
		}
		parts := strings.Split(path.Dir(name), "/")
		if within := path.Join(parts[:min(len(parts), 3)]...); within != folder {
			folder = within
			named, err = d.named(ctx, owners[folder])
		}
		if named != nil && !named[name] {
			rubbish = append(rubbish, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	return each(ctx, rubbish, d.store.Delete)
}

func (d *draft) named(ctx context.Context, indexes []index) (map[string]bool, error) {
	named := make(map[string]bool)
	for _, x := range indexes {
		files, whole, err := read[[]file](ctx, d, x.file)
		if !whole {
			return nil, err
		}
		for _, f := range append(files, x.file) {
			named[f.Name] = true
		}
	}
	return named, nil
}
