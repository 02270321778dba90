package metrics

import (
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/topology"
)

var (
	brokerStates = []health.BrokerState{health.Up, health.CatchingUp, health.Stopping, health.Behind, health.Silent, health.Down}
	rollPhases   = []topology.RollPhase{topology.Pending, topology.Waiting, topology.Restarting, topology.Stopping, topology.Starting, topology.Rejoining, topology.Electing, topology.Done}
	// latencyBounds are in milliseconds.
	latencyBounds = []time.Duration{1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000}
)

func (s scrape) brokers(v *health.View) {
	for _, b := range v.Brokers {
		id := number(b.ID)
		oneOf(s, "broker_state", "1 for the broker's state, and 0 for the others.", "state", brokerStates, b.State, "broker", id)
		s.gauge("broker_safe_to_stop", "1 where the cluster is known to be able to do without the broker.", flag(b.State != health.Down && b.Stop.Result == health.Yes), "broker", id)
		s.gauge("broker_leaders", "Partitions that the broker leads.", float64(b.Leaders), "broker", id)
		s.gauge("broker_preferred_leaders", "Partitions whose first replica is the broker.", float64(b.Preferred), "broker", id)
	}
}

func (s scrape) disks(v *health.View) {
	for _, b := range v.Brokers {
		for _, volume := range v.Survey.Disks.Value[b.ID].Volumes {
			if labels := []string{"broker", number(b.ID), "path", volume.Path}; volume.Total > 0 && b.State != health.Down && b.State != health.Silent {
				s.gauge("broker_disk_free_bytes", "Free space in the file system of a log directory.", float64(volume.Free), labels...)
				s.gauge("broker_disk_size_bytes", "The size of that file system.", float64(volume.Total), labels...)
			}
		}
	}
}

func (s scrape) partitions(v *health.View, each bool) {
	var all, offline, underMinimum, underReplicated float64
	minimumKnown := true
	for _, t := range v.Troubles {
		minimumKnown = minimumKnown && (t.Severity < health.UnderReplicated || v.Snapshot.Topic(t.Topic).MinISR > 0)
		offline += flag(t.Severity == health.Offline)
		underMinimum += flag(t.Severity >= health.UnderReplicated && t.InSync < t.Needs)
		underReplicated += flag(t.Severity >= health.UnderReplicated)
	}
	for tp, p := range v.Snapshot.Partitions() {
		if all++; each {
			labels := []string{"topic", tp.Topic, "partition", number(tp.Partition)}
			s.gauge("partition_leader", "The ID of the partition's leader, or -1.", float64(p.Leader), labels...)
			s.gauge("partition_replicas", "The partition's replicas.", float64(len(p.Replicas)), labels...)
			s.gauge("partition_in_sync_replicas", "Those of them in the ISR.", float64(len(p.ISR)), labels...)
		}
	}
	s.gauge("partitions", "Partitions that are watched.", all)
	s.gauge("partitions_offline", "Partitions without a leader that answers.", offline)
	if minimumKnown {
		s.gauge("partitions_under_min_isr", "Partitions with fewer replicas in sync and answering than their minimum.", underMinimum)
	}
	s.gauge("partitions_under_replicated", "Partitions that lack a replica.", underReplicated)
}

// group leaves out a figure that is not wholly known, rather than give one that is too low.
func (s scrape) group(g *topology.Group, fresh, each bool) {
	total, labels := g.Total(), []string{"group", g.Name}
	s.counter("group_rebalances_total", "Rebalances of the group that the watch has seen.", float64(g.Rebalances.Total), labels...)
	known := fresh && g.Err == nil && !total.Unplaced && len(total.Unknown) == 0
	if s.gauge("group_lag_known", "1 where the group exists, and all of its lag could be read.", flag(known), labels...); !known {
		return
	}
	s.gauge("group_members", "Members of the group.", float64(len(g.Members)), labels...)
	s.gauge("group_lag_records", "Offsets that the group has yet to read.", float64(total.Lag), labels...)
	if seconds, aged := lagSeconds(total); aged {
		s.gauge("group_lag_seconds", "The age of the group's oldest unread record.", seconds, labels...)
	}
	if seconds := math.Inf(1); len(total.ExpiryUnknown) == 0 {
		if total.ExpiresMillis != nil {
			seconds = float64(*total.ExpiresMillis) / 1000
		}
		s.gauge("group_expires_in_seconds", "Time until retention can take a record that the group has not read.", seconds, labels...)
	}
	oneOf(s, "group_status", "1 for how the group's commits move, and 0 for the others.", "status", topology.LagStatuses, total.Status, labels...)
	if !each {
		return
	}
	for i := range g.Lags {
		one, labels := topology.Total(g.Lags[i:i+1]), []string{"group", g.Name, "topic", g.Lags[i].Topic, "partition", number(g.Lags[i].Partition)}
		s.gauge("group_partition_lag_records", "Offsets of the partition that the group has yet to read.", float64(one.Lag), labels...)
		if seconds, aged := lagSeconds(one); aged {
			s.gauge("group_partition_lag_seconds", "The age of the group's next record in the partition.", seconds, labels...)
		}
	}
}

func lagSeconds(total topology.LagTotal) (seconds float64, known bool) {
	if total.AgeMillis != nil {
		seconds = float64(*total.AgeMillis) / 1000
	}
	return seconds, total.Unaged == 0
}

func (s scrape) probe(p *event.Probe) {
	if p == nil {
		return
	}
	s.counter("probe_sent_total", "Canaries sent.", float64(p.Sent))
	s.counter("probe_lost_total", "Canaries that were acknowledged, and then never read.", float64(p.Lost))
	s.counter("probe_duplicated_total", "Canaries that were read more than once.", float64(p.Duplicated))
	if !p.Settled.IsZero() {
		s.gauge("probe_age_seconds", "The age of the last canary read, in the partition where that is highest.", time.Since(p.Settled).Seconds())
	}
	for _, b := range p.Brokers {
		labels := []string{"broker", number(b.Broker)}
		s.counter("probe_stalls_total", "Times that a partition took over a second to write to.", float64(b.Stalls), labels...)
		s.histogram("probe_write_seconds", "Time until a canary was acknowledged.", b.Write, labels)
		s.histogram("probe_end_to_end_seconds", "Time until a canary was read.", b.EndToEnd, labels)
	}
}

func (s scrape) histogram(name, help string, l event.Latency, labels []string) {
	buckets, rest, count := make(map[float64]uint64), l.Histogram, uint64(0)
	for _, millis := range latencyBounds {
		for ; len(rest) > 0 && rest[0].AtMost <= millis*time.Millisecond; rest = rest[1:] {
			count = rest[0].Count
		}
		buckets[(millis * time.Millisecond).Seconds()] = count
	}
	s <- prometheus.MustNewConstHistogram(describe(name, help, labels), l.Count, l.Sum.Seconds(), buckets)
}

func (s scrape) roll(phases map[int32]topology.RollPhase) {
	if len(phases) == 0 {
		return
	}
	counts := make(map[topology.RollPhase]float64)
	for _, phase := range phases {
		counts[phase]++
	}
	for _, phase := range rollPhases {
		s.gauge("roll_steps", "Steps of the roll in each phase.", counts[phase], "phase", string(phase))
	}
}
