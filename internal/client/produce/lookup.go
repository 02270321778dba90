package produce

import (
	"context"
	"errors"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/record"
)

// maxLookups is how many topics are asked about at a time.
const maxLookups = 8

// errLookingUp says that an entry has to wait for the lookup of its topic.
var errLookingUp = errors.New("the topic is being looked up")

// lookups are the questions about topics that a run has open. Each may be
// retried for the whole retry timeout, so none is asked on the run's loop.
type lookups struct {
	open    map[string]bool
	slots   chan struct{}
	results chan lookupResult
}

// lookupResult has a destination where the topic was new to the producer.
type lookupResult struct {
	topic string
	found *destination
	err   error
}

func newLookups() lookups {
	return lookups{open: make(map[string]bool), slots: make(chan struct{}, maxLookups), results: make(chan lookupResult)}
}

// start asks in the background. Once ctx has ended no result need come.
func (l *lookups) start(ctx context.Context, topic string, ask func() (*destination, error)) {
	l.open[topic] = true
	go func() {
		l.slots <- struct{}{}
		found, err := ask()
		<-l.slots
		select {
		case l.results <- lookupResult{topic, found, err}:
		case <-ctx.Done():
		}
	}()
}

// destinationOf returns the destination of an entry, or errLookingUp.
func (r *Run) destinationOf(ctx context.Context, topic string) (*destination, error) {
	if r.lookups.open[topic] {
		return nil, errLookingUp
	}
	if refused, ok := r.refused[topic]; ok {
		return nil, refused
	}
	if d := r.topics.byName[topic]; d != nil {
		return d, nil
	}
	r.lookups.start(ctx, topic, func() (*destination, error) { return r.findDestination(ctx, topic, nil) })
	return nil, errLookingUp
}

// missingPartition returns the error of a partition that d lacks. It may have
// been added just now, so the cluster is asked before saying no.
func (r *Run) missingPartition(ctx context.Context, d *destination, partition int32, later []record.Entry) error {
	known, needed := r.cluster.Snapshot().Topic(d.name), int(partition)+1
	if d.mayGrowTo(needed) {
		for i := range later {
			if e := &later[i]; e.Topic == d.name && d.mayGrowTo(int(e.Partition)+1) {
				needed = max(needed, int(e.Partition)+1)
			}
		}
	} else if added := known != nil && known.ID == d.id && needed <= len(known.Partitions); !added && time.Since(d.askedForPartitions) <= r.cluster.Config().MaxAge {
		return client.NoPartitionError(d.name, partition, len(d.partitions))
	}
	r.lookups.start(ctx, d.name, func() (*destination, error) { return nil, r.findPartitions(ctx, d, needed) })
	return errLookingUp
}

// adopt takes the result of a lookup. A topic from the input that cannot be used
// fails only its own records, and is not asked for again at once.
func (r *Run) adopt(res lookupResult) {
	delete(r.lookups.open, res.topic)
	_, missing := errors.AsType[*client.MissingTopicError](res.err)
	switch {
	case res.found != nil:
		r.topics.add(res.found)
		for _, b := range r.pending {
			r.screen(b)
		}
	case res.err == nil:
		if d := r.topics.byName[res.topic]; d != nil {
			r.widen(d, r.cluster.Snapshot().Topic(d.name))
			d.askedForPartitions = time.Now()
		}
	case res.topic != r.opts.Topic && (missing || fault.Permanent(res.err)):
		r.cluster.Refresher().Forget(res.topic)
		r.refused[res.topic], r.refusedAt = res.err, time.Now()
	default:
		r.fail(res.err)
	}
}
