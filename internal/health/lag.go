package health

import (
	"cmp"
	"slices"
	"time"

	"ksteady/internal/topology"
)

// LagTracker judges groups by how their commits and the ends of their partitions move
// over a window of samples. As in Burrow, no amount of lag is bad in itself.
type LagTracker struct {
	// Window is how far back it looks. Samples that span less than Least give no status.
	Window, Least time.Duration

	samples map[string]map[topology.TopicPartition][]lagSample
	churns  map[string]*churn
}

type lagSample struct {
	at                  time.Time
	commit, end, behind int64
}

// Observe takes a sample of a group, and sets its rebalances and the status of its lags.
func (t *LagTracker) Observe(g *topology.Group, at time.Time) {
	if g.Err != nil {
		return
	}
	if t.ObserveMembers(g, at); t.samples == nil {
		t.samples = make(map[string]map[topology.TopicPartition][]lagSample)
	}
	all, committing := make(map[topology.TopicPartition][]lagSample, len(g.Lags)), false
	for _, l := range g.Lags {
		samples := slices.DeleteFunc(t.samples[g.Name][l.TopicPartition], func(s lagSample) bool { return at.Sub(s.at) > t.Window })
		if l.Known() || l.Uncommitted() > 0 {
			samples = append(samples, lagSample{at, l.Committed, l.End, l.Behind()})
		}
		all[l.TopicPartition], committing = samples, committing || len(commitsOf(samples)) > 0
	}
	t.samples[g.Name], g.Rebalances = all, t.churns[g.Name].judge(t.Least)
	for i := range g.Lags {
		l, samples := &g.Lags[i], all[g.Lags[i].TopicPartition]
		var status topology.LagStatus
		var estimate time.Duration
		if len(samples) >= 2 && samples[len(samples)-1].at.Equal(at) && at.Sub(samples[0].at) >= t.Least {
			status, estimate = judgeLag(samples)
		}
		switch {
		case g.Rebalances.Looping:
			l.Status = topology.Rebalancing
		case status == "", l.Status == topology.Blocked:
		case status == topology.Stuck && l.Open != nil:
			l.Status = topology.Blocked
		case len(g.Members) == 0 && (!committing || status == topology.Stuck):
			// A consumer that assigns partitions to itself commits without being a member.
			l.Status = topology.NoMembers
		default:
			l.Status, l.EstimateMillis = status, estimate.Milliseconds()
		}
	}
}

// ObserveMembers takes a description of a group from between two samples, so that a
// member which stays only briefly is seen.
func (t *LagTracker) ObserveMembers(g *topology.Group, at time.Time) {
	if g.Err != nil {
		return
	}
	if t.churns == nil {
		t.churns = make(map[string]*churn)
	}
	t.churns[g.Name] = cmp.Or(t.churns[g.Name], new(churn))
	t.churns[g.Name].observe(g, at, t.Window)
}

// commitsOf returns the samples in which the commit had just moved.
func commitsOf(samples []lagSample) (commits []lagSample) {
	for i := 1; i < len(samples); i++ {
		if samples[i].commit != samples[i-1].commit {
			commits = append(commits, samples[i])
		}
	}
	return commits
}

func judgeLag(samples []lagSample) (_ topology.LagStatus, estimate time.Duration) {
	first, last, commits := samples[0], samples[len(samples)-1], commitsOf(samples)
	switch {
	case last.behind == 0 && len(commits) == 0:
		return topology.Idle, 0
	case last.behind == 0:
		return topology.KeepingUp, 0
	case stuck(samples, commits):
		return topology.Stuck, 0
	case len(commits) == 0: // the records are too new to tell
		return topology.KeepingUp, 0
	}
	// Lag rises between commits, so it is compared as it was just after each.
	if len(commits) == 1 {
		commits = []lagSample{first, commits[0]}
	}
	from, to := commits[0], commits[len(commits)-1]
	byLag := func(a, b lagSample) int { return cmp.Compare(a.behind, b.behind) }
	early, late := commits[:len(commits)/2], commits[(len(commits)+1)/2:]
	switch {
	case to.commit >= commits[len(commits)-2].end: // it has read all that was there at the commit before
		return topology.KeepingUp, 0
	case slices.MinFunc(late, byLag).behind > slices.MaxFunc(early, byLag).behind:
		return topology.FallingBehind, 0
	case slices.MaxFunc(late, byLag).behind < slices.MinFunc(early, byLag).behind:
		return topology.CatchingUp, time.Duration(float64(to.at.Sub(from.at)) * float64(last.behind) / float64(from.behind-to.behind))
	}
	return topology.KeepingUp, 0
}

// stuck reports whether the commit has stood before unread records for most of the
// window, and for far longer than it has otherwise taken to move.
func stuck(samples, commits []lagSample) bool {
	last := samples[len(samples)-1]
	since := last.at
	for _, s := range slices.Backward(samples) {
		if s.commit != last.commit || s.behind == 0 {
			break
		}
		since = s.at
	}
	var usual time.Duration
	for i := 1; i < len(commits); i++ {
		usual = max(usual, commits[i].at.Sub(commits[i-1].at))
	}
	stood, window := last.at.Sub(since), last.at.Sub(samples[0].at)
	if len(commits) == 1 { // nothing says how often it commits
		return stood > window*3/4
	}
	return stood > window/2 && stood > 2*usual
}
