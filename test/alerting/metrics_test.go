package alerting

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	_ "ksteady/cmd" // so that a change to the binary is not met with a cached result
	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

func TestMain(m *testing.M) {
	proc.Overlap()
	defer proc.Build()()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCluster(t *testing.T) *sandbox.Cluster {
	t.Parallel()
	cluster, err := sandbox.Start(sandbox.Options{})
	must(t, err)
	t.Cleanup(cluster.Close)
	must(t, cluster.CreateTopic("orders", 3, map[string]string{"min.insync.replicas": "2"}))
	must(t, cluster.CreateTopic("canary", 3, nil))
	return cluster
}

// target is a run that serves metrics.
type target struct {
	*proc.Process
	t   *testing.T
	url string
}

func serve(t *testing.T, cluster *sandbox.Cluster, args ...string) *target {
	s := &target{t: t, Process: proc.Start(t, proc.Ksteady(t, cluster.Addrs(), append(args, "--metrics", ":0")...))}
	proc.Until(t, "it says where its metrics are", func() bool {
		s.url = regexp.MustCompile(`http://127\.0\.0\.1:\d+/metrics`).FindString(s.Err.String())
		return s.url != ""
	})
	return s
}

func get(url string) string {
	resp, err := http.Get(url)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return string(text)
}

// await returns the first scrape that has a line for each pattern.
func (s *target) await(patterns ...string) (text string) {
	s.t.Helper()
	defer func() {
		if s.t.Failed() {
			s.t.Log(text)
		}
	}()
	proc.Until(s.t, strings.Join(patterns, ", "), func() bool {
		text = get(s.url)
		for _, pattern := range patterns {
			if !regexp.MustCompile(`(?m)^ksteady_` + pattern + `$`).MatchString(text) {
				return false
			}
		}
		return true
	})
	return text
}

// watchAll starts a watch that has every kind of series, of a group that is two behind.
func watchAll(t *testing.T, cluster *sandbox.Cluster, flags ...string) *target {
	proc.Run(t, proc.Ksteady(t, cluster.Addrs(), "produce", "orders", "-p", "0"), "a\nb\nc\n")
	proc.Run(t, proc.Ksteady(t, cluster.Addrs(), "consume", "orders", "-g", "billing", "-n", "1"), "")
	s := serve(t, cluster, append([]string{"watch-metadata", "--interval", "100ms", "-g", "billing", "-g", "missing", "--probe", "canary"}, flags...)...)
	s.await(`cluster_health{state="healthy"} 1`, `broker_safe_to_stop{broker="1"} 1`, `partitions 6`, `group_lag_records{group="billing"} 2`,
		`group_lag_seconds{group="billing"} \S+`, `group_lag_known{group="missing"} 0`, `probe_write_seconds_bucket{broker="1",le="30"} [1-9]\d*`, `probe_age_seconds \S+`,
		`group_expires_in_seconds{group="billing"} 604\d{3}\S*`, `group_rebalances_total{group="billing"} 0`, `broker_disk_free_bytes{broker="1",path=".+"} \S+`)
	return s
}

func TestAWatchServesTheClusterAndNeverStaleDataAsHealthy(t *testing.T) {
	cluster := newCluster(t)
	s := watchAll(t, cluster)
	must(t, cluster.AddPartitions("orders", 50))
	if text := s.await(`partitions 53`); strings.Contains(text, `partition="`) {
		t.Errorf("there are series for partitions:\n%s", text)
	}
	must(t, cluster.Stop(2))
	s.await(`cluster_health{state="degraded"} 1`, `broker_state{broker="2",state="down"} 1`, `broker_safe_to_stop{broker="1"} 0`, `leader_changes_total [1-9]\d*`, `partitions_under_replicated 53`)
	must(t, cluster.Stop(3))
	s.await(`cluster_health{state="failing"} 1`, `partitions_under_min_isr 50`)
	must(t, cluster.Freeze(1))
	text := s.await(`cluster_health{state="stale"} 1`, `cluster_health{state="healthy"} 0`, `group_lag_known{group="billing"} 0`)
	if strings.Contains(text, "ksteady_broker_") || strings.Contains(text, "ksteady_partitions") || strings.Contains(text, "group_lag_records") {
		t.Errorf("old figures are served:\n%s", text)
	}
}

func TestRecordsRetriesAndStallsAreCounted(t *testing.T) {
	cluster := newCluster(t)
	producer, consumer, copier := serve(t, cluster, "produce", "orders", "-J"), serve(t, cluster, "consume", "orders"), serve(t, cluster, "copy", "orders", "canary", "--job", "j")
	producer.Send("{\"value\":\"a\"}\nbroken\n")
	producer.await(`records_total{outcome="delivered"} 1`, `records_total{outcome="failed"} 1`, `records_total{outcome="unknown"} 0`)
	consumer.await(`records_total{outcome="printed"} 1`)
	copier.await(`records_total{outcome="delivered"} 1`)
	must(t, cluster.Stop(2))
	must(t, cluster.Stop(3))
	producer.Send("{\"value\":\"b\"}\n")
	producer.await(`retries_total [1-9]\d*`, `stalls_total [1-9]\d*`, `stalled_seconds_total (0\.\d+|[1-9].*)`)
}

func TestAPortThatIsTakenIsAnErrorBeforeAnyWork(t *testing.T) {
	cluster := newCluster(t)
	p := proc.Start(t, proc.Ksteady(t, cluster.Addrs(), "produce", "orders", "--metrics", cluster.Addr(1))).Expect(1)
	if !strings.Contains(p.Err.String(), "cannot serve metrics") {
		t.Errorf("it said %s", p.Err.String())
	}
}
