package clienttest

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/produce"
	"ksteady/internal/record"
	"ksteady/test/proc"
)

// Producer is a running producer. Its values are 0, 1, 2 and so on.
type Producer struct {
	*Job
	batches chan record.Batch
	stopped chan struct{}
	end     error
	once    sync.Once
	// Sent is the next value.
	Sent int
	// Padding is the size of a header that each record is given.
	Padding int

	mu      sync.Mutex
	settled []record.Entry
}

func (r *Rig) Produce(opts produce.Options) *Producer {
	r.T.Helper()
	if opts.Topic = Topic; opts.FlushTimeout == 0 {
		opts.FlushTimeout = time.Hour
	}
	p, err := produce.New(r.T.Context(), r.Connect(Topic), opts)
	r.Must(err)
	return r.RunProducer(p)
}

// RunProducer starts a run of p.
func (r *Rig) RunProducer(p *produce.Producer) *Producer {
	s := &Producer{batches: make(chan record.Batch), stopped: make(chan struct{})}
	s.Job = r.Run(func(signals client.Signals) error {
		run, err := p.Start(signals, func(b record.Batch) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.settled = append(s.settled, b.Entries...)
			return nil
		})
		for err == nil {
			select {
			case b := <-s.batches:
				run.Write(b)
			case <-run.Stopping().Done():
				return run.Finish(nil)
			case <-s.stopped:
				return run.Finish(s.end)
			}
		}
		return err
	})
	return s
}

func (s *Producer) Stop() { s.EndWith(nil) }

// EndWith ends the input with an error.
func (s *Producer) EndWith(err error) {
	s.once.Do(func() {
		s.end = err
		close(s.stopped)
	})
}

// Send hands over one record for each of the partitions.
func (s *Producer) Send(partitions ...int32) {
	var b record.Batch
	for _, p := range partitions {
		b.Entries = append(b.Entries, record.Entry{Record: record.Record{Topic: Topic, Partition: p, Value: []byte(strconv.Itoa(s.Sent))}})
		if s.Padding > 0 {
			b.Entries[len(b.Entries)-1].Headers = []record.Header{{Key: "padding", Value: make([]byte, s.Padding)}}
		}
		s.Sent++
	}
	s.batches <- b
}

// SendRecords hands over the records as one batch.
func (s *Producer) SendRecords(records ...record.Record) {
	var b record.Batch
	for _, r := range records {
		b.Entries = append(b.Entries, record.Entry{Record: r})
	}
	s.Sent += len(records)
	s.batches <- b
}

// Settled returns the entries that have an outcome, in the order of getting it.
func (s *Producer) Settled() []record.Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.settled)
}

// Outcomes returns the outcome of each settled entry.
func (s *Producer) Outcomes() (outcomes []record.Outcome) {
	for _, e := range s.Settled() {
		outcomes = append(outcomes, e.Outcome)
	}
	return outcomes
}

// Deliver sends, and waits until all that was ever sent has been delivered.
func (s *Producer) Deliver(partitions ...int32) {
	s.t.Helper()
	if len(partitions) > 0 {
		s.Send(partitions...)
	}
	proc.Until(s.t, "all is settled", func() bool { return len(s.Outcomes()) == s.Sent })
	if got := s.Outcomes(); slices.Max(got) != record.Delivered {
		s.t.Fatalf("outcomes %v", got)
	}
}
