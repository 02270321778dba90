package topic

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"ksteady/internal/client/consume"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// Latest is a pipe.Source of the last record of each key, unless that is a tombstone. A
// first pass finds their offsets, and a second reads them, so no value is held.
type Latest struct {
	*Source
	Warn func(error)

	second atomic.Bool
}

// Progress is that of the two passes together.
func (l *Latest) Progress() pipe.Progress {
	p := l.Source.Progress()
	if l.second.Load() {
		p.Done += p.Total
	}
	p.Total *= 2
	return p
}

// Read implements pipe.Source.
func (l *Latest) Read(f *pipe.Flow) (err error) {
	opts := l.options(f)
	if opts.Spans, err = l.log().Measure(f.Stop, opts); err != nil {
		return err
	}
	spans := opts.Spans
	partitions := slices.SortedFunc(maps.Keys(spans), topology.TopicPartition.Compare)
	numbers := make(map[topology.TopicPartition]int32, len(partitions))
	for i, tp := range partitions {
		numbers[tp] = int32(i)
	}
	// Records come in runs of one partition.
	var last topology.TopicPartition
	var number int32
	numberOf := func(r *record.Record) int32 {
		if r.Partition != last.Partition || r.Topic != last.Topic {
			last = topology.TopicPartition{Topic: r.Topic, Partition: r.Partition}
			number = numbers[last]
		}
		return number
	}
	keys := newKeyIndex()
	defer keys.close()
	var others, keyless int
	err = l.read(f, opts, consume.Each(func(r *record.Record) error {
		if others++; r.Key == nil {
			keyless++
			return nil
		}
		return keys.add(keyOf(r), sighting{offset: r.Offset, millis: r.Timestamp.UnixMilli(), partition: numberOf(r), tombstone: r.Value == nil})
	}))
	if err != nil {
		return err
	}
	if keyless > 0 && keyless == others {
		return hint.With(errors.New("no record has a key, so none is the last of its key"), "{tail} prints the newest records")
	} else if keyless > 0 {
		l.Warn(fmt.Errorf("records without a key are passed over: %d of %d", keyless, others))
	}
	wanted, err := keys.offsets(len(partitions))
	if err != nil {
		return err
	}
	for i, tp := range partitions {
		others -= len(wanted[i])
		if spans[tp] = (consume.Span{}); len(wanted[i]) > 0 {
			spans[tp] = consume.Span{Start: wanted[i][0], End: wanted[i][len(wanted[i])-1] + 1}
		}
	}
	passOver(f, others)
	l.second.Store(true)
	p := &picker{flusher: flusher{f}, wanted: wanted, numberOf: numberOf}
	if err := l.read(f, opts, p); err != nil || errors.Is(p.err, consume.ErrEnough) {
		return err
	}
	if i := slices.IndexFunc(wanted, func(offsets []int64) bool { return len(offsets) > 0 }); i >= 0 {
		return removed(partitions[i], wanted[i][0])
	}
	return nil
}

// passOver enters records that were read, and that others were chosen over, as filtered.
func passOver(f *pipe.Flow, records int) {
	f.Account.Update(func(t *pipe.Totals) { t.Read, t.Filtered = t.Read+int64(records), t.Filtered+int64(records) })
}

func removed(tp topology.TopicPartition, offset int64) error {
	return hint.With(fmt.Errorf("compaction or retention removed %s offset %d while it was being read, so the output is not whole", tp, offset), "run this again")
}

// picker passes on the records at some offsets, which are in order for each partition.
type picker struct {
	flusher
	err      error
	wanted   [][]int64
	numberOf func(*record.Record) int32
}

func (p *picker) Write(b *record.Batch) error {
	var gone error
	b.Keep(func(e *record.Entry) bool {
		wanted := &p.wanted[p.numberOf(&e.Record)]
		if gone != nil || len(*wanted) == 0 || e.Offset < (*wanted)[0] {
			return false
		}
		if e.Offset > (*wanted)[0] {
			gone = removed(topology.TopicPartition{Topic: e.Topic, Partition: e.Partition}, (*wanted)[0])
		}
		*wanted = (*wanted)[1:]
		return gone == nil
	})
	p.err = cmp.Or(p.Flow.Write(b), gone)
	return p.err
}
