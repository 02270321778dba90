package archive

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"

	"ksteady/internal/record"
)

// segmentBytes is the size at which a segment is full.
var segmentBytes int64 = 4 << 20

const (
	// The open segments hold at most openBlocks, and those on their way to the store storingBlocks.
	openBlocks    = 16 << 20 / record.BlockSize
	storingBlocks = 16 << 20 / record.BlockSize
	maxEncoders   = 4
)

// segmenter collects batches into segments, and stores those beside the reading, in a fixed amount of memory.
type segmenter struct {
	draft *draft
	now   func() time.Time
	// ctx ends with the first segment that cannot be stored.
	ctx  context.Context
	fail context.CancelCauseFunc

	open map[*partition]*openSegment
	// blocks counts those of the open segments, and turn the batches.
	blocks, turn int
	sealed       map[*Topic][]*segment

	storing  sync.WaitGroup
	room     *semaphore.Weighted
	encoders chan *zstd.Encoder
}

type openSegment struct {
	*segment
	topic  *Topic
	blocks []*record.Block
	// plain counts the bytes of the batches that have no codec, and turn is that of the last batch.
	plain int64
	turn  int
}

func newSegmenter(ctx context.Context, d *draft, now func() time.Time) *segmenter {
	s := &segmenter{
		draft: d, now: now, open: make(map[*partition]*openSegment), sealed: make(map[*Topic][]*segment),
		room: semaphore.NewWeighted(storingBlocks), encoders: make(chan *zstd.Encoder, min(runtime.GOMAXPROCS(0), maxEncoders)),
	}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	for range cap(s.encoders) {
		s.encoders <- nil
	}
	return s
}

// add copies a batch. One that is cut begins a segment, whose bounds then hide its earlier records.
func (s *segmenter) add(t *Topic, p *partition, b *record.Batch) error {
	batch, o := b.Packed, s.open[p]
	if o != nil && (batch.Cut || o.Bytes+int64(len(batch.Bytes)) > segmentBytes) {
		s.seal(p)
		o = nil
	}
	if o == nil {
		o = &openSegment{topic: t, segment: &segment{Partition: p.Partition, From: batch.From, FirstTime: batch.FirstTime, MinTime: batch.MinTime, MaxTime: batch.MaxTime}}
		s.open[p] = o
	}
	o.To, o.Records, o.FirstTime, o.MaxTime = batch.To, o.Records+batch.Records, min(o.FirstTime, batch.FirstTime), max(o.MaxTime, batch.MaxTime)
	if batch.MinTime == nil || o.MinTime != nil && *batch.MinTime < *o.MinTime {
		o.MinTime = batch.MinTime
	}
	if b.Codec == 0 {
		o.plain += int64(len(batch.Bytes))
	}
	for data := batch.Bytes; len(data) > 0; {
		at := o.Bytes % record.BlockSize
		if at == 0 {
			o.blocks, s.blocks = append(o.blocks, record.NewBlock()), s.blocks+1
		}
		n := copy(o.blocks[len(o.blocks)-1].Data[at:], data)
		data, o.Bytes = data[n:], o.Bytes+int64(n)
	}
	s.turn++
	for o.turn = s.turn; s.blocks > openBlocks; {
		s.seal(slices.MinFunc(slices.Collect(maps.Keys(s.open)), func(a, b *partition) int { return cmp.Compare(s.open[a].turn, s.open[b].turn) }))
	}
	return context.Cause(s.ctx)
}

// seal waits for room, and starts to store a segment.
func (s *segmenter) seal(p *partition) {
	o := s.open[p]
	delete(s.open, p)
	s.blocks, s.sealed[o.topic] = s.blocks-len(o.blocks), append(s.sealed[o.topic], o.segment)
	// The batches that producers have compressed gain little from more of that.
	compressed, extension := o.plain > o.Bytes/10, "log"
	if compressed {
		extension += ".zst"
	}
	o.Name, o.SavedAt = s.draft.name(fmt.Sprint(o.topic.folder(s.draft.shard), "/", p.Partition), fmt.Sprintf("%020d", o.From), extension), s.now()
	weight := int64(min(max(len(o.blocks), storingBlocks/atOnce), storingBlocks))
	if err := s.room.Acquire(s.ctx, weight); err != nil {
		return
	}
	s.storing.Go(func() {
		defer s.room.Release(weight)
		if err := s.draft.put(s.ctx, &o.file, s.content(o, compressed)); err != nil {
			s.fail(err)
		}
	})
}

// content returns the file of a segment, and lets its blocks go.
func (s *segmenter) content(o *openSegment, compressed bool) []byte {
	var content bytes.Buffer
	write := content.Write // neither this nor an encoder that writes to it can fail
	var encoder *zstd.Encoder
	if compressed {
		if encoder = <-s.encoders; encoder == nil {
			encoder = newEncoder()
		}
		content.Grow(int(o.Bytes / 4))
		encoder.ResetContentSize(&content, o.Bytes)
		write = encoder.Write
	} else {
		content.Grow(int(o.Bytes))
	}
	for i, block := range o.blocks {
		_, _ = write(block.Data[:min(o.Bytes-int64(i)*record.BlockSize, record.BlockSize)])
		block.Release()
	}
	if compressed {
		encoder.Close()
		encoder.Reset(nil)
		s.encoders <- encoder
	}
	return content.Bytes()
}

// flush stores all segments, and enters them in the indexes of the draft.
func (s *segmenter) flush() error {
	for p := range s.open {
		s.seal(p)
	}
	if s.storing.Wait(); s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	defer clear(s.sealed)
	return each(s.ctx, slices.Collect(maps.Keys(s.sealed)), func(ctx context.Context, t *Topic) error {
		return extend(ctx, s.draft, t.folder(s.draft.shard), &t.Indexes, s.sealed[t])
	})
}

func (s *segmenter) close() {
	s.fail(nil)
	s.storing.Wait()
}
