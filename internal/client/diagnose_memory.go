package client

import (
	"sync"
	"time"
)

const (
	// firstHold leaves room for three tries before a run gives up.
	firstHold = time.Second
	maxHold   = 30 * time.Second
)

// verdicts remembers how the last new connection to each address ended, so that
// one which turns us away is tried ever more rarely. Failed logins fill a
// broker's log, and can lock an account.
type verdicts struct {
	mu sync.Mutex
	of map[string]verdict
}

type verdict struct {
	answered bool // at any time
	refusal  error
	at       time.Time
	hold     time.Duration
}

func (v verdict) stands() bool { return time.Since(v.at) < v.hold }

func (vs *verdicts) last(addr string) verdict {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	return vs.of[addr]
}

func (vs *verdicts) record(addr string, err error) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if vs.of == nil {
		vs.of = make(map[string]verdict)
	}
	switch v := vs.of[addr]; {
	case err == nil:
		vs.of[addr] = verdict{answered: true}
	case permanent(err) && !v.stands():
		v.refusal, v.at, v.hold = err, time.Now(), min(max(2*v.hold, firstHold), maxHold)
		vs.of[addr] = v
	}
}
