package render

import (
	"fmt"

	"ksteady/internal/event"
)

// reasons has the words for each cause that an error does not tell in full.
var reasons = map[event.Cause]string{
	event.CommitFailed:      "not committed, so records may repeat",
	event.MemberLost:        "the group went on without this member, so records may repeat",
	event.NotSubscribed:     "assigned by the group, but not subscribed to, so not read",
	event.SlowJoin:          "still waiting to join; a member that died is waited for until its session times out",
	event.AckFailed:         "records were printed but not acknowledged, so they will repeat",
	event.TransactionOpen:   "the transaction stays open, and holds up readers, until it times out",
	event.Unfinished:        "its last run did not finish",
	event.TransactionLost:   "its last transaction failed",
	event.ClusterRestored:   "the cluster has gone back to older metadata, as after a restore from a snapshot, and may have lost records",
	event.NoGroup:           "no such group",
	event.ProbeStopped:      "the probe has stopped",
	event.LastRefreshFailed: "the last refresh before the report got no answer",
	event.LockHeld:          "waiting for the lock to lapse, which was not released",
	event.LockKept:          "the lock could not be released, and will lapse",
	event.CommandOrphaned:   "waiting for the command of the roll that died, which is still running",
	event.RollAbandoned:     "beginning anew, and not resuming the roll that did not finish",
	event.RackSplit:         "its brokers are restarted one at a time, since they may not stop together",
}

// WithReason returns e with its cause in words, which its JSON form carries too.
func WithReason(e event.Event) event.Event {
	if e.Reason != "" {
		return e // it is from a saved stream
	}
	if e.Kind == event.Throttled {
		e.Reason = fmt.Sprintf("broker %d is slowing this client down to keep it within a quota: %s (or request_percentage) for its user or client ID", brokerOf(e), e.Quota)
	} else if e.Reason = reasons[e.Cause]; e.Err != nil {
		if e.Reason != "" {
			e.Reason += ": "
		}
		e.Reason += e.Err.Error()
	}
	return e
}
