package watch

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"ksteady/internal/client/fault"
	"ksteady/internal/client/inspect"
	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/lag"
	"ksteady/internal/topology"
)

const (
	groupTimeout = 2 * time.Second
	// A group's status is judged over lagWindow, and not before lagLeast, in which a
	// consumer with default settings commits twice.
	lagWindow, lagLeast = time.Minute, 10 * time.Second
)

// groupFollower samples the groups of a watch.
type groupFollower struct {
	*Watcher
	reader  *lag.Reader
	tracker health.LagTracker
	last    []*topology.Group
}

// followGroups returns the groups as they are now, with a warning for each that does
// not exist, and goes on describing them.
func (w *Watcher) followGroups(ctx context.Context) (first []*topology.Group, warnings []event.Event, err error) {
	admin, err := inspect.NewAdmin(w.cluster)
	if err != nil {
		return nil, nil, err
	}
	f := &groupFollower{Watcher: w, reader: lag.NewReader(w.cluster, admin, lag.Options{}), tracker: health.LagTracker{Window: lagWindow, Least: lagLeast}}
	for _, name := range w.opts.Groups {
		f.last = append(f.last, &topology.Group{Name: name, State: "Unknown", Members: []topology.Member{}})
	}
	first = f.sample(ctx)
	for _, g := range first {
		if g.Err != nil && fault.Permanent(g.Err) {
			return nil, nil, fmt.Errorf("group %s: %w", g.Name, g.Err)
		}
		if g.Err == nil && !g.Exists() {
			e := event.Event{Time: time.Now(), Kind: event.Warning, Group: g.Name, Cause: event.NoGroup}
			if near := f.reader.NearGroups(ctx, g.Name); len(near) > 0 {
				e.Err = fmt.Errorf("did you mean %s?", strings.Join(near, " or "))
			}
			warnings = append(warnings, e)
		}
	}
	w.running.Go(f.run)
	return first, warnings, nil
}

func (f *groupFollower) run() {
	for took := time.Duration(0); ; {
		select {
		case <-f.ctx.Done():
			return
		case <-time.After(max(f.cluster.Config().MaxAge, min(took, groupTimeout))): // ages take a fetch each
		}
		began := time.Now()
		groups := f.sample(f.ctx)
		took = time.Since(began)
		send(f.ctx, f.changes, func(o *Observation) {
			for i, g := range groups {
				o.Events = append(o.Events, groupEvents(o.Groups[i], g)...)
			}
			o.Groups, o.GroupsAt = groups, began
		})
	}
}

// sample returns each group with its lags, or as it was last seen with the error.
func (f *groupFollower) sample(ctx context.Context) []*topology.Group {
	sample := f.reader.Read(ctx, f.opts.Groups, groupTimeout)
	groups := make([]*topology.Group, len(sample.Groups))
	for i, g := range sample.Groups {
		if err := g.Err; err != nil {
			g = *f.last[i]
			g.Err = err
		}
		f.tracker.Observe(&g, sample.At)
		groups[i] = &g
	}
	f.last = groups
	return groups
}

// groupEvents says how a group differs from before.
func groupEvents(prev, next *topology.Group) (events []event.Event) {
	add := func(e event.Event) {
		e.Time, e.Group = time.Now(), next.Name
		events = append(events, e)
	}
	if next.Err != nil {
		if prev.Err == nil {
			add(event.Event{Kind: event.Warning, Cause: fault.CauseOf(next.Err), Err: next.Err})
		}
		return events
	}
	if prev.State != next.State || !reflect.DeepEqual(prev.Members, next.Members) {
		add(event.Event{Kind: event.GroupChanged, From: event.Text(prev.State), To: event.Text(next.State), Members: next.Members})
	}
	from, to := prev.Total(), next.Total()
	lag := event.Event{Kind: event.LagChanged, From: event.Number(from.Lag), To: event.Number(to.Lag), Lags: next.Lags}
	if r := next.Rebalances; r.Looping {
		lag.Rebalances, lag.Rejoining = r.Recent, r.Rejoining
	}
	named := prev.Rebalances.Rejoining == nil && lag.Rejoining != nil
	if len(prev.Lags) != len(next.Lags) || from.Lag != to.Lag || from.Status != to.Status || len(from.Unknown) != len(to.Unknown) || ageStep(to) > ageStep(from) || named {
		add(lag)
	}
	return events
}

// ageStep rises each time that an age of over a minute grows by a tenth. A lag that stands
// still would otherwise have no event to tell the report how old it became.
func ageStep(total topology.LagTotal) int {
	if total.AgeMillis == nil {
		return 0
	}
	return int(math.Log(max(float64(*total.AgeMillis)/float64(time.Minute.Milliseconds()), 1)) / math.Log(1.1))
}
