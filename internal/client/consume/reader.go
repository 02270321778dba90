package consume

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/client/fetch"
	"ksteady/internal/topology"
)

// reader is the source that reads partitions in order, from the fetcher.
type reader struct {
	*Consumer
	page   fetch.Page
	window window
	// unflushed is how far each cursor will be once the sink has flushed.
	unflushed     map[*cursor]kgo.EpochOffset
	endsCheckedAt time.Time
	// busy is true where the last print ran out of time, and not of records.
	busy bool
}

func newReader(c *Consumer) *reader {
	return &reader{Consumer: c, window: newWindow(c.opts), unflushed: make(map[*cursor]kgo.EpochOffset)}
}

func (r *reader) status(tp topology.TopicPartition) fetch.Status { return r.fetcher.Status(tp) }

func (r *reader) deliver(ctx context.Context, out *output) error {
	select {
	case <-r.fetcher.Ready():
	case <-time.After(client.TickEvery):
	case <-ctx.Done():
		return nil
	}
	if err := r.pinDueEnds(ctx); err != nil {
		return err
	}
	stopped, err := r.print(ctx, out)
	if err == nil {
		err = r.resume(ctx, stopped)
	}
	if err == nil && !r.busy { // it looks at every partition, and the read cannot end yet
		err = r.closeExhausted(ctx)
	}
	return err
}

// print writes out what is ready, for at most a tick, and flushes it whatever
// happens. It returns why the fetching of some partitions has stopped.
func (r *reader) print(ctx context.Context, out *output) (stopped map[topology.TopicPartition]error, err error) {
	r.printing.Lock()
	defer r.printing.Unlock()
	it := r.fetcher.Next()
	if r.busy = false; it == nil {
		return nil, nil
	}
	stopped = make(map[topology.TopicPartition]error)
	for began := time.Now(); it != nil; it = r.fetcher.Next() {
		if it.Err != nil {
			stopped[it.TopicPartition] = it.Err
		} else if err = r.write(ctx, out, it); err != nil {
			break
		}
		if r.busy = time.Since(began) > client.TickEvery; r.busy {
			break
		}
	}
	return stopped, out.finish(err, r.flushed)
}

func (r *reader) write(ctx context.Context, out *output, it *fetch.Item) error {
	r.mu.Lock()
	cur := r.cursor(it.TopicPartition)
	end := cur.end
	r.mu.Unlock()

	var err error
	r.page.Room = max(out.sink.Room(), 1)
	read := it.Read
	if r.opts.Packed {
		read = it.ReadPacked
	}
	unreadable := read(&r.page, end, func() bool {
		err = cmp.Or(r.writePage(ctx, out, cur), context.Cause(ctx))
		return err == nil
	})
	if unreadable != nil {
		return cannotRead(it.TopicPartition, unreadable)
	}
	return err
}

func (r *reader) writePage(ctx context.Context, out *output, cur *cursor) error {
	p := &r.page
	if r.opts.OnBatch != nil {
		r.opts.OnBatch(cur.tp, p.Transaction)
	}
	if r.window.bounds() {
		r.keepInWindow(ctx, cur)
	}
	if len(p.Entries) == 0 && p.Packed == nil {
		r.unflushed[cur] = p.Next
		return nil
	}
	if err := out.sink.Write(&p.Batch); err != nil {
		if taken := len(p.Entries); taken > 0 {
			r.unflushed[cur] = kgo.EpochOffset{Epoch: p.Next.Epoch, Offset: p.Entries[taken-1].Line + 1}
		}
		return err
	}
	if r.unflushed[cur], p.Room = p.Next, out.sink.Room(); p.Room > 0 {
		return nil
	}
	// This comes every few hundred kilobytes, which is too often to look at every cursor.
	err := out.flush(r.flushed, slices.Values(slices.Collect(maps.Keys(r.unflushed))))
	p.Room = max(out.sink.Room(), 1)
	return err
}

func (r *reader) flushed() {
	for cur, next := range r.unflushed {
		if cur.next = next; next.Offset >= cur.end {
			r.finish(cur)
		}
	}
	clear(r.unflushed)
}

func cannotRead(tp topology.TopicPartition, err error) error {
	if tp.Partition < 0 {
		return fmt.Errorf("cannot read %s: %w", tp.Topic, err)
	}
	return fmt.Errorf("cannot read %s: %w", tp, err)
}
