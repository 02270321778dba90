package probe

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/event"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

const (
	// maxUnwritten bounds the canaries that queue up behind a stall.
	maxUnwritten = 8
	// maxUnread bounds those remembered while nothing is being read back.
	maxUnread = 4096
)

var canaryKey = []byte("ksteady-probe")

// canaryValue is what a canary carries. Run tells ours from another probe's.
type canaryValue struct {
	Run      string `json:"ksteady_probe"`
	Sequence int64  `json:"sequence"`
}

type canary struct {
	sent   time.Time
	broker int32
	// A canary can be read, or passed over, before its acknowledgement is in.
	settled, delivered, passed, seen bool
}

// partitionCanaries is the canaries of one partition that are still of interest.
type partitionCanaries struct {
	open      map[int64]*canary
	next      int64
	leader    int32
	unwritten int
	lastRead  int64
	stalled   bool
	// readUpTo is when the last canary to be read was sent.
	readUpTo time.Time
}

type brokerSamples struct {
	write, endToEnd histogram
	stalls          int64
}

// canaries keeps the account of a probe.
type canaries struct {
	run string

	mu         sync.Mutex
	totals     event.Probe
	partitions map[int32]*partitionCanaries
	brokers    map[int32]*brokerSamples
}

func newCanaries(topic string) *canaries {
	return &canaries{run: rand.Text(), totals: event.Probe{Topic: topic}, partitions: make(map[int32]*partitionCanaries), brokers: make(map[int32]*brokerSamples)}
}

// round returns a canary for each partition of t, which may be nil.
func (c *canaries) round(t *topology.Topic, now time.Time) (entries []record.Entry) {
	if t == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range t.Partitions {
		if c.partitions[p.ID] == nil {
			c.partitions[p.ID] = &partitionCanaries{open: make(map[int64]*canary), lastRead: -1}
		}
		tr := c.partitions[p.ID]
		if !tr.stalled && tr.oldestUnwritten(now) > client.StallAfter {
			tr.stalled = true
			c.broker(tr.open[tr.next-int64(tr.unwritten)].broker).stalls++
		}
		if tr.unwritten >= maxUnwritten || len(tr.open) >= maxUnread {
			continue
		}
		// A partition without a leader is charged to the broker that led it.
		if p.Leader != topology.None || tr.next == 0 {
			tr.leader = p.Leader
		}
		value, _ := json.Marshal(canaryValue{c.run, tr.next})
		tr.open[tr.next] = &canary{sent: now, broker: tr.leader}
		tr.next++
		tr.unwritten++
		c.totals.Sent++
		entries = append(entries, record.Entry{Record: record.Record{Topic: t.Name, Partition: p.ID, Key: canaryKey, Value: value}})
	}
	return entries
}

func (tr *partitionCanaries) oldestUnwritten(now time.Time) time.Duration {
	if oldest := tr.open[tr.next-int64(tr.unwritten)]; oldest != nil {
		return now.Sub(oldest.sent)
	}
	return 0
}

func (c *canaries) broker(id int32) *brokerSamples {
	if c.brokers[id] == nil {
		c.brokers[id] = new(brokerSamples)
	}
	return c.brokers[id]
}

// identify returns the partitionCanaries and sequence of one of our canaries, or nil.
func (c *canaries) identify(r *record.Record) (*partitionCanaries, int64) {
	var value canaryValue
	if !bytes.Equal(r.Key, canaryKey) || json.Unmarshal(r.Value, &value) != nil || value.Run != c.run {
		return nil, 0
	}
	return c.partitions[r.Partition], value.Sequence
}

func (c *canaries) written(r *record.Record, delivered bool, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tr, sequence := c.identify(r)
	can := tr.open[sequence]
	tr.unwritten--
	if !tr.stalled && now.Sub(can.sent) > client.StallAfter { // it ended between two looks
		tr.stalled = true
		c.broker(can.broker).stalls++
	}
	tr.stalled = tr.stalled && tr.unwritten > 0
	if can.settled, can.delivered = true, delivered; delivered {
		c.broker(can.broker).write.add(now.Sub(can.sent))
	}
	c.close(tr, sequence)
}

// read takes any record of the topic. A partition is read in order, so a canary
// that a later one has passed will never come.
func (c *canaries) read(r *record.Record, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tr, sequence := c.identify(r)
	switch {
	case tr == nil:
	case sequence <= tr.lastRead:
		c.totals.Duplicated++
	case sequence < tr.next:
		for tr.lastRead < sequence {
			tr.lastRead++
			can := tr.open[tr.lastRead]
			if can.passed, can.seen = true, tr.lastRead == sequence; can.seen {
				c.broker(can.broker).endToEnd.add(now.Sub(can.sent))
				tr.readUpTo = can.sent
			}
			c.close(tr, tr.lastRead)
		}
	}
}

// close forgets a canary once both the writer and the reader are done with it.
func (c *canaries) close(tr *partitionCanaries, sequence int64) {
	if can := tr.open[sequence]; can.settled && can.passed {
		if delete(tr.open, sequence); can.delivered && !can.seen {
			c.totals.Lost++
		}
	}
}

func (c *canaries) figures() *event.Probe {
	c.mu.Lock()
	defer c.mu.Unlock()
	figures := c.totals
	figures.Brokers = []event.BrokerProbe{}
	for _, id := range slices.Sorted(maps.Keys(c.brokers)) {
		if b := c.brokers[id]; id != topology.None {
			figures.Brokers = append(figures.Brokers, event.BrokerProbe{Broker: id, Write: b.write.latency(), EndToEnd: b.endToEnd.latency(), Stalls: b.stalls})
		}
	}
	if len(c.partitions) > 0 {
		byTime := func(a, b *partitionCanaries) int { return a.readUpTo.Compare(b.readUpTo) }
		figures.Settled = slices.MinFunc(slices.Collect(maps.Values(c.partitions)), byTime).readUpTo
	}
	return &figures
}
