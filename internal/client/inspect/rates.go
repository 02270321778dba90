package inspect

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"ksteady/internal/client/fault"
	"ksteady/internal/topology"
)

const (
	// rateSamples is how many times the logs are measured in a window, unless those would be under minRateGap apart.
	rateSamples = 10
	minRateGap  = 500 * time.Millisecond
	// measureTimeout is how long a broker has for one sample. It is not retried, since the next one makes up for it.
	measureTimeout = 5 * time.Second
)

// Rates is how fast some partitions are written to.
type Rates map[topology.TopicPartition]*topology.Rate

// Of returns the rate of some partitions of a topic together, or nil where none were measured at all.
func (r Rates) Of(topic string, partitions ...int32) (sum *topology.Rate) {
	if r == nil {
		return nil
	}
	for _, p := range partitions {
		sum = sum.Add(cmp.Or(r[topology.TopicPartition{Topic: topic, Partition: p}], &topology.Rate{Records: -1, Bytes: -1}))
	}
	return sum
}

// MeasureRates samples the snapshot's topics for a time, and tells passed how much of that has.
// The error says why some rates are missing.
func (a *Admin) MeasureRates(ctx context.Context, window time.Duration, passed func(time.Duration)) (Rates, error) {
	meters := make(map[topology.TopicPartition]*meter)
	var trouble error
	measure := func() {
		ctx, cancel := a.cluster.WithTimeout(ctx, measureTimeout)
		defer cancel()
		logs, err := a.measureLogs(ctx)
		if trouble = cmp.Or(err, trouble); fault.StaleMetadata(err) {
			a.cluster.Suspect()
		}
		for _, t := range logs.Topics {
			for _, p := range t.Partitions {
				meters[p.TopicPartition] = cmp.Or(meters[p.TopicPartition], new(meter))
				meters[p.TopicPartition].add(p, logs.At)
			}
		}
	}
	measure()
	for began, left := time.Now(), window; left > 0; left = window - time.Since(began) {
		passed(window - left)
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(min(max(window/rateSamples, minRateGap), left)):
			measure()
		}
	}
	rates, missing := make(Rates), false
	for tp, m := range meters {
		rates[tp] = m.rate()
		missing = missing || rates[tp].Records < 0
	}
	if missing && trouble != nil {
		return rates, fmt.Errorf("some rates are not known: %w", trouble)
	}
	return rates, nil
}

// measureLogs is Inventory for no more than the start, the end and the size of each log.
func (a *Admin) measureLogs(ctx context.Context) (Inventory, error) {
	s := a.cluster.Snapshot()
	v := a.newInventory(s, s.Topics)
	var sizing sync.WaitGroup
	sizing.Go(func() { v.addSizes(ctx, v.partitions) })
	answers, err := AskLeaders(ctx, a.cluster, s, v.partitions, Question{At: Earliest}, Question{At: Latest})
	v.note(err, "")
	for tp, end := range answers[1].Offsets {
		if start, listed := answers[0].Offsets[tp]; listed {
			v.holdings[tp].Start, v.holdings[tp].End = start, end
		}
	}
	sizing.Wait()
	return v.done()
}

// meter sums up the growth of one log. Its size says how much was written only while nothing is
// removed from it, so offsets from other times are taken to be as large as those that were weighed.
type meter struct {
	last         topology.Holding
	began, ended time.Time
	// weighed is those of the offsets that took up bytes.
	offsets, weighed, bytes int64
}

func (m *meter) add(h topology.Holding, at time.Time) {
	switch last := m.last; {
	case h.End < 0:
		return
	case m.began.IsZero(), h.End < last.End: // a log that was truncated or replaced starts over
		*m = meter{began: at}
	default:
		if m.offsets += h.End - last.End; h.Leader == last.Leader && h.Start == last.Start && last.Bytes >= 0 && h.Bytes >= last.Bytes {
			m.weighed, m.bytes = m.weighed+h.End-last.End, m.bytes+h.Bytes-last.Bytes
		}
	}
	m.last, m.ended = h, at
}

func (m *meter) rate() *topology.Rate {
	seconds := m.ended.Sub(m.began).Seconds()
	if seconds == 0 {
		return &topology.Rate{Records: -1, Bytes: -1}
	}
	rate := &topology.Rate{Records: float64(m.offsets) / seconds, Bytes: -1}
	switch {
	case m.weighed > 0:
		rate.Bytes = rate.Records * float64(m.bytes) / float64(m.weighed)
	case m.offsets == 0 && m.last.Bytes >= 0:
		rate.Bytes = float64(m.bytes) / seconds // what has yet to be replicated has no offsets here
	}
	return rate
}
