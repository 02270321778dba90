package archive

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"
)

// loadBytes bounds the segments that are read side by side. As much again is fetched meanwhile.
const loadBytes = 16 << 20

// lane is a segment of a partition that is being read.
type lane struct {
	segment
	cursor *cursor
	data   []byte
	err    error
}

// errPruned is the error of a file that has been dropped since the archive was opened.
var errPruned = errors.New("a backup has just dropped it for its age")

// fetch returns the batches of a segment. One that is gone is damage only if the newest manifest still has its offsets.
func (a *Archive) fetch(ctx context.Context, topic string, s segment) ([]byte, error) {
	data, err := s.get(ctx, a.store, s.Bytes)
	if _, damaged := errors.AsType[damage](err); !damaged {
		return data, err
	}
	for shard, opened := range a.shards {
		for _, t := range opened.generations(topic) {
			if !strings.HasPrefix(s.Name, t.folder(shard)+"/") {
				continue
			}
			return nil, a.reread(ctx, shard, func(m *manifest) error {
				newer := m.generation(topic, t.Generation)
				if newer == nil {
					return errPruned
				} else if i, known := newer.find(s.Partition); known && newer.Partitions[i].Start >= s.To {
					return errPruned
				}
				return err
			})
		}
	}
	return nil, err
}

// load takes the cursors' unread segments, and yields them fetched and checked. Each
// yield has at most one of a partition, and those of a partition come in order.
func (l *Log) load(ctx context.Context, cursors []*cursor) iter.Seq[[]*lane] {
	return func(yield func([]*lane) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var loading sync.WaitGroup
		defer loading.Wait()
		defer cancel()
		waiting := slices.DeleteFunc(slices.Clone(cursors), func(cur *cursor) bool { return len(cur.unread) == 0 })
		start := func() (lanes []*lane) {
			for bytes := int64(0); len(waiting) > 0 && len(lanes) < atOnce; {
				cur := waiting[0]
				next := &lane{segment: cur.unread[0], cursor: cur}
				if bytes += next.Bytes; bytes > loadBytes && len(lanes) > 0 {
					break
				}
				if lanes, waiting, cur.unread = append(lanes, next), waiting[1:], cur.unread[1:]; len(cur.unread) > 0 {
					waiting = append(waiting, cur)
				}
				loading.Go(func() { next.data, next.err = l.fetch(ctx, cur.tp.Topic, next.segment) })
			}
			return lanes
		}
		for next := start(); len(next) > 0; {
			loading.Wait()
			lanes := next
			if next = start(); ctx.Err() != nil {
				return
			}
			for len(lanes) > 0 {
				n := 1
				for n < len(lanes) && !slices.ContainsFunc(lanes[:n], func(l *lane) bool { return l.cursor == lanes[n].cursor }) {
					n++
				}
				if !yield(lanes[:n]) {
					return
				}
				clear(lanes[:n])
				lanes = lanes[n:]
			}
		}
	}
}
