//go:build unix

package chaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
)

// lines decodes JSON lines as they are written, and may be read meanwhile. A
// line that a kill cut short does not count.
type lines[T Receipt | Record] struct {
	onError func(error)

	mu      sync.Mutex
	partial []byte
	decoded []T
}

func (l *lines[T]) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.partial = append(l.partial, p...)
	for {
		line, rest, whole := bytes.Cut(l.partial, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		var v T
		if err := json.Unmarshal(line, &v); err != nil {
			l.onError(fmt.Errorf("ksteady printed %.200q: %w", line, err))
		}
		l.decoded, l.partial = append(l.decoded, v), rest
	}
}

// all returns the lines so far, which the caller must not change.
func (l *lines[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.decoded)
}

// receipts is a producer's stdout. Only one goroutine may call settled.
type receipts struct {
	lines[Receipt]
	seen, upTo int
	ahead      map[int]bool
}

// settled returns the line up to which all have a receipt. A count would not
// do, since receipts pass those that one stalled partition holds up.
func (r *receipts) settled() int {
	if r.ahead == nil {
		r.ahead = make(map[int]bool)
	}
	for _, receipt := range r.all()[r.seen:] {
		r.ahead[receipt.Line] = true
		r.seen++
	}
	for r.ahead[r.upTo+1] {
		r.upTo++
		delete(r.ahead, r.upTo)
	}
	return r.upTo
}
