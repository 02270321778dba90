package stats

import (
	"math"
	"slices"

	"ksteady/internal/record"
	"ksteady/internal/schema"
	"ksteady/internal/topology"
)

// topic describes the records of one topic.
type topic struct {
	partitions           []partition
	tombstones, nullKeys int64
	keys                 *keys
	sizes                sizes
	times                timeline
	keyFormats, formats  formats
	codecs               map[record.Codec]int64
	batches              topology.Batches
}

type partition struct {
	records, bytes int64
	// batch is the offset after the last batch that was counted.
	batch int64
}

func newTopic(partitions, limit int) *topic {
	return &topic{partitions: make([]partition, partitions), keys: newKeys(partitions, limit), codecs: make(map[record.Codec]int64)}
}

// add takes entries of one stored batch. It measures them as they are on the topic, even where they have been decoded.
func (t *topic) add(b *record.Batch, queue *keyQueue) {
	id := b.Entries[0].Partition
	if missing := int(id) + 1 - len(t.partitions); missing > 0 {
		t.partitions = append(t.partitions, make([]partition, missing)...)
	}
	p := &t.partitions[id]
	if stored := b.Stored; stored.Next != p.batch {
		p.batch, t.batches = stored.Next, topology.Batches{Count: t.batches.Count + 1, Records: t.batches.Records + int64(stored.Records), Bytes: t.batches.Bytes + int64(stored.Bytes)}
	}
	p.records += int64(len(b.Entries))
	t.codecs[b.Codec] += int64(len(b.Entries))
	for i := range b.Entries {
		r := &b.Entries[i].Record
		var keyText []byte
		if r.Documents != nil {
			keyText = r.Documents.Key.Text
			r.Undecode()
		}
		p.bytes += int64(r.Size())
		t.times.add(r.Timestamp.UnixMilli())
		var keyFrame, valueFrame schema.Frame
		if schema.MayBeFramed(r) {
			keyFrame, valueFrame = schema.FramesOf(r)
		}
		if r.Key == nil {
			t.nullKeys++
		} else {
			queue.add(t.keys, r.Key, keyText, id)
			t.keyFormats.add(r.Key, &keyFrame)
		}
		if r.Value == nil {
			t.tombstones++
		} else {
			t.sizes.add(len(r.Value))
			t.formats.add(r.Value, &valueFrame)
		}
	}
}

func (t *topic) result(name string, chosen []int32, top int) topology.TopicStats {
	s := topology.TopicStats{
		Topic: name, Tombstones: t.tombstones, NullKeys: t.nullKeys, Batches: t.batches, Time: t.times.result(),
		Formats: t.formats.result(), KeyFormats: t.keyFormats.result(), Codecs: map[string]int64{}, PartitionerFit: map[string]float64{},
		Estimated: []topology.Figure{}, TopKeys: []topology.KeyCount{}, SplitExamples: []topology.SplitKey{}, Partitions: []topology.PartitionStats{},
	}
	var fullest int64
	for id, p := range t.partitions {
		if len(chosen) == 0 || slices.Contains(chosen, int32(id)) {
			s.Partitions = append(s.Partitions, topology.PartitionStats{Partition: int32(id), Records: p.records, Bytes: p.bytes})
			s.Records, s.Bytes, fullest = s.Records+p.records, s.Bytes+p.bytes, max(fullest, p.records)
		}
	}
	if s.Records > 0 {
		s.Skew = math.Round(float64(fullest)*float64(len(s.Partitions))/float64(s.Records)*100) / 100
	}
	for codec, n := range t.codecs {
		s.Codecs[codec.Name()] = n
	}
	t.keys.describe(&s, top)
	t.sizes.describe(&s)
	return s
}
