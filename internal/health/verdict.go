// Package health judges a cluster and reports on its maintenance, as pure
// functions of snapshots, surveys and events.
package health

import (
	"errors"
	"fmt"
	"slices"

	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// Result is the answer of a check.
type Result string

// Unchecked is never a yes, and differs from a no: it says nothing of the cluster.
const (
	Yes       Result = "yes"
	No        Result = "no"
	Unchecked Result = "unchecked"
)

// CheckName names one thing that a verdict weighs.
type CheckName string

// The checks. Their names are part of the JSON stream.
const (
	CheckFresh      CheckName = "fresh"
	CheckAgreement  CheckName = "agreement"
	CheckVisibility CheckName = "visibility"
	CheckBrokers    CheckName = "brokers"
	CheckLeaders    CheckName = "leaders"
	CheckReplicas   CheckName = "replicas"
	CheckMinISR     CheckName = "min-isr"
	// CheckUnreplicated is of partitions with too few replicas ever to do
	// without the broker.
	CheckUnreplicated  CheckName = "unreplicated"
	CheckReassignments CheckName = "reassignments"
	CheckQuorum        CheckName = "quorum"
	// CheckObservers is of replicas that stay out of the ISR by design.
	CheckObservers CheckName = "observers"
	// CheckService is of a Kafka-compatible service whose metadata does not tell
	// the state of its replicas.
	CheckService CheckName = "service"
	// CheckSpread is of dedicated controllers, whose racks Kafka does not tell.
	CheckSpread CheckName = "spread"
	// CheckRoll is of a roll that may stop another node at any moment.
	CheckRoll  CheckName = "roll"
	CheckProbe CheckName = "probe"
	// The rest are weighed only by a roll. CheckOrphan is of the command of a roll that
	// has died, and CheckUnproven of a controller whose restart cannot be told from a pause.
	CheckLag      CheckName = "lag"
	CheckOrphan   CheckName = "orphan"
	CheckUnproven CheckName = "unproven"
)

// The checks that an operator may choose to do without: in a watch, in a roll, and in either.
var (
	WatchWaivers = slices.Concat(sharedWaivers, []CheckName{CheckSpread, CheckRoll})
	RollWaivers  = slices.Concat(sharedWaivers, []CheckName{CheckOrphan, CheckUnproven})

	sharedWaivers = []CheckName{CheckUnreplicated, CheckReassignments, CheckQuorum, CheckVisibility, CheckObservers, CheckService}
)

// Risk is what an operator accepts by waiving the check, as a clause. It is empty
// for one that cannot be waived.
func (n CheckName) Risk() string {
	return map[CheckName]string{
		CheckUnreplicated:  "those partitions go offline, or refuse acks=all and show their readers nothing new",
		CheckReassignments: "a broker may stop in the middle of a reassignment",
		CheckQuorum:        "the controller quorum may be lost",
		CheckVisibility:    "there may be topics which you cannot see",
		CheckObservers:     "observers may be any distance behind their leaders",
		CheckService:       "replicas may be behind, and partitions without a leader",
		CheckSpread:        "a rack may hold more than an even share of the controllers",
		CheckRoll:          "a roll may stop another node at the same time",
		CheckOrphan:        "nothing but your word shows that this command has ended",
		CheckUnproven:      "a controller which has only paused counts as restarted",
	}[n]
}

// Check is one obstacle to a yes.
type Check struct {
	Name   CheckName `json:"name"`
	Result Result    `json:"result"`
	Detail string    `json:"detail"`
	// Final is true where waiting cannot help.
	Final bool `json:"final,omitempty"`

	// Lasting is true where only a change to the cluster's layout or permissions can help.
	Lasting bool `json:"-"`
	// Subject is what the obstacle is about. Unlike Detail, it has no figures that move.
	Subject string `json:"-"`

	cause error
	// electable is true where a preferred election would remove the obstacle.
	electable bool
}

// NeedsElection reports whether a preferred election would remove an obstacle.
func (v Verdict) NeedsElection() bool {
	return slices.ContainsFunc(v.Checks, func(c Check) bool { return c.electable })
}

// InFlux reports whether the obstacle is only a change that has not reached every broker.
func (c Check) InFlux() bool {
	return errors.Is(c.cause, errInFlux) || errors.Is(c.cause, metadata.ErrLockUndecided)
}

// Verdict is the answer to a condition.
type Verdict struct {
	Result Result `json:"result"`
	// Checks are those that did not pass, each no before any unchecked.
	Checks []Check `json:"checks"`
	// Left is set while brokers are being drained.
	Left *Left `json:"left,omitempty"`
	// UnderWay is a roll that may stop a broker at any moment.
	UnderWay *topology.Roll `json:"roll_under_way,omitempty"`
}

// Unsettled reports whether some change has not yet been seen at every broker.
func (v Verdict) Unsettled() bool { return slices.ContainsFunc(v.Checks, Check.InFlux) }

// InFlux reports whether being unsettled is all that stands in the way.
func (v Verdict) InFlux() bool {
	return v.Unsettled() && !slices.ContainsFunc(v.Checks, func(c Check) bool { return !c.InFlux() })
}

// Hopeless reports whether waiting cannot lead to a yes.
func (v Verdict) Hopeless() bool {
	return slices.ContainsFunc(v.Checks, func(c Check) bool { return c.Final })
}

// Left is what remains of a drain.
type Left struct {
	Replicas int `json:"replicas"`
	// Bytes is still to be copied, or -1 where that is not known.
	Bytes int64 `json:"bytes"`
	// Estimate is 0 until some progress has been seen.
	Estimate event.Milliseconds `json:"estimate_ms,omitempty"`
}

// checks collects obstacles.
type checks []Check

func (c *checks) no(name CheckName, format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	*c = append(*c, Check{Name: name, Result: No, Detail: detail, Subject: detail})
}

// last is the obstacle that was noted last.
func (c checks) last() *Check { return &c[len(c)-1] }

// blocked notes the partitions, if there are any, as an obstacle.
func (c *checks) blocked(name CheckName, partitions topology.Tally, why string) {
	if partitions.Count > 0 {
		c.no(name, "%s: %s", &partitions, why)
		c.last().Subject, c.last().Lasting = why, name == CheckUnreplicated || name == CheckObservers
	}
}

// unchecked notes err, if there is one, as an obstacle.
func (c *checks) unchecked(name CheckName, what string, err error) {
	if err != nil {
		_, final := errors.AsType[metadata.Unanswerable](err)
		*c = append(*c, Check{Name: name, Result: Unchecked, Detail: fmt.Sprintf("could not check %s: %v", what, err), Final: final, Lasting: final || errors.Is(err, errDenied), Subject: what, cause: err})
	}
}

func (c checks) verdict(waived []CheckName) Verdict {
	v := Verdict{Result: Yes, Checks: []Check{}}
	for _, result := range []Result{No, Unchecked} {
		for _, check := range c {
			repeated := slices.ContainsFunc(v.Checks, func(other Check) bool { return other.Detail == check.Detail })
			if check.Result == result && !repeated && !slices.Contains(waived, check.Name) {
				v.Checks = append(v.Checks, check)
			}
		}
	}
	if len(v.Checks) > 0 {
		v.Result = v.Checks[0].Result
	}
	return v
}
