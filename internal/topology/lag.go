package topology

import (
	"cmp"
	"slices"
)

// Lag is how far a group's commit is from the end of a partition. An offset or a lag
// that is not known is -1.
type Lag struct {
	TopicPartition
	Committed int64 `json:"committed"`
	End       int64 `json:"end"`
	// Lag is 0 where only markers and aborted records follow the commit.
	Lag int64 `json:"lag"`
	// Start is where the log starts. It is 0 where End is not known.
	Start int64 `json:"start,omitempty"`
	// AgeMillis is that of the next unread record, where there is one that could be read,
	// and whose timestamp is not in the future.
	AgeMillis *int64 `json:"age_ms,omitempty"`
	// Next is the offset of that record. It is past the commit where markers or gaps come first.
	Next int64 `json:"-"`
	// Open is the transaction that the group has come up to. A reader of committed records cannot pass it.
	Open *OpenTransaction `json:"open_transaction,omitempty"`
	// ExpiresMillis is how long it is until retention can take the next unread record. It is
	// nil where there is none, where that is not known, and where Kept says that it never will.
	ExpiresMillis *int64 `json:"expires_in_ms,omitempty"`
	Kept          bool   `json:"-"`
	// Status is set where the group has been followed for a while, or Open is old. With
	// CatchingUp, EstimateMillis says how long that will take.
	Status         LagStatus `json:"status,omitempty"`
	EstimateMillis int64     `json:"estimate_ms,omitempty"`
}

// Uncommitted returns how many offsets a partition holds in which the group has no commit.
func (l Lag) Uncommitted() int64 {
	if l.Committed >= 0 {
		return 0
	}
	return max(l.End-l.Start, 0)
}

// Behind is the lag, or without a commit the most that it can be.
func (l Lag) Behind() int64 { return max(l.Lag, l.Uncommitted()) }

// Known reports whether it is certain how much the group has yet to read.
func (l Lag) Known() bool { return l.Lag >= 0 || l.Committed < 0 && l.End == l.Start }

// reached is the commit, but for a share group. Kafka stores its start offset only with
// a later acknowledgement, so that can stand before records which the lag leaves out.
func (l Lag) reached() int64 {
	if l.Lag < 0 {
		return l.Committed
	}
	return max(l.Committed, l.End-l.Lag)
}

// Position returns the first offset in the log that the group has yet to read.
func (l Lag) Position() int64 { return max(l.reached(), l.Start) }

// Lost returns how many offsets retention removed before the group had read them.
func (l Lag) Lost() int64 {
	if l.Committed < 0 {
		return 0
	}
	return max(l.Start-l.reached(), 0)
}

// LagStatus says how a group's commits move against the ends of its partitions.
type LagStatus string

// The names are part of the JSON output.
const (
	Idle          LagStatus = "idle"
	KeepingUp     LagStatus = "keeping_up"
	CatchingUp    LagStatus = "catching_up"
	FallingBehind LagStatus = "falling_behind"
	NoMembers     LagStatus = "no_members"
	Blocked       LagStatus = "blocked"
	Rebalancing   LagStatus = "rebalancing"
	Stuck         LagStatus = "stuck"
)

// LagStatuses has them all, from best to worst.
var LagStatuses = []LagStatus{Idle, KeepingUp, CatchingUp, NoMembers, FallingBehind, Blocked, Rebalancing, Stuck}

// Compare puts the better status first, and none before any.
func (s LagStatus) Compare(other LagStatus) int {
	return cmp.Compare(slices.Index(LagStatuses, s), slices.Index(LagStatuses, other))
}

// LagTotal sums up some lags.
type LagTotal struct {
	// Lag counts a partition that has no commit with all that it holds.
	Lag, Lost int64
	// AgeMillis and Status are the worst, and EstimateMillis the longest.
	AgeMillis      *int64
	Status         LagStatus
	EstimateMillis int64
	// Uncommitted has the partitions that hold records and no commit, and Unknown the
	// others whose lag is not known. Unaged counts those that lag by an unknown time.
	Uncommitted, Unknown []TopicPartition
	Unaged               int
	// ExpiresMillis is the soonest, and ExpiryUnknown has the partitions with unread records that it leaves out.
	ExpiresMillis *int64
	ExpiryUnknown []TopicPartition
	// Unplaced is true of a group that has neither a commit nor a partition, so that not
	// even its topics are known. One whose consumers die on their first record is such a group.
	Unplaced bool
}

// Total sums up the group's lags.
func (g *Group) Total() LagTotal {
	t := Total(g.Lags)
	t.Unplaced = len(g.Lags) == 0 && !g.ReadsNothing
	if g.Rebalances.Looping {
		t.Status = Rebalancing
	}
	return t
}

// Total sums up lags.
func Total(lags []Lag) (t LagTotal) {
	for _, l := range lags {
		t.Lag, t.Lost, t.EstimateMillis = t.Lag+l.Behind(), t.Lost+l.Lost(), max(t.EstimateMillis, l.EstimateMillis)
		if l.Status.Compare(t.Status) > 0 {
			t.Status = l.Status
		}
		switch {
		case l.AgeMillis == nil && l.Behind() > 0:
			t.Unaged++
		case l.AgeMillis != nil && (t.AgeMillis == nil || *l.AgeMillis > *t.AgeMillis):
			t.AgeMillis = l.AgeMillis
		}
		switch {
		case l.ExpiresMillis == nil && l.Behind() > 0 && l.Position() < l.End && !l.Kept:
			t.ExpiryUnknown = append(t.ExpiryUnknown, l.TopicPartition)
		case l.ExpiresMillis != nil && (t.ExpiresMillis == nil || *l.ExpiresMillis < *t.ExpiresMillis):
			t.ExpiresMillis = l.ExpiresMillis
		}
		if l.Uncommitted() > 0 {
			t.Uncommitted = append(t.Uncommitted, l.TopicPartition)
		} else if !l.Known() {
			t.Unknown = append(t.Unknown, l.TopicPartition)
		}
	}
	if t.Status != CatchingUp {
		t.EstimateMillis = 0
	}
	return t
}
