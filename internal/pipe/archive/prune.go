package archive

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// prune drops what is older than a time from the draft. Each partition loses only its first segments,
// so what is left has no holes. A compacted topic loses none, since any may have the only copy of a key.
func (w *Writer) prune(ctx context.Context, before time.Time) error {
	d := w.draft
	due := func(t *Topic) bool {
		return w.Takes(t.Name) && !t.Compacted && len(t.Indexes) > 0 && t.Indexes[0].SavedAt.Before(before)
	}
	topics := slices.DeleteFunc(slices.Clone(d.Topics), func(t *Topic) bool { return !due(t) })
	err := each(ctx, topics, func(ctx context.Context, t *Topic) error {
		stays := make(map[int32]bool)
		return shorten(ctx, d, t.folder(d.shard), &t.Indexes, before, func(segments []segment, i int) bool {
			s := segments[i]
			at, known := t.find(s.Partition)
			if stays[s.Partition] = stays[s.Partition] || !known || !s.SavedAt.Before(before) || s.MaxTime >= before.UnixMilli(); stays[s.Partition] {
				return false
			}
			p := t.Partitions[at]
			p.Pruned = cmp.Or(p.Pruned, &pruned{p.Start, s.MaxTime})
			p.Pruned.MaxTime = max(p.Pruned.MaxTime, s.MaxTime)
			p.Start, p.Gaps = s.To, slices.DeleteFunc(p.Gaps, func(g gap) bool { return g.To <= s.To })
			return true
		})
	})
	if err != nil {
		return err
	}
	had := d.Topics
	d.Topics = nil
	var next *Topic
	for _, t := range slices.Backward(had) {
		if w.Takes(t.Name) && t.Horizon.Before(before) {
			t.Horizon = before
		}
		continued := next != nil && next.Name == t.Name && next.Continues
		if continued || !w.Takes(t.Name) || !t.Gone || len(t.Indexes) > 0 || !t.Finished.Before(before) {
			d.Topics, next = append(d.Topics, t), t
		}
	}
	slices.Reverse(d.Topics)
	err = d.pruneGroups(ctx, before)
	w.dirty = w.dirty || len(d.dropped) > 0 || len(d.Topics) < len(had)
	return err
}

// pruneGroups drops the files of commits that no topic needs. Each has the commits of all topics.
func (d *draft) pruneGroups(ctx context.Context, before time.Time) error {
	for _, t := range d.Topics {
		if t.Horizon.Before(before) {
			before = t.Horizon
		}
	}
	// The commits as of that time are those of the last file before it.
	groups, dropped := slices.Clone(d.Groups), len(d.dropped)
	err := shorten(ctx, d, groupFolder(d.shard), &d.Groups, before, func(files []file, i int) bool {
		if i+1 < len(files) {
			return files[i+1].SavedAt.Before(before)
		}
		return slices.ContainsFunc(groups, func(x index) bool { return x.SavedAt.After(files[i].SavedAt) && x.SavedAt.Before(before) })
	})
	d.GroupsPruned = d.GroupsPruned || len(d.dropped) > dropped
	return err
}

// shorten drops the entries that are old, among those of the indexes which begin before a time. It stops at a damaged index.
func shorten[E entry](ctx context.Context, d *draft, folder string, indexes *[]index, before time.Time, old func(entries []E, i int) bool) error {
	for at := 0; at < len(*indexes) && (*indexes)[at].SavedAt.Before(before); at++ {
		entries, whole, err := read[[]E](ctx, d, (*indexes)[at].file)
		if !whole {
			return err
		}
		var kept []E
		for i, e := range entries {
			if old(entries, i) {
				d.drop(e.stored().Name)
			} else {
				kept = append(kept, e)
			}
		}
		if len(kept) == len(entries) {
			continue
		}
		if d.drop((*indexes)[at].Name); len(kept) == 0 {
			*indexes, at = slices.Delete(*indexes, at, at+1), at-1
		} else if (*indexes)[at], err = putIndex(ctx, d, folder, kept); err != nil {
			return err
		}
	}
	return nil
}
