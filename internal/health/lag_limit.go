package health

import (
	"fmt"
	"slices"
	"time"

	"ksteady/internal/topology"
)

// LagLimit is how far behind a group may be: in offsets, or with Age in time.
type LagLimit struct {
	Offsets int64
	Age     *time.Duration
}

// Check returns why a group is not known to be within the limit, or nil.
func (m LagLimit) Check(g *topology.Group) error {
	t := g.Total()
	switch err := checkPlace(g, t); {
	case err != nil:
		return err
	case len(t.Uncommitted) > 0:
		return fmt.Errorf("group %s has no commit in %s", g.Name, topology.Name(t.Uncommitted))
	case m.Age == nil && t.Lag > m.Offsets:
		return fmt.Errorf("group %s is %d behind", g.Name, t.Lag)
	case m.Age != nil && t.AgeMillis != nil && *t.AgeMillis > m.Age.Milliseconds():
		return fmt.Errorf("group %s is %s behind", g.Name, (time.Duration(*t.AgeMillis) * time.Millisecond).Round(time.Second/10))
	case m.Age != nil && t.Unaged > 0:
		return fmt.Errorf("it is not known how old the records are that group %s has yet to read: the next one cannot be read, has no timestamp, or is stamped ahead of this clock", g.Name)
	}
	return nil
}

// Headroom is how long retention must leave the next unread records of a group alone.
type Headroom time.Duration

// Check returns why a group is not known to have that long, or nil.
func (h Headroom) Check(g *topology.Group) error {
	t := g.Total()
	if err := checkPlace(g, t); err != nil {
		return err
	}
	if soonest := t.ExpiresMillis; soonest != nil && *soonest < time.Duration(h).Milliseconds() {
		l := g.Lags[slices.IndexFunc(g.Lags, func(l topology.Lag) bool { return l.ExpiresMillis == soonest })]
		when := "now"
		if left := (time.Duration(*soonest) * time.Millisecond).Truncate(time.Second); left > 0 {
			when = "in " + left.String()
		}
		return fmt.Errorf("retention can take what group %s has not read of %s %s", g.Name, l.TopicPartition, when)
	}
	if len(t.ExpiryUnknown) > 0 {
		return fmt.Errorf("it is not known when retention can take what group %s has not read of %s", g.Name, topology.Name(t.ExpiryUnknown))
	}
	return nil
}

// checkPlace fails where a group is not known to stand within each of its logs.
func checkPlace(g *topology.Group, t topology.LagTotal) error {
	switch {
	case g.Err != nil:
		return fmt.Errorf("group %s could not be read: %w", g.Name, g.Err)
	case t.Unplaced:
		return fmt.Errorf("group %s has no commit, so its lag is not known", g.Name)
	case t.Lost > 0:
		return fmt.Errorf("retention has passed the commits of group %s", g.Name)
	case len(t.Unknown) > 0:
		return fmt.Errorf("the lag of group %s in %s is not known", g.Name, topology.Name(t.Unknown))
	}
	return nil
}
