package jq

import (
	"context"
	"runtime/metrics"
	"sync"
	"time"
)

// maxGrowth is how much the heap may grow while a filter is at one record.
var maxGrowth uint64 = 512 << 20

const watchEvery = 10 * time.Millisecond

// memoryWatch cancels a filter that hoards memory, of which gojq keeps no account.
type memoryWatch struct {
	mu sync.Mutex
	// cancel is nil between records.
	cancel context.CancelFunc
	// floor is the least heap that has been seen during this record, or zero.
	floor          uint64
	armed, tripped bool
}

func (w *memoryWatch) begin(cancel context.CancelFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cancel, w.floor, w.tripped = cancel, 0, false; !w.armed {
		w.armed = true
		time.AfterFunc(watchEvery, w.look)
	}
}

// end reports whether it has cancelled the filter.
func (w *memoryWatch) end() (tripped bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancel = nil
	return w.tripped
}

func (w *memoryWatch) look() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(sample[0].Value.Uint64(), 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.armed = w.cancel != nil; !w.armed {
		return
	}
	if w.floor == 0 || live < w.floor {
		w.floor = live
	} else if live-w.floor > maxGrowth {
		w.tripped = true
		w.cancel()
	}
	time.AfterFunc(watchEvery, w.look)
}
