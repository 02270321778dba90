package produce

import (
	"time"

	"ksteady/internal/client/flow"
)

const (
	// What has been read and has no outcome yet may take from minMemory up to
	// maxMemory. Less is quicker, so more is used only to fill a round trip at
	// fastestWrite bytes of memory a second, or a batch for each of many partitions.
	minMemory, maxMemory = 8 << 20, 44 << 20
	fastestWrite         = 1 << 30
	partitionMemory      = 64 << 10
	// recordMemory is what we and kgo spend on a record besides its bytes.
	recordMemory = 400
	// recordFraming is about what a batch adds to each record.
	recordFraming = 8
	// windowTrips covers the five requests that a broker may have in flight.
	windowTrips = 5
)

// window decides how much to have read that has no outcome yet. It follows the
// rate of acknowledgements, so that a thin line is given little at a time and a
// long one enough to fill it.
type window struct {
	line *flow.Line
	size flow.Window
	// partitions is how many the topics in use have.
	partitions int
	// bytes and memory are of the pending batches, and settled of all before them.
	bytes, memory, settled int
}

func (b *pendingBatch) wireBytes() int { return b.bytes + len(b.Entries)*recordFraming }

// memory counts the bytes twice, since kgo copies them into a request.
func (b *pendingBatch) memory() int { return 2*b.bytes + len(b.Entries)*recordMemory }

func (w *window) add(b *pendingBatch) {
	b.settledBefore = w.settled
	w.bytes, w.memory = w.bytes+b.wireBytes(), w.memory+b.memory()
}

func (w *window) remove(b *pendingBatch) {
	w.bytes, w.memory, w.settled = w.bytes-b.wireBytes(), w.memory-b.memory(), w.settled+b.wireBytes()
	w.size.Observe(w.settled-b.settledBefore, time.Since(b.arrived), w.line.RoundTrip(), windowTrips)
}

// hasRoom leaves out the batches that have long waited for a stuck partition.
// They take memory, but none of the line.
func (w *window) hasRoom(pending []*pendingBatch, stuck bool) bool {
	limit := min(minMemory+int(w.line.RoundTrip().Seconds()*fastestWrite)+w.partitions*partitionMemory, maxMemory)
	bytes := w.bytes
	for i := 0; stuck && i < len(pending) && time.Since(pending[i].arrived) > w.line.Allow(reorderAfter); i++ {
		bytes -= pending[i].wireBytes()
	}
	size := w.size.Size(maxMemory)
	return w.memory < limit && bytes < size && (bytes < size/2 || lingering(pending) < size/2)
}

// lingering returns the bytes that may yet go out in one request. Were that the whole
// window, all of it would be answered at once, and the line idle for a round trip.
func lingering(pending []*pendingBatch) (bytes int) {
	since := time.Now().Add(-maxLinger)
	for i := len(pending) - 1; i >= 0 && pending[i].arrived.After(since); i-- {
		bytes += pending[i].wireBytes()
	}
	return bytes
}
