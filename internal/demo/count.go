package demo

import (
	"io"
	"strconv"
	"sync"
	"time"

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

// counter is both the producer's input and the consumer's sink.
type counter struct {
	tick    *time.Ticker
	stop    chan struct{}
	stopped sync.Once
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
	return &counter{tick: time.NewTicker(sendEvery), stop: make(chan struct{}), progress: make(chan struct{}, 1)}
}

func (c *counter) Next() (record.Batch, error) {
	select {
	case <-c.stop:
		return record.Batch{}, io.EOF
	case <-c.tick.C:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	batch := record.Batch{Entries: make([]record.Entry, sendBatch)}
	for i := range batch.Entries {
		number := strconv.AppendInt(nil, int64(len(c.sentAt)), 10)
		batch.Entries[i].Record = record.Record{Topic: Topic, Partition: record.AnyPartition, Key: number, Value: number}
		c.sentAt, c.reads = append(c.sentAt, time.Now()), append(c.reads, 0)
	}
	return batch, nil
}

func (c *counter) Stop() { c.stopped.Do(func() { close(c.stop) }) }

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

func (c *counter) Write(r *record.Record) (printed, full bool, err error) {
	n, err := strconv.Atoi(string(r.Value))
	if err != nil {
		return false, false, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reads[n]++; c.reads[n] == 1 {
		c.longest = max(c.longest, time.Since(c.sentAt[n]))
	}
	return true, false, nil
}

func (c *counter) Flush() error {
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
