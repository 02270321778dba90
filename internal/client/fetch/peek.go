package fetch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

const (
	// A peek first asks for peekBytes of a partition, and then eight times as many each round.
	peekBytes = 8 << 10
	// Past sharedBytes it has a request to itself. A broker gives a batch that is larger
	// than was asked for only to the first partition of a request.
	sharedBytes = 64 << 10
	// fewPeeks is how many at a broker each have their own request from the start.
	fewPeeks = 32
	// peekAnswerBytes bounds one answer, and peeksInFlight the requests to one broker.
	peekAnswerBytes = 4 << 20
	peeksInFlight   = 1024
	// maxPeekRounds bounds the search through markers and aborted records.
	maxPeekRounds = 8
)

var errThrottled = fault.New(event.Refused, "a quota holds up the reading")

// Span is the offsets of a partition from Start up to End.
type Span struct {
	topology.TopicPartition
	Start, End int64
}

// First is the first record of a span. Where that holds only markers and aborted
// records, it has the span's end and no timestamp.
type First struct {
	Offset    int64
	Timestamp time.Time
	// Uncommitted is true where it is held by a transaction, which may yet be aborted.
	Uncommitted bool
	// OffsetBytes is the mean size in the log of the offsets that came with it.
	OffsetBytes float64
}

// peek is the search for the first record of a span.
type peek struct {
	Span
	from  int64
	bytes int32
	// uncommitted is true once an open transaction has been found in the way.
	uncommitted bool
}

// peeker holds what the searches have found.
type peeker struct {
	cluster *client.Cluster

	mu           sync.Mutex
	decompressor decompressor
	open         map[*peek]struct{}
	found        map[Span]First
	failure      error
}

// Peek returns the first record in each span. It leaves out the spans that it cannot
// tell, and then the error is the first reason, if there was one. It does not retry.
func Peek(ctx context.Context, c *client.Cluster, s *metadata.Snapshot, spans []Span) (map[Span]First, error) {
	p := &peeker{cluster: c, decompressor: decompressor{limit: DefaultMaxBatch}, open: make(map[*peek]struct{}), found: make(map[Span]First)}
	for _, span := range spans {
		p.open[&peek{Span: span, from: span.Start, bytes: peekBytes}] = struct{}{}
	}
	for round := 0; round < maxPeekRounds && len(p.open) > 0 && ctx.Err() == nil; round++ {
		byPartition := make(map[topology.TopicPartition][]*peek)
		for k := range p.open {
			byPartition[k.TopicPartition] = append(byPartition[k.TopicPartition], k)
		}
		clear(p.open)
		led, err := inspect.ByLeader(c, s, slices.Collect(maps.Keys(byPartition)))
		p.failure = cmp.Or(p.failure, err)
		var brokers sync.WaitGroup
		for addr, partitions := range led {
			var peeks [][]*peek
			for _, tp := range partitions {
				peeks = append(peeks, byPartition[tp])
			}
			brokers.Go(func() { p.ask(ctx, addr, peeks) })
		}
		brokers.Wait()
	}
	return p.found, p.failure
}

// ask sends a broker all of its requests without waiting for an answer in between.
// A request can name a partition only once, so it takes one peek of each.
func (p *peeker) ask(ctx context.Context, addr string, byPartition [][]*peek) {
	var asking errgroup.Group
	asking.SetLimit(peeksInFlight)
	send := func(peeks []*peek) {
		asking.Go(func() error {
			p.fetch(ctx, addr, peeks)
			return nil
		})
	}
	few := len(slices.Concat(byPartition...)) <= fewPeeks
	for turn := 0; len(byPartition) > 0; turn++ {
		var shared []*peek
		for _, peeks := range byPartition {
			if k := peeks[turn]; few || k.uncommitted || k.bytes > sharedBytes {
				send([]*peek{k})
			} else {
				shared = append(shared, k)
			}
		}
		size := int32(peekBytes)
		for _, k := range shared {
			size = max(size, k.bytes)
		}
		for some := range slices.Chunk(shared, int(peekAnswerBytes/size)) {
			send(some)
		}
		byPartition = slices.DeleteFunc(byPartition, func(peeks []*peek) bool { return len(peeks) == turn+1 })
	}
	_ = asking.Wait() // failures are in p
}

func (p *peeker) fetch(ctx context.Context, addr string, peeks []*peek) {
	req := newFetch(0)
	if req.MaxBytes, req.SessionEpoch = peekAnswerBytes, -1; !peeks[0].uncommitted {
		req.IsolationLevel = 1
	}
	asked, topics := make(map[topology.TopicPartition]*peek), make(map[string]int)
	for _, k := range peeks {
		if _, named := topics[k.Topic]; !named {
			topics[k.Topic], req.Topics = len(req.Topics), append(req.Topics, kmsg.FetchRequestTopic{Topic: k.Topic})
		}
		part, t := kmsg.NewFetchRequestTopicPartition(), &req.Topics[topics[k.Topic]]
		part.Partition, part.FetchOffset, part.PartitionMaxBytes = k.Partition, k.from, k.bytes
		t.Partitions, asked[k.TopicPartition] = append(t.Partitions, part), k
	}
	answer, err := p.cluster.SlowBroker(addr).Request(ctx, byName{req})
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.failure = cmp.Or(p.failure, err)
		return
	}
	resp := answer.(*kmsg.FetchResponse)
	if resp.ThrottleMillis > 0 && len(resp.Topics) == 0 {
		p.failure = cmp.Or(p.failure, errThrottled)
	}
	for _, t := range resp.Topics {
		for i := range t.Partitions {
			if k := asked[topology.TopicPartition{Topic: t.Topic, Partition: t.Partitions[i].Partition}]; k != nil {
				p.failure = cmp.Or(p.failure, p.read(k, &t.Partitions[i]))
			}
		}
	}
}

// read takes what an answer says of one peek, which it finishes or opens again.
func (p *peeker) read(k *peek, answer *kmsg.FetchResponseTopicPartition) error {
	if answer.ErrorCode == kerr.OffsetOutOfRange.Code {
		return fault.New(event.OutOfRange, "retention has just passed offset %d of %s", k.from, k.TopicPartition)
	}
	if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
		return fault.Read.OnTopic(k.Topic).Explain(fault.OfRead(err))
	}
	batches, err := split(answer.RecordBatches, k.from, answer.AbortedTransactions)
	if err != nil {
		return err
	}
	var first *First
	page, item := Page{Room: 1}, Item{TopicPartition: k.TopicPartition, from: k.from, batches: batches, decompressor: &p.decompressor}
	err = item.Read(&page, k.End, func() bool {
		if len(page.Entries) > 0 {
			first = &First{Offset: page.Entries[0].Offset, Timestamp: page.Entries[0].Timestamp, Uncommitted: k.uncommitted}
		}
		return first == nil
	})
	switch k.from = max(k.from, page.Next.Offset); {
	case err != nil:
		return err
	case first != nil:
		first.OffsetBytes = offsetBytes(batches)
		p.found[k.Span] = *first
	case k.from >= k.End:
		p.found[k.Span] = First{Offset: k.End}
	default:
		k.uncommitted = k.uncommitted || k.from >= answer.LastStableOffset
		k.bytes = min(8*k.bytes, peekAnswerBytes)
		p.open[k] = struct{}{}
	}
	return nil
}

func offsetBytes(batches []batch) float64 {
	var bytes int
	for _, b := range batches {
		bytes += len(b.raw)
	}
	return float64(bytes) / float64(max(batches[len(batches)-1].next.Offset-int64At(batches[0].raw, 0), 1))
}
