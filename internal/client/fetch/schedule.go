package fetch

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

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/flow"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

const (
	// A connection has one fetch at a time, so its share of the line is idle for a
	// round trip between two. A fetch lasts for fetchTrips to make that little.
	fetchTrips = 30
	// fastestRead, in bytes a second, is about what a read can take. No more than
	// that need be on its way.
	fastestRead = 500 << 20
	// minBudget is for a cluster nearby. A fetch costs a broker about a millisecond
	// whatever its size, so smaller ones would be slower.
	minBudget = 16 << 20
)

// broker is the fetching from one broker, over one connection.
type broker struct {
	topology.Broker
	conn    *conn
	request *request // the fetch that is out
	session session
	window  flow.Window
	quota   quota
	askedAt time.Time
	// batchBytes is the size of the largest batch in the last answer.
	batchBytes int

	// schedule gathers these anew each time.
	ready, unplaced, waiting []*partition
	paused                   bool
}

func (b *broker) disconnect() {
	if b.conn != nil {
		b.conn.Close()
	}
	b.conn, b.session = nil, session{}
}

// request is a Fetch or ListOffsets request that is out.
type request struct {
	partitions map[topology.TopicPartition]*partition
	// live counts the partitions that have not been released.
	live   int
	cancel context.CancelFunc
	sent   time.Time
	wait   time.Duration
	bytes  int
	// parked is true where the broker is expected to hold it for all of wait.
	parked bool
}

func (f *Fetcher) newRequest(partitions []*partition) (context.Context, *request) {
	ctx, cancel := context.WithCancel(f.ctx)
	r := &request{partitions: make(map[topology.TopicPartition]*partition, len(partitions)), live: len(partitions), cancel: cancel, sent: time.Now()}
	for _, p := range partitions {
		r.partitions[p.TopicPartition], p.request = p, r
	}
	return ctx, r
}

// take ends the request, and returns the partitions that were still part of it.
func (r *request) take() map[topology.TopicPartition]*partition {
	r.cancel()
	maps.DeleteFunc(r.partitions, func(_ topology.TopicPartition, p *partition) bool { return p.request != r })
	for _, p := range r.partitions {
		p.request = nil
	}
	return r.partitions
}

func (f *Fetcher) run() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		update := f.cluster.Refresher().Latest()
		f.mu.Lock()
		timer.Reset(time.Until(f.schedule(update.Snapshot)))
		f.mu.Unlock()
		select {
		case <-f.ctx.Done():
			return
		case <-f.wake:
		case <-update.Superseded:
		case <-timer.C:
		}
	}
}

// schedule sends every request that can be sent, and returns when to call it again.
func (f *Fetcher) schedule(s *metadata.Snapshot) time.Time {
	now := time.Now()
	next, inUse := now.Add(client.TickEvery), make(map[*broker]bool)
	for _, p := range f.partitions {
		if p.finished() {
			continue
		}
		to, err := f.route(s, p, now)
		if to != p.target {
			p.release()
			p.target, p.number, p.failures, p.retryAt = to, f.routed[to.broker.ID], 0, time.Time{}
			f.routed[to.broker.ID]++
		}
		if err != nil {
			p.err = err
			continue
		}
		b := f.brokerFor(p)
		if !inUse[b] {
			inUse[b], b.ready, b.unplaced, b.waiting, b.paused = true, nil, nil, nil, false
		}
		switch {
		case p.request != nil:
			b.waiting = append(b.waiting, p)
		case now.Before(p.retryAt):
			if b.waiting = append(b.waiting, p); p.retryAt.Before(next) {
				next = p.retryAt
			}
		case p.kept > 0 && p.kept >= f.share() && p.err == nil:
			b.paused = true
		case p.From.Offset < 0:
			b.unplaced = append(b.unplaced, p)
		default:
			b.ready = append(b.ready, p)
		}
	}
	// The broker that has waited longest has the first claim on room, or one with
	// large batches would never find enough.
	room := true
	for _, b := range slices.SortedFunc(maps.Keys(inUse), func(a, b *broker) int { return a.askedAt.Compare(b.askedAt) }) {
		f.noteSilence(b, now)
		if len(b.unplaced) > 0 {
			f.findStarts(b)
		}
		switch r := b.request; {
		case len(b.ready) == 0:
		case r == nil:
			room = f.fetchIfRoom(b, len(inUse), room, now)
		case r.parked && r.sent.Add(r.wait).Sub(now) > 2*f.cluster.Line().RoundTrip():
			// A new connection is quicker than waiting for that answer.
			r.cancel()
		}
	}
	return next
}

// noteSilence marks the partitions whose broker has let a request go overdue.
func (f *Fetcher) noteSilence(b *broker, now time.Time) {
	if r := b.request; r != nil && now.Sub(r.sent) < r.wait {
		return
	}
	err := f.cluster.BrokerFault(b.Broker)
	slow := err == nil
	if slow && slices.ContainsFunc(f.cluster.Health(b.Broker).Overdue, isOurs) {
		err = fault.New(event.NoAnswer, "broker %d at %s: no answer to a fetch", b.ID, b.Addr())
	}
	if err != nil {
		for _, p := range slices.Concat(b.ready, b.waiting) {
			if !slow || !p.target.follower { // an error sends it back to the leader
				p.err = err
			}
		}
	}
}

func isOurs(key kmsg.Key) bool {
	return key == kmsg.Fetch || key == kmsg.ListOffsets || key == kmsg.OffsetForLeaderEpoch
}

// findStarts asks where the logs of a broker's unplaced partitions start.
func (f *Fetcher) findStarts(b *broker) {
	if err := f.cluster.BrokerFault(b.Broker); err != nil {
		for _, p := range b.unplaced {
			p.fail(err)
		}
		return
	}
	ctx, r := f.newRequest(b.unplaced)
	asked := slices.Collect(maps.Keys(r.partitions))
	f.running.Go(func() {
		starts := inspect.ListOffsets(ctx, f.cluster.Broker(b.Addr()), asked, inspect.Question{At: inspect.Earliest})
		f.mu.Lock()
		defer f.mu.Unlock()
		for tp, p := range r.take() {
			if offset, ok := starts.Offsets[tp]; ok {
				p.From.Offset = max(offset, 0)
			} else {
				p.fail(fmt.Errorf("cannot find where to start: %w", errors.Unwrap(starts.Err)))
				f.cluster.Suspect()
			}
		}
		signal(f.wake)
	})
}

// budget has room for an answer from each broker to come while one is read.
func (f *Fetcher) budget() int {
	return min(max(2*int(f.cluster.Line().RoundTrip().Seconds()*fastestRead), minBudget), maxBudget)
}

// fetchSize returns how much to ask a broker for.
func (f *Fetcher) fetchSize(b *broker, limit int) int {
	size := b.window.Size(min(limit, int(cmp.Or(f.opts.MaxBytes, math.MaxInt32))))
	// A broker fills the size with part of a batch, which has to be sent again.
	if b.batchBytes > 0 {
		whole := max(size/b.batchBytes, 1) * b.batchBytes
		size = min(whole+whole/64, max(size, b.batchBytes))
	}
	return b.quota.bound(size)
}

// fetchIfRoom fetches a broker's ready partitions where there is room for the
// answer, and reports whether there was.
func (f *Fetcher) fetchIfRoom(b *broker, brokers int, room bool, now time.Time) bool {
	budget := f.budget()
	size := f.fetchSize(b, budget/(brokers+1))
	if room = room && (f.held == 0 || f.held+f.reserved+size <= budget); room {
		b.askedAt = now
		f.fetch(b, b.ready, size, now)
	} else if failed := slices.DeleteFunc(b.ready, func(p *partition) bool { return p.err == nil }); len(failed) > 0 {
		// A slow reader must not keep a partition from showing that it has recovered.
		f.fetch(b, failed, 1, now)
	}
	return room
}

// fetch sends one request for some of a broker's partitions.
func (f *Fetcher) fetch(b *broker, ready []*partition, size int, now time.Time) {
	if b.conn == nil {
		var err error
		if b.conn, err = newConn(f.cluster, b.Addr()); err != nil {
			for _, p := range ready {
				f.stop(p, err)
			}
			return
		}
	}
	slices.SortFunc(ready, func(a, b *partition) int { return cmp.Compare(a.turn, b.turn) })
	ctx, r := f.newRequest(ready)
	r.bytes, r.wait, r.parked = size, f.opts.Wait, true
	if b.paused {
		r.wait, r.parked = min(r.wait, pausedWait), false
	}
	rack, epochs := f.opts.Rack, make(epochCheck)
	for _, p := range ready {
		if p.mayHaveDiverged() {
			// A leader whose epoch has gone back is asked where its own began.
			epochs[p.TopicPartition] = epochQuestion{leader: p.target.epoch, read: min(p.From.Epoch, p.target.epoch-1)}
		}
		if !p.atEnd(now) || p.err != nil || p.mayHaveDiverged() {
			r.wait, r.parked = 0, false // an empty answer is news too
		}
		if now.Before(p.shunUntil) {
			rack = ""
		}
	}
	for _, p := range b.waiting {
		if p.request == nil {
			r.wait = min(r.wait, p.retryAt.Sub(now))
		}
	}
	req, via := f.build(b, ready, r, rack), b.conn
	b.request, f.reserved = r, f.reserved+size
	f.running.Go(func() {
		// The check goes on another connection, at the same time, to save a round trip.
		var a answer
		var checking sync.WaitGroup
		if len(epochs) > 0 {
			checking.Go(func() { a.epochs, a.epochErr = epochs.ask(ctx, f.cluster, b.Addr()) })
		}
		a.response, a.err = via.fetch(ctx, req)
		if a.took = time.Since(r.sent); a.err != nil {
			a.canceled = ctx.Err() != nil
			r.cancel()
		}
		checking.Wait()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.handle(b, r, &a, epochs)
		f.decompressAhead()
		signal(f.wake)
		signal(f.ready)
	})
}
