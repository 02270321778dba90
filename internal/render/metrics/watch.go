package metrics

import (
	"cmp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/topology"
)

// ageSlack is how much older than two intervals the data may be before it is stale.
const ageSlack = 10 * time.Second

// State is the newest state of a watch.
type State struct {
	View   *health.View
	Status health.Status
	Groups []*topology.Group
	Probe  *event.Probe
}

// Watch turns the state of a watch into metrics at each scrape. A nil Watch does nothing.
type Watch struct {
	interval     time.Duration
	perPartition bool

	mu            sync.Mutex
	state         State
	leaderChanges int
	// phases has that of each of a roll's steps, by its first node.
	phases map[int32]topology.RollPhase
}

// Watch serves a watch that refreshes every interval.
func (s *Server) Watch(interval time.Duration, perPartition bool) *Watch {
	if s == nil {
		return nil
	}
	w := &Watch{interval: interval, perPartition: perPartition, phases: make(map[int32]topology.RollPhase)}
	s.registry.MustRegister(w)
	return w
}

// Observe takes the state after some events.
func (w *Watch) Observe(state State, events []event.Event) {
	if w == nil || state.View == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.state = state
	for i := range events {
		switch e := &events[i]; e.Kind {
		case event.LeaderChanged:
			w.leaderChanges++
		case event.RollPlanned:
			for _, step := range e.Roll.Steps {
				w.phases[step.Nodes[0].ID] = step.Phase
			}
		case event.RollStepped:
			w.phases[e.Step.Nodes[0].ID] = e.Step.Phase
		}
	}
}

// Describe implements prometheus.Collector. It names nothing, since series come and go.
func (*Watch) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. While the data is stale, it leaves out all that
// it says of the cluster, so that no old figure passes for the present.
func (w *Watch) Collect(metrics chan<- prometheus.Metric) {
	w.mu.Lock()
	defer w.mu.Unlock()
	out, v, status := scrape(metrics), w.state.View, health.StatusStale
	if v != nil {
		age := time.Since(v.Snapshot.At)
		out.gauge("metadata_age_seconds", "Time since the last good answer to a refresh.", age.Seconds())
		// A survey is put off for up to ten times what it takes.
		surveyed := time.Since(v.Survey.Ended) - 10*v.Survey.Took
		if v.Stale == nil && max(age, surveyed) < 2*w.interval+ageSlack {
			status = cmp.Or(w.state.Status, health.StatusUnsure)
		}
	}
	oneOf(out, "cluster_health", "1 for the verdict on the cluster, and 0 for the others.", "state", health.Statuses, status)
	out.counter("leader_changes_total", "Times that a partition got another leader.", float64(w.leaderChanges))
	out.roll(w.phases)
	out.probe(w.state.Probe)
	for _, g := range w.state.Groups {
		out.group(g, status != health.StatusStale, w.perPartition)
	}
	if status != health.StatusStale {
		out.brokers(v)
		out.disks(v)
		out.partitions(v, w.perPartition)
	}
}

// scrape takes the metrics of one scrape. Labels are pairs of a name and a value.
type scrape chan<- prometheus.Metric

func describe(name, help string, labels []string) *prometheus.Desc {
	fixed := make(prometheus.Labels)
	for i := 0; i < len(labels); i += 2 {
		fixed[labels[i]] = strings.ToValidUTF8(labels[i+1], "\uFFFD")
	}
	return prometheus.NewDesc(prefix+name, help, nil, fixed)
}

func (s scrape) gauge(name, help string, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(describe(name, help, labels), prometheus.GaugeValue, value)
}

func (s scrape) counter(name, help string, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(describe(name, help, labels), prometheus.CounterValue, value)
}

func oneOf[T ~string](s scrape, name, help, label string, all []T, current T, labels ...string) {
	for _, state := range all {
		s.gauge(name, help, flag(state == current), append(labels, label, strings.ReplaceAll(string(state), " ", "_"))...)
	}
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func number(id int32) string { return strconv.Itoa(int(id)) }
