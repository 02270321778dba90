package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/fetch"
	"ksteady/internal/event"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// window is the timestamps that a read wants, in milliseconds.
type window struct{ since, until int64 }

func (l *Log) window(opts *consume.Options) window {
	w := window{math.MinInt64, math.MaxInt64}
	if opts.Start.Kind == consume.AtTime && opts.Resume == nil {
		w.since = opts.Start.Time.UnixMilli()
	}
	if opts.End.Kind == consume.AtTime {
		w.until = opts.End.Time.UnixMilli()
	}
	if !l.AsOf.IsZero() {
		w.until = min(w.until, l.AsOf.UnixMilli())
	}
	return w
}

// cursor is the state of one partition that is read.
type cursor struct {
	tp   topology.TopicPartition
	span consume.Span
	// written follows what the sink has been given, and next what it has flushed.
	written, next int64
	// The position goes no further than limit: a damaged segment, or a record that is too late.
	limit int64
	// unread has the segments that are still to come.
	unread []segment
}

// reader is a topic.Reader. It fetches only the segments that its offsets and times need.
type reader struct {
	log     *Log
	opts    consume.Options
	window  window
	cursors []*cursor
	// unbroken is true where a record that is too late ends the position, as in a consume.Consumer.
	unbroken bool

	sink     consume.Sink
	unpacker *fetch.Unpacker
	page     fetch.Page
	moved    map[*cursor]bool
	// mu guards next, in each cursor.
	mu sync.Mutex
}

// Open implements topic.Log.
func (l *Log) Open(ctx context.Context, opts consume.Options) (topic.Reader, error) {
	if opts.ByTime {
		return nil, errors.New("the partitions of an archive cannot be merged by time")
	}
	r := &reader{
		log: l, opts: opts, window: l.window(&opts), unbroken: opts.Resume != nil && opts.End.Kind == consume.AtTime,
		unpacker: fetch.NewUnpacker(opts.MaxBatch), moved: make(map[*cursor]bool),
	}
	spans, err := r.spans(ctx)
	if err != nil {
		return nil, err
	}
	for _, tp := range slices.SortedFunc(maps.Keys(spans), topology.TopicPartition.Compare) {
		span := spans[tp]
		if !l.partition(tp).saved {
			continue
		}
		cur := &cursor{tp: tp, span: span, written: span.Start, next: span.Start, limit: math.MaxInt64}
		r.cursors, r.moved[cur] = append(r.cursors, cur), true
		if _, damaged := l.topics[tp.Topic].damaged[tp.Partition]; damaged && r.stopsAtDamage() {
			cur.limit = span.Start
			continue
		}
		r.chooseSegments(cur)
	}
	return r, nil
}

func (r *reader) stopsAtDamage() bool { return r.opts.Resume != nil && !r.log.PassDamage }

func (r *reader) miss(g event.Gap) {
	if r.opts.OnMissing != nil {
		r.opts.OnMissing(g)
	}
}

// spans returns the offsets to read, and tells of those that are known to be missing.
func (r *reader) spans(ctx context.Context) (consume.Spans, error) {
	l, opts := r.log, r.opts
	if opts.Spans != nil {
		r.tellGaps(opts.Spans)
		return opts.Spans, nil
	}
	var from []consume.Next
	if opts.Resume != nil && len(opts.Resume.From) > 0 {
		from, opts.Start = opts.Resume.From, consume.Position{}
	}
	if l.Restoring != nil {
		opts.Start = *l.Restoring
	}
	spans, err := l.Measure(ctx, opts)
	if err != nil {
		return nil, err
	}
	whole, fresh := maps.Clone(spans), maps.Clone(spans)
	for _, next := range from {
		tp := next.TopicPartition
		span, read := spans[tp]
		if !read || !l.partition(tp).saved {
			continue
		}
		if l.topics[tp.Topic].ID.Replaces(next.ID) {
			return nil, fmt.Errorf("topic %q %w", tp.Topic, consume.ErrRecreated)
		}
		if err := l.partition(tp).checkHeld(tp, next.Offset, &opts); err != nil {
			return nil, err
		}
		spans[tp] = consume.Span{Start: max(l.partition(tp).Start, next.Offset), End: max(span.End, next.Offset)}
		delete(fresh, tp)
	}
	if opts.Resume != nil && opts.Start.Kind == consume.AtTime {
		firsts, err := l.firstAt(ctx, slices.Collect(maps.Keys(fresh)), opts.Start.Time, opts.MaxBatch)
		if err != nil {
			return nil, err
		}
		for tp, first := range firsts {
			spans[tp] = consume.Span{Start: first, End: max(first, spans[tp].End)}
		}
	}
	if l.Restoring == nil {
		whole = spans
	}
	r.tellGaps(whole)
	return spans, nil
}

func (r *reader) tellGaps(spans consume.Spans) {
	w := r.window
	start := *cmp.Or(r.log.Restoring, &r.opts.Start)
	if start.Kind == consume.AtTime {
		w.since = start.Time.UnixMilli()
	}
	for _, tp := range slices.SortedFunc(maps.Keys(spans), topology.TopicPartition.Compare) {
		p := r.log.partition(tp)
		if fromStart := start.Kind <= consume.AtStart || start.Kind == consume.AtTime; fromStart && spans[tp].Start <= p.Start && p.prunedIn(w) {
			g, _ := r.log.Pruned(tp, 0)
			r.miss(g)
		}
		for _, g := range p.gaps(tp, spans[tp], w) {
			r.miss(g)
		}
	}
}

func (r *reader) chooseSegments(cur *cursor) {
	for _, s := range r.log.partition(cur.tp).segments {
		late := s.MinTime != nil && *s.MinTime >= r.window.until || r.opts.WaiveLate && s.FirstTime >= r.window.until
		switch {
		case s.To <= cur.span.Start || s.From >= cur.span.End || s.MaxTime < r.window.since:
		case !late:
			cur.unread = append(cur.unread, s)
		case r.unbroken:
			cur.limit = min(cur.limit, max(s.From, cur.span.Start))
		}
	}
}

// Run implements topic.Reader.
func (r *reader) Run(signals client.Signals, sink consume.Sink) error {
	r.sink = sink
	err := r.tell()
	for lanes := range r.log.load(signals.Stop, r.cursors) {
		if err == nil {
			err = r.read(signals.Stop, lanes)
		}
		if err != nil {
			break
		}
	}
	if err = cmp.Or(err, context.Cause(signals.Stop)); err == nil {
		for _, cur := range r.cursors {
			r.advance(cur, cur.span.End)
		}
	}
	if _, broken := errors.AsType[flushError](err); !broken {
		err = cmp.Or(r.flush(), err)
	}
	if errors.Is(err, consume.ErrEnough) {
		return nil
	}
	return err
}

// read takes turns among segments of different partitions, so that a sink can write to them side by side.
func (r *reader) read(ctx context.Context, lanes []*lane) error {
	items := make([][]*fetch.Item, len(lanes))
	for i, l := range lanes {
		var err error
		if items[i], err = r.open(l); err != nil {
			return err
		}
	}
	for turn, more := 0, true; more; turn++ {
		more = false
		for i, l := range lanes {
			if turn >= len(items[i]) {
				continue
			}
			if more = true; ctx.Err() != nil {
				return context.Cause(ctx)
			} else if err := r.write(l, items[i][turn]); err != nil {
				return err
			}
		}
	}
	return r.flush()
}

// open returns no items for a segment that is damaged, or lies behind one at which its partition has stopped.
func (r *reader) open(l *lane) ([]*fetch.Item, error) {
	cur, from := l.cursor, max(l.From, l.cursor.span.Start)
	harm, damaged := errors.AsType[damage](l.err)
	switch {
	case from >= cur.span.End:
		return nil, nil
	case l.err == nil:
		return r.unpacker.Items(cur.tp, l.data, from)
	case errors.Is(l.err, errPruned) && r.opts.OnMissing != nil && r.opts.OutOfRange != consume.ResetFail:
		r.miss(gap{From: from, To: min(l.To, cur.span.End), Cause: event.Pruned}.in(cur.tp))
		return nil, nil
	case errors.Is(l.err, errPruned):
		return nil, fmt.Errorf("cannot read %s from offset %d: %w", cur.tp, from, l.err)
	case !damaged || r.opts.OnMissing == nil && !r.log.PassDamage:
		return nil, l.err
	}
	r.log.teller(r.opts.OnMissing)(event.Gap{Topic: cur.tp.Topic, Partition: cur.tp.Partition, File: harm.name, From: from, To: new(min(l.To, cur.span.End)), Cause: event.Damaged})
	if r.stopsAtDamage() {
		r.mu.Lock()
		defer r.mu.Unlock()
		cur.span.End = from
	}
	return nil, nil
}

func (r *reader) write(l *lane, it *fetch.Item) (err error) {
	cur, p := l.cursor, &r.page
	p.Room = max(r.sink.Room(), 1)
	unreadable := it.Read(p, min(l.To, cur.span.End), func() bool {
		if r.window != (window{math.MinInt64, math.MaxInt64}) {
			p.Keep(func(e *record.Entry) bool { return r.wants(cur, e) })
		}
		if len(p.Entries) > 0 {
			err = r.sink.Write(&p.Batch)
		}
		if taken := len(p.Entries); err != nil && taken > 0 {
			r.advance(cur, p.Entries[taken-1].Line+1)
		} else if err == nil {
			if r.advance(cur, p.Next.Offset); r.sink.Room() <= 0 {
				err = r.flush()
			}
		}
		p.Room = max(r.sink.Room(), 1)
		return err == nil
	})
	if unreadable != nil {
		return fmt.Errorf("cannot read %s: %w", l.Name, unreadable)
	}
	return err
}

func (r *reader) wants(cur *cursor, e *record.Entry) bool {
	switch millis := e.Timestamp.UnixMilli(); {
	case millis >= r.window.until && r.unbroken:
		cur.limit = min(cur.limit, e.Offset)
	case millis >= r.window.until || millis < r.window.since:
	case e.Offset < cur.limit:
		return true
	case !r.opts.WaiveLate:
		r.miss(event.Gap{Topic: cur.tp.Topic, Partition: cur.tp.Partition, From: e.Offset, To: new(e.Offset + 1), Cause: event.Late})
	}
	return false
}

func (r *reader) advance(cur *cursor, to int64) {
	if to = min(to, cur.limit); to > cur.written {
		cur.written, r.moved[cur] = to, true
	}
}

// flushError is a failure of the sink, after which nothing more can be put out.
type flushError struct{ error }

func (e flushError) Unwrap() error { return e.error }

func (r *reader) flush() error {
	if err := r.sink.Flush(); errors.Is(err, consume.ErrKept) {
		return nil
	} else if err != nil {
		return flushError{err}
	}
	return r.tell()
}

// tell enters what has been flushed, and passes it to a caller that keeps the position.
func (r *reader) tell() error {
	var moved []consume.Next
	r.mu.Lock()
	for cur := range r.moved {
		cur.next, moved = cur.written, append(moved, r.nextOf(cur, cur.written))
	}
	r.mu.Unlock()
	// Not clear, which takes as long as the map was ever large.
	if r.moved = make(map[*cursor]bool); r.opts.Resume == nil {
		return nil
	}
	if err := r.opts.Resume.Reached(moved); err != nil {
		return flushError{err}
	}
	return nil
}

func (r *reader) nextOf(cur *cursor, offset int64) consume.Next {
	return consume.Next{TopicPartition: cur.tp, ID: r.log.topics[cur.tp.Topic].ID, Offset: offset, Epoch: -1}
}

// Position implements topic.Reader.
func (r *reader) Position() (all []consume.Next) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cur := range r.cursors {
		all = append(all, r.nextOf(cur, cur.next))
	}
	return all
}

// Progress implements topic.Reader.
func (r *reader) Progress() (p consume.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cur := range r.cursors {
		p.Done, p.Total = p.Done+cur.next-cur.span.Start, p.Total+cur.span.End-cur.span.Start
	}
	return p
}

// CurrentAt implements topic.Reader. An archive is never up to date.
func (*reader) CurrentAt() time.Time { return time.Time{} }
