package render

import (
	"fmt"
	"strconv"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/topology"
)

// Line is an event, or several alike, in words.
type Line struct {
	Time time.Time
	Text string
	Tone Tone
	// routine is true of what a healthy run also reports.
	routine bool
}

// Line draws l after its time of day.
func (t Theme) Line(l Line) string {
	return t.Faint.Render(l.Time.Local().Format("15:04:05.000")) + " " + t.Style(l.Tone).Render(l.Text)
}

// Describe puts one event into words.
func Describe(e event.Event) Line {
	e = WithReason(e)
	text, tone := phrase(e)
	subject := e.Topic
	if tp, ok := e.Subject(); ok {
		subject = tp.String()
	} else if len(e.Partitions) > 0 {
		subject = topology.Name(e.Partitions)
	}
	if subject != "" {
		text = subject + ": " + text
	}
	routine := e.Kind == event.Assigned || e.Kind == event.CommitMoved && e.From.Int() < 0 || (e.Kind == event.Revoked || e.Kind == event.Resumed) && e.Reason == ""
	return Line{Time: e.Time, Text: Safe(text), Tone: tone, routine: routine}
}

func phrase(e event.Event) (string, Tone) {
	switch e.Kind {
	case event.BrokerJoined:
		return fmt.Sprintf("broker %d joined at %s", brokerOf(e), e.To.Text), Good
	case event.BrokerLeft:
		return fmt.Sprintf("broker %d left", brokerOf(e)), Bad
	case event.BrokerChanged:
		return fmt.Sprintf("broker %d moved from %s to %s", brokerOf(e), e.From.Text, e.To.Text), Warn
	case event.ControllerChanged:
		return "controller " + change(e), Neutral
	case event.TopicCreated:
		return "topic created with " + Count(e.To.Int(), "partition"), Good
	case event.TopicDeleted:
		return "topic deleted", Warn
	case event.TopicRecreated:
		return "topic deleted and created again", Warn
	case event.PartitionsAdded:
		return "partitions " + change(e), Good
	case event.MinISRChanged:
		if e.Uncapped {
			return "min.insync.replicas is " + side(e.To) + ", which is more than its replicas", Bad
		}
		if e.From.Int() == 0 || e.From.Int() == e.To.Int() {
			return "min.insync.replicas is " + side(e.To), Neutral
		}
		return "min.insync.replicas " + change(e), Neutral
	case event.LeaderChanged:
		return "leader " + change(e), Neutral
	case event.LeaderLost:
		return "leader " + change(e), Bad
	case event.ISRChanged:
		return "in sync " + change(e), isrTone(e)
	case event.ReplicasChanged:
		return "replicas " + change(e), Neutral
	case event.ReassignmentStarted:
		return "reassignment started, " + change(e), Neutral
	case event.ReassignmentFinished:
		return "reassignment finished on " + side(e.To), Good
	case event.Stale:
		return "metadata is stale: " + e.Reason, Bad
	case event.Fresh:
		return "metadata is fresh again after " + Duration(e.Duration.Duration()), Good
	default:
		return watcherPhrase(e)
	}
}

func watcherPhrase(e event.Event) (string, Tone) {
	switch e.Kind {
	case event.BrokerSilent:
		return fmt.Sprintf("broker %d is listed, but does not answer (%s)", brokerOf(e), e.Reason), Bad
	case event.BrokerBehind:
		return fmt.Sprintf("broker %d serves old metadata", brokerOf(e)), Warn
	case event.BrokerRecovered:
		return fmt.Sprintf("broker %d answers, and is up to date", brokerOf(e)), Good
	case event.GroupChanged:
		text := fmt.Sprintf("group %s: %s, %s", e.Group, e.To.Text, Count(len(e.Members), "member"))
		for _, m := range e.Members[:min(len(e.Members), 5)] {
			text += "; " + memberPhrase(m)
		}
		return text, Neutral
	case event.LagChanged:
		return fmt.Sprintf("group %s: %s", e.Group, lagPhrase(e)), Neutral
	case event.Probed:
		return probePhrase(e.Probe)
	case event.HealthChanged:
		return "the cluster is " + e.To.Text + ": " + e.Reason, StatusTone(health.Status(e.To.Text))
	case event.RollPlanned, event.RollStepped, event.RollBlocked, event.RollOutput, event.RollEnded:
		return rollPhrase(e)
	default:
		return clientPhrase(e)
	}
}

// StatusTone is how welcome a cluster's status is.
func StatusTone(s health.Status) Tone {
	switch s {
	case health.StatusHealthy:
		return Good
	case health.StatusFailing, health.StatusStale:
		return Bad
	}
	return Warn
}

func probePhrase(p *event.Probe) (string, Tone) {
	if p == nil {
		return "", Neutral
	}
	text := fmt.Sprintf("%s sent, %d lost, %d duplicated", Number(p.Sent), p.Lost, p.Duplicated)
	for _, b := range p.Brokers {
		text += fmt.Sprintf("; broker %d write %.1fms, end to end %.1fms, %s", b.Broker, b.Write.P50, b.EndToEnd.P50, Count(b.Stalls, "stall"))
	}
	if p.Lost+p.Duplicated > 0 {
		return text, Bad
	}
	return text, Neutral
}

func clientPhrase(e event.Event) (string, Tone) {
	waiting := ""
	if e.Waiting > 0 {
		waiting = " (" + Count(e.Waiting, "record") + " waiting)"
	}
	switch e.Kind {
	case event.Stalled:
		return e.Reason + waiting + "; retrying", Warn
	case event.Recovered:
		return "recovered after " + Duration(e.Duration.Duration()), Good
	case event.GaveUp:
		return "gave up: " + e.Reason + waiting, Bad
	case event.Missed:
		return Count(e.Count, "event") + " left out while this output was blocked", Warn
	case event.Assigned:
		return "assigned by group " + e.Group, Neutral
	case event.Revoked:
		if e.Reason != "" {
			return "revoked: " + e.Reason, Warn
		}
		return "revoked by group " + e.Group, Neutral
	case event.Resumed:
		text := fmt.Sprintf("%s: resuming after %s, at %s", e.Job, Count(e.Count, "record"), e.To.Text)
		if e.Reason != "" {
			text += "; " + e.Reason
		}
		return text, Neutral
	case event.CommitMoved:
		if e.From.Int() < 0 {
			return fmt.Sprintf("group %s had no commit, and now has %d", e.Group, e.To.Int()), Neutral
		}
		return fmt.Sprintf("the commit of group %s moves from %d to %d", e.Group, e.From.Int(), e.To.Int()), Warn
	case event.Truncated, event.OffsetReset:
		return e.Reason + "; " + jump(e.From.Int(), e.To.Int()), Bad
	default:
		if e.Group != "" && len(e.Partitions) == 0 {
			return "group " + e.Group + ": " + e.Reason, Warn
		}
		return e.Reason, Warn
	}
}

func jump(from, to int64) string {
	if to > from {
		return fmt.Sprintf("offsets %d to %d are skipped", from, to-1)
	}
	if to < from {
		return fmt.Sprintf("going on at %d, so offsets up to %d repeat if they were read before", to, from-1)
	}
	return fmt.Sprintf("going on at %d", to)
}

func brokerOf(e event.Event) int32 {
	if e.Broker == nil {
		return topology.None
	}
	return *e.Broker
}

func isrTone(e event.Event) Tone {
	if len(e.To.Brokers) < len(e.From.Brokers) {
		return Warn
	}
	return Good
}

func change(e event.Event) string { return side(e.From) + " -> " + side(e.To) }

func side(v event.Value) string {
	switch {
	case v.Brokers != nil:
		return topology.IDs(v.Brokers)
	case v.Text != "":
		return v.Text
	case v.Int() < 0:
		return "none"
	}
	return strconv.FormatInt(v.Int(), 10)
}
