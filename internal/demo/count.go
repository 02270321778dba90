package demo

import (
	"strconv"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/produce"
	"ksteady/internal/record"
)

// Totals are counted from the records themselves: each carries its number.
type Totals struct {
	Sent, Acknowledged, Read int64
	// Lost counts records that were sent and never read.
	Lost       int64
	Duplicated int64
	// LongestStall is the longest that a record took from being handed to the
	// producer to being read.
	LongestStall time.Duration
}

// counter makes the records, and counts them as they are acknowledged and read.
type counter struct {
	stop chan struct{}
	// progress is signalled when records have been read.
	progress chan struct{}

	mu           sync.Mutex
	sentAt       []time.Time
	reads        []int
	acknowledged int64
	longest      time.Duration
}

const (
	sendEvery = 10 * time.Millisecond
	sendBatch = 20
)

func newCounter() *counter {
	return &counter{stop: make(chan struct{}), progress: make(chan struct{}, 1)}
}

// send writes records until stop is closed.
func (c *counter) send(signals client.Signals, producer *produce.Producer) error {
	run, err := producer.Start(signals, c.settle)
	if err != nil {
		return err
	}
	for tick := time.Tick(sendEvery); ; {
		select {
		case <-tick:
			run.Write(c.next())
			continue
		case <-c.stop:
		case <-run.Stopping().Done():
		}
		return run.Finish(nil)
	}
}

func (c *counter) next() record.Batch {
	c.mu.Lock()
	defer c.mu.Unlock()
	batch := record.Batch{Entries: make([]record.Entry, sendBatch)}
	for i := range batch.Entries {
		number := strconv.AppendInt(nil, int64(len(c.sentAt)), 10)
		batch.Entries[i].Record = record.Record{Topic: Topic, Partition: record.AnyPartition, Key: number, Value: number}
		c.sentAt, c.reads = append(c.sentAt, time.Now()), append(c.reads, 0)
	}
	return batch
}

func (c *counter) settle(batch record.Batch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range batch.Entries {
		if e.Outcome == record.Delivered {
			c.acknowledged++
		}
	}
	return nil
}

func (c *counter) read(r *record.Record) error {
	n, err := strconv.Atoi(string(r.Value))
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reads[n]++; c.reads[n] == 1 {
		c.longest = max(c.longest, time.Since(c.sentAt[n]))
	}
	select {
	case c.progress <- struct{}{}:
	default:
	}
	return nil
}

func (c *counter) totals() Totals {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := Totals{Sent: int64(len(c.reads)), Acknowledged: c.acknowledged, LongestStall: c.longest}
	for _, reads := range c.reads {
		t.Read += int64(reads)
		t.Duplicated += int64(max(reads-1, 0))
		if reads == 0 {
			t.Lost++
		}
	}
	return t
}
