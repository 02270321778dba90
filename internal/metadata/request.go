package metadata

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ksteady/internal/topology"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// firstHedge is how long the first seed has before the next is asked too.
	firstHedge = 500 * time.Millisecond
	// refreshTimeout is how long a broker may take over a Metadata request.
	refreshTimeout = 3 * time.Second
)

// Source carries Metadata requests to addresses.
type Source interface {
	Broker(addr string) kmsg.Requestor
	// WithTimeout bounds requests that take a broker at most work.
	WithTimeout(ctx context.Context, work time.Duration) (context.Context, context.CancelFunc)
	// Unhealthy reports whether there is reason to ask this address last.
	Unhealthy(addr string) bool
}

var (
	// ErrNoAnswer is the fault of an address that neither answered nor failed.
	ErrNoAnswer = errors.New("no answer")
	// ErrBehind is the fault of a broker whose answer predates the snapshot.
	ErrBehind = errors.New("it serves old metadata")
)

// OtherClusterError is the fault of an address that now serves another cluster.
type OtherClusterError struct{ Want, Got string }

func (e *OtherClusterError) Error() string {
	return fmt.Sprintf("it belongs to cluster %s, not %s", e.Got, e.Want)
}

// SameCluster returns an OtherClusterError unless other is of the same cluster.
func (s *Snapshot) SameCluster(other *Snapshot) error {
	if s.ClusterID != "" && other.ClusterID != s.ClusterID {
		return &OtherClusterError{Want: s.ClusterID, Got: other.ClusterID}
	}
	return nil
}

// Attempt is why one address gave no usable answer.
type Attempt struct {
	Addr string
	Err  error
}

// RefreshError says that no address gave a usable answer.
type RefreshError struct{ Attempts []Attempt }

// Error names each cause once, with the addresses that share it.
func (e *RefreshError) Error() string {
	var causes []string
	addrs := make(map[string][]string)
	for _, a := range e.Attempts {
		cause := a.Err.Error()
		if addrs[cause] == nil {
			causes = append(causes, cause)
		}
		addrs[cause] = append(addrs[cause], a.Addr)
	}
	for i, cause := range causes {
		list := addrs[cause]
		if slices.Sort(list); len(list) > 3 {
			list = append(list[:2], fmt.Sprintf("%d more", len(list)-2))
		}
		causes[i] = strings.Join(list, ", ") + ": " + cause
	}
	return strings.Join(causes, "; ")
}

func (e *RefreshError) Unwrap() []error {
	errs := make([]error, len(e.Attempts))
	for i, a := range e.Attempts {
		errs[i] = a.Err
	}
	return errs
}

type answer struct {
	addr     string
	snapshot *Snapshot
	took     time.Duration
	err      error
}

// askAny asks the addresses in turn, without giving up on the slow ones, and
// returns the first usable answer.
func (r *Refresher) askAny(ctx context.Context, scope Scope, prev *Snapshot, addrs []string) (*Snapshot, error) {
	hedge := firstHedge
	if prev != nil {
		hedge = max(minGap, 3*r.latency[0])
	}
	ctx, cancel := r.opts.Source.WithTimeout(ctx, refreshTimeout+4*r.latency[0])
	defer cancel()

	answers := make(chan answer, len(addrs))
	turn := time.NewTimer(0)
	defer turn.Stop()
	failure := new(RefreshError)
	var unconfirmed *Snapshot
	for asked, over := 0, ctx.Done(); asked < len(addrs) || len(failure.Attempts) < asked; {
		select {
		case <-over:
			addrs, over = addrs[:max(asked, 1)], nil
		case <-turn.C:
			if asked < len(addrs) {
				go func(addr string) { answers <- r.ask(ctx, scope, addr) }(addrs[asked])
				asked++
				copy(r.askedAt[1:], r.askedAt[:])
				r.askedAt[0] = time.Now()
				turn.Reset(hedge)
			}
		case a := <-answers:
			if a.err != nil {
				turn.Reset(0)
			} else if a.err = r.admit(prev, a.snapshot); a.err == nil {
				// IDs have no order, so another broker's may be the older one. That
				// takes a second broker's word, where there is one to ask.
				switch r.latency = [2]time.Duration{a.took, r.latency[0]}; {
				case prev == nil, unconfirmed != nil && !a.snapshot.replacesTopic(unconfirmed):
					return a.snapshot, nil
				case a.addr != prev.Source && a.snapshot.replacesTopic(prev):
					unconfirmed = a.snapshot
				case a.addr == prev.Source && unconfirmed != nil && addrs[0] != prev.Source:
					// It was passed over for being in doubt, and is no second opinion.
				default:
					return a.snapshot, nil
				}
				turn.Reset(0)
			}
			failure.Attempts = append(failure.Attempts, Attempt{a.addr, a.err})
		}
	}
	if unconfirmed != nil {
		return unconfirmed, nil
	}
	return nil, failure
}

func (r *Refresher) ask(ctx context.Context, scope Scope, addr string) answer {
	start := time.Now()
	s, err := Ask(ctx, r.opts.Source.Broker(addr), scope, addr)
	return answer{addr, s, time.Since(start), err}
}

// admit refuses an answer that would take the snapshot back in time, or to
// another cluster.
func (r *Refresher) admit(prev, next *Snapshot) error {
	if prev == nil {
		return nil
	}
	if err := prev.SameCluster(next); err != nil {
		return err
	}
	if next.Behind(prev) || slices.ContainsFunc(next.Topics, func(t *topology.Topic) bool { return t.ID != topology.TopicID{} && r.replaced[t.Name] == t.ID }) {
		return behindError{next}
	}
	return nil
}

// addresses orders whom to ask. The last source comes first, because only one
// broker's answers are sure to be in order; with rotate it comes last among the
// brokers. The seeds follow, for when every known broker is gone.
func (r *Refresher) addresses(prev *Snapshot, rotate bool) []string {
	var addrs []string
	if prev != nil {
		for _, b := range prev.Brokers {
			addrs = append(addrs, b.Addr())
		}
		after := slices.Index(addrs, prev.Source) + 1
		addrs = slices.Concat(addrs[after:], addrs[:after])
		if !rotate {
			addrs = slices.Insert(addrs, 0, prev.Source)
		}
	}
	var healthy, unhealthy []string
	for _, addr := range append(addrs, r.opts.Seeds...) {
		switch {
		case slices.Contains(healthy, addr) || slices.Contains(unhealthy, addr):
		case r.opts.Source.Unhealthy(addr):
			unhealthy = append(unhealthy, addr)
		default:
			healthy = append(healthy, addr)
		}
	}
	return append(healthy, unhealthy...)
}
