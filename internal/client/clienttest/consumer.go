package clienttest

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"sync"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/record"
	"ksteady/test/proc"
)

// Consumer is a running consumer.
type Consumer struct {
	*Job
	mu sync.Mutex
	// limit, unless zero, is how many records are enough.
	limit, taken int64
	pending      []int
	values       []int
}

func (r *Rig) Consume(opts consume.Options) *Consumer {
	r.T.Helper()
	opts.Topics = []string{Topic}
	c, err := consume.New(r.T.Context(), r.Connect(Topic), opts)
	r.Must(err)
	return r.run(c, opts.Limit)
}

// RunConsumer starts the run of c.
func (r *Rig) RunConsumer(c *consume.Consumer) *Consumer { return r.run(c, 0) }

func (r *Rig) run(c *consume.Consumer, limit int64) *Consumer {
	rc := &Consumer{limit: limit}
	rc.Job = r.Run(func(signals client.Signals) error { return c.Run(signals, rc) })
	return rc
}

func (*Consumer) Room() int { return math.MaxInt }

func (rc *Consumer) Write(b *record.Batch) error {
	for i := range b.Entries {
		n, err := strconv.Atoi(string(b.Entries[i].Value))
		if rc.pending, rc.taken = append(rc.pending, n), rc.taken+1; err != nil || rc.taken == rc.limit {
			b.Entries = b.Entries[:i+1]
			return cmp.Or(err, consume.ErrEnough)
		}
	}
	return nil
}

func (rc *Consumer) Flush() error {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.values, rc.pending = append(rc.values, rc.pending...), nil
	return nil
}

func (rc *Consumer) Read() []int {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	return slices.Sorted(slices.Values(rc.values))
}

// Expect waits until exactly these values have been read, in any order.
func (rc *Consumer) Expect(want ...int) {
	rc.t.Helper()
	proc.Until(rc.t, "enough is read", func() bool {
		select {
		case <-rc.done:
			return true
		default:
			return len(rc.Read()) >= len(want)
		}
	})
	if got := rc.Read(); !slices.Equal(got, want) {
		rc.Interrupt()
		rc.t.Fatalf("read %v, want %v; ended with %v", got, want, rc.Wait())
	}
}

// Finish stops the consumer, which must end cleanly.
func (rc *Consumer) Finish() {
	rc.t.Helper()
	if rc.Interrupt(); !errors.Is(rc.Wait(), context.Canceled) {
		rc.t.Fatalf("ended with %v", rc.Err)
	}
}

func UpTo(n int) (values []int) {
	for i := range n {
		values = append(values, i)
	}
	return values
}
