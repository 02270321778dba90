package archive

import (
	"cmp"
	"context"
	"slices"

	"ksteady/internal/schema"
)

// saveGroups adds a file of commits, if any has changed. Those of other topics, and of earlier
// generations, are carried over, since a cluster forgets them with their topic.
func (w *Writer) saveGroups(ctx context.Context) error {
	d := w.draft
	var before []commit
	whole := true
	if len(d.Groups) > 0 {
		files, _, err := read[[]file](ctx, d, d.Groups[len(d.Groups)-1].file)
		if whole = false; len(files) > 0 {
			before, whole, err = read[[]commit](ctx, d, files[len(files)-1])
		}
		if err != nil {
			return err
		}
	}
	all := slices.DeleteFunc(append([]commit{}, before...), func(c commit) bool {
		return d.generation(c.Topic, c.Generation) == nil || w.topics[c.Topic] != nil && w.topics[c.Topic].Generation == c.Generation
	})
	for group, commits := range w.commits {
		for tp, c := range commits {
			if t := w.topics[tp.Topic]; t != nil && w.Shard.Takes(tp) {
				all = append(all, commit{group, t.Name, t.Generation, tp.Partition, c.Offset, c.Metadata})
			}
		}
	}
	slices.SortFunc(all, func(a, b commit) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Generation, b.Generation), cmp.Compare(a.Partition, b.Partition))
	})
	if whole && slices.Equal(all, before) {
		return nil
	}
	f := file{Name: d.name(groupFolder(d.shard), "commits", "json.zst"), SavedAt: w.began}
	if err := d.put(ctx, &f, encode(all)); err != nil {
		return err
	}
	w.dirty = true
	return extend(ctx, d, groupFolder(d.shard), &d.Groups, []file{f})
}

// saveSchemas adds what the registry has to what it once had. The batches are not opened, so any schema may be needed.
func (w *Writer) saveSchemas(ctx context.Context) (err error) {
	d := w.draft
	var known schema.Catalog
	if d.Schemas != nil {
		if known, _, err = read[schema.Catalog](ctx, d, *d.Schemas); err != nil {
			return err
		}
	}
	all, err := w.Registry.Extend(ctx, known)
	if err != nil || known != nil && len(all) == len(known) {
		return err
	}
	f := file{Name: d.name(shardFolder(d.shard), "schemas", "json.zst"), SavedAt: w.now()}
	if w.broken = d.put(ctx, &f, encode(all)); w.broken == nil && d.Schemas != nil {
		d.drop(d.Schemas.Name)
	}
	d.Schemas, w.dirty = &f, true
	return w.broken
}
