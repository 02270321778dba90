package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"ksteady/test/chaos/rig"
)

const (
	// pollEvery is the resolution of both ends of a measurement.
	pollEvery = 5 * time.Millisecond
	// longestOutage is far more than any election should take.
	longestOutage = time.Minute
)

// service is the first write that a partition accepted after the fault.
type service struct {
	at     time.Time
	leader int32
	offset int64
}

// awaitService offers a marker to each broker that may come to lead the
// partition, until one acknowledges it. That proves that a producer could write
// by then, and gives a consumer something to print.
func (s *subject) awaitService(ctx context.Context) (service, error) {
	var polls sync.WaitGroup
	defer polls.Wait()
	ctx, cancel := context.WithTimeout(ctx, longestOutage)
	defer cancel()
	served := make(chan service, len(s.heirs))
	for _, id := range s.heirs {
		polls.Go(func() {
			for {
				if offset, err := s.probe.Write(ctx, id, s.topic, s.partition, marker); err == nil {
					served <- service{time.Now(), id, offset}
					return
				}
				if rig.Pause(ctx, pollEvery) != nil {
					return
				}
			}
		})
	}
	select {
	case first := <-served:
		return first, nil
	case <-ctx.Done():
		return service{}, fmt.Errorf("%s/%d found no new leader: %w", s.topic, s.partition, context.Cause(ctx))
	}
}

// awaitRecovery returns how long after the service began the tool used it.
func (s *subject) awaitRecovery(ctx context.Context, served service, wait time.Duration) (time.Duration, error) {
	bounded, cancel := context.WithDeadline(ctx, served.at.Add(wait))
	defer cancel()
	for {
		if at, ok := s.recovered(bounded, served); ok {
			// A consumer can have the marker just before we have its acknowledgement.
			return max(0, at.Sub(served.at)), nil
		}
		if err := s.child.ended(); err != nil {
			return 0, err
		}
		if rig.Pause(bounded, pollEvery) != nil {
			return never, context.Cause(ctx)
		}
	}
}

// recovered reports whether, and when, the marker was printed or had a record
// written after it.
func (s *subject) recovered(ctx context.Context, served service) (time.Time, bool) {
	if s.role == produce {
		end, err := s.probe.End(ctx, served.leader, s.topic, s.partition)
		return time.Now(), err == nil && end > served.offset+1
	}
	if at := s.output.marked.Load(); at != nil {
		return *at, true
	}
	return time.Time{}, false
}
