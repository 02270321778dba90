package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/archive/store"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/schema"
	"ksteady/internal/topology"
)

// stopGrace is how long the work so far may take to be saved after a signal.
const stopGrace = 10 * time.Second

// errChanged ends a round whose topics are no longer as they were at its start.
var errChanged = errors.New("a topic has changed")

// Writer is the pipe.Sink of a backup. It works in rounds. Each notes the settings and the groups,
// reads up to the ends as they then stand, and only then shows readers what it has added.
type Writer struct {
	Store   store.Store
	Cluster *client.Cluster
	// Names must exist. Takes says whether a topic, in the cluster or gone from it, belongs to this backup.
	Names []string
	Takes func(topic string) bool
	Shard topology.Shard
	// Registry is nil where none is named.
	Registry *schema.Registry
	// Keep, unless zero, is the age at which segments are dropped.
	Keep time.Duration
	// Every is how often a long round saves its progress, and with Follow how often one begins.
	Every  time.Duration
	Follow bool
	// MayLackGroups passes over the groups that are listed, and may not be described.
	MayLackGroups bool
	Warn          func(error)

	// ahead is how far a test has set the clock forward.
	ahead time.Duration
	admin *inspect.Admin
	// rounds counts those that have been finished.
	rounds int
	holds  map[topology.TopicPartition]hold
	round
}

// round is the state of a Writer from one Open to its Close.
type round struct {
	flow     *pipe.Flow
	draft    *draft
	segments *segmenter
	began    time.Time
	// topics are the generations that it adds to, and reading their partitions that have news.
	topics  map[string]*Topic
	reading map[topology.TopicPartition]*partition
	commits map[string]inspect.Commits
	// dirty is true where the draft has news, and pending counts its records.
	dirty   bool
	pending pipe.Outcomes
	savedAt time.Time
	// broken is a fault of the store, after which nothing more is saved.
	broken error
}

func (w *Writer) now() time.Time { return time.Now().Add(w.ahead).UTC().Truncate(time.Millisecond) }

// Source returns the source that goes with the Writer. Of opts it takes how to fetch.
func (w *Writer) Source(opts consume.Options) pipe.Source {
	opts.End, opts.Packed, opts.Stable, opts.OnMissing = consume.Position{Kind: consume.AtEnd}, true, w.Follow, w.miss
	opts.Only = func(tp topology.TopicPartition) bool { return w.reading[tp] != nil }
	return &topic.Source{Cluster: w.Cluster, Options: opts}
}

// Open implements pipe.Sink.
func (w *Writer) Open(f *pipe.Flow) (terms pipe.Terms, err error) {
	w.round = round{flow: f, began: w.now(), savedAt: time.Now(), topics: make(map[string]*Topic), reading: make(map[topology.TopicPartition]*partition)}
	found, err := w.survey(f.Stop)
	if err == nil {
		err = w.openDraft(f.Stop)
	}
	if err != nil {
		return terms, err
	}
	terms.From, w.segments = w.plan(found), newSegmenter(f.Abort, w.draft, w.now)
	go w.watch(f, w.segments, maps.Clone(terms.From))
	return terms, nil
}

// watch ends the reading of a round when one of its topics goes, which would otherwise be
// waited for, and ends the saving some time after a signal.
func (w *Writer) watch(f *pipe.Flow, segments *segmenter, read pipe.Position) {
	tick := time.NewTicker(client.TickEvery)
	defer tick.Stop()
	for seen := (*metadata.Snapshot)(nil); f.Stop.Err() == nil; <-tick.C {
		if w.Cluster.Snapshot() == seen {
			continue
		}
		seen = w.Cluster.Snapshot()
		for name, at := range read {
			if t := seen.Topic(name); t == nil || t.ID.Replaces(at.Topic.ID) {
				f.Fail(errChanged)
			}
		}
	}
	if cause := context.Cause(f.Stop); !errors.Is(cause, errChanged) {
		time.AfterFunc(stopGrace, func() { segments.fail(cause) })
	}
}

func (w *Writer) openDraft(ctx context.Context) error {
	h, err := loadHead(ctx, w.Store)
	if errors.Is(err, fs.ErrNotExist) {
		h, err = createHead(ctx, w.Store, head{Cluster: w.flow.Subject.Cluster, Shards: max(w.Shard.Count, 1)})
	}
	switch {
	case err != nil:
		return err
	case h.Cluster != w.flow.Subject.Cluster:
		return hint.With(fmt.Errorf("%s is the archive of the cluster %s, and this is %s", w.Store, h.Cluster, w.flow.Subject.Cluster), "give each cluster an archive of its own")
	case h.Shards == 1 && w.Shard.Count > 1:
		return hint.With(fmt.Errorf("%s was begun without shards", w.Store), "leave out {shard}, or begin a new archive")
	case h.Shards != max(w.Shard.Count, 1):
		return hint.With(fmt.Errorf("%s was begun with %d shards", w.Store, h.Shards), "run each of {shard} 0/%d to %d/%[1]d, or begin a new archive", h.Shards, h.Shards-1)
	}
	if w.draft, err = newDraft(ctx, w.Store, w.Shard.Index); err != nil {
		return err
	}
	account := w.flow.Account
	w.draft.onDamage = func(d damage) { account.Miss(d.gap(), d) }
	if w.draft.Schemas != nil && w.Registry == nil && !w.flow.MayChange {
		return hint.With(fmt.Errorf("%s holds schemas, and this run names no registry, so it would lack new ones", w.Store), "name it with {registry}; {waive} changed goes on without")
	}
	return nil
}

// Room implements pipe.Sink.
func (*Writer) Room() int { return math.MaxInt }

// Write implements pipe.Sink.
func (w *Writer) Write(b *record.Batch) error {
	t, batch := w.topics[b.Topic], b.Packed
	p := w.reading[t.at(batch.Partition)]
	if t.Diverged = t.Diverged || batch.From < p.Next; t.Diverged {
		w.flow.Account.Update(func(totals *pipe.Totals) { totals.Read -= batch.Records })
		return errChanged
	}
	p.Next, p.Epoch, w.dirty = batch.To, -1, true
	w.pending.Add(pipe.Outcomes{Written: batch.Records, Bytes: int64(len(batch.Bytes))})
	w.broken = w.segments.add(t, p, b)
	return w.broken
}

// miss keeps a gap with its partition. After one that takes offsets back, they no longer mean what they did.
func (w *Writer) miss(g event.Gap) {
	t := w.topics[g.Topic]
	if w.dirty = true; g.To == nil || g.Cause == event.LogDiverged || g.Cause == event.LogShrank {
		t.Diverged = true
	} else if p := w.reading[t.at(g.Partition)]; !slices.ContainsFunc(p.Gaps, func(old gap) bool { return old.From == g.From && old.To == *g.To }) {
		p.Gaps = append(p.Gaps, gap{g.From, *g.To, g.Cause, t.Finished, w.now()})
	}
}

// Commit implements pipe.Sink.
func (w *Writer) Commit(moved pipe.Position) error {
	for _, next := range moved.Next() {
		t, p := w.topics[next.Topic], w.reading[next.TopicPartition]
		if t.Diverged = t.Diverged || next.Offset < p.Next; t.Diverged {
			return errChanged
		}
		w.dirty, p.Next, p.Epoch = w.dirty || next.Offset > p.Next, next.Offset, next.Epoch
	}
	w.flow.Account.Update(func(t *pipe.Totals) { t.Pending = w.pending })
	if w.broken = context.Cause(w.segments.ctx); w.broken == nil && w.dirty && time.Since(w.savedAt) >= max(w.Every, time.Second) {
		w.broken = w.save()
	}
	return w.broken
}

func (t *Topic) behind() bool {
	return slices.ContainsFunc(t.Partitions, func(p *partition) bool { return p.Next < p.Goal })
}

// save makes all that has been written durable.
func (w *Writer) save() error {
	ctx := w.segments.ctx
	err := w.segments.flush()
	if err == nil {
		err = w.draft.mark(ctx)
	}
	if err == nil {
		err = w.draft.publish(ctx)
	}
	if err == nil {
		w.flow.Account.Update(func(t *pipe.Totals) { t.Add(w.pending); t.Pending = pipe.Outcomes{} })
		w.dirty, w.pending, w.savedAt = false, pipe.Outcomes{}, time.Now()
	}
	return err
}

// Close implements pipe.Sink. A round that has ended early leaves its work for the next to go on from.
func (w *Writer) Close(cause error) error {
	defer w.segments.close()
	for _, t := range w.topics {
		if cause == nil && (t.Diverged || t.behind()) {
			cause = errChanged
		}
	}
	// The next round learns from the goals of this one what went with a topic.
	changed := errors.Is(cause, errChanged) || errors.Is(cause, consume.ErrRecreated)
	if w.dirty = w.dirty || changed; cause == nil {
		cause = w.finish(w.segments.ctx)
	}
	if w.broken == nil && w.dirty {
		w.broken = w.save()
	}
	if w.broken == nil && w.draft.marker != "" {
		w.broken = w.draft.tidy(w.segments.ctx)
	}
	switch {
	case w.broken != nil:
		return w.abandon()
	case changed:
		return pipe.ErrRewind
	case cause != nil || !w.Follow:
		return cause
	}
	select {
	case <-w.flow.Stop.Done():
		if cause := context.Cause(w.flow.Stop); !errors.Is(cause, errChanged) {
			return cause
		}
	case <-time.After(time.Until(w.began.Add(w.Every))):
	}
	return pipe.ErrRewind
}

// abandon takes what the next run will read again out of the account.
func (w *Writer) abandon() error {
	w.flow.Account.Update(func(t *pipe.Totals) { t.Read, t.Pending = t.Read-w.pending.Written, pipe.Outcomes{} })
	w.segments.close()
	ctx, cancel := context.WithTimeout(w.flow.Abort, client.StallAfter)
	defer cancel()
	if errors.Is(w.broken, fs.ErrNotExist) && errors.Is(w.draft.checkAlone(ctx), ErrOtherWriter) { // it has cleared a file that we were writing
		w.broken = ErrOtherWriter
	}
	if errors.Is(w.broken, ErrOtherWriter) && w.draft.marker != "" { // it may have cleared our marker before our last files came
		_ = w.Store.Put(ctx, w.draft.marker, nil)
	}
	return w.broken
}

// finish completes the draft of a round that has come to its end.
func (w *Writer) finish(ctx context.Context) error {
	// The schemas come after the records, so that none of those names a later one.
	if w.Registry != nil && (w.rounds == 0 || slices.ContainsFunc(w.draft.Topics, (*Topic).unfinished)) {
		if err := w.saveSchemas(ctx); err != nil {
			return err
		}
	}
	if w.broken = w.saveGroups(ctx); w.broken != nil {
		return w.broken
	}
	for _, t := range w.topics {
		w.dirty = w.dirty || t.unfinished()
		t.show(w.began)
	}
	w.draft.Finished, w.dirty = w.began, w.dirty || w.rounds == 0
	if w.rounds++; w.Keep > 0 {
		w.broken = w.prune(ctx, w.now().Add(-w.Keep))
	}
	return w.broken
}

func (t *Topic) unfinished() bool {
	return t.Finished.IsZero() || slices.ContainsFunc(t.Partitions, func(p *partition) bool { return p.Next > p.End })
}

// show lets readers see all that has been saved.
func (t *Topic) show(finished time.Time) {
	t.Finished = finished
	for _, p := range t.Partitions {
		p.End = p.Next
	}
}
