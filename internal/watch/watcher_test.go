package watch_test

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"ksteady/internal/client/clienttest"
	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/metadata"
	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
	"ksteady/internal/watch"
	"ksteady/test/proc"
	"ksteady/test/proxy"
)

func TestMain(m *testing.M) { clienttest.Main(m) }

const topic = clienttest.Topic

// observer is a Watcher of the whole cluster, and all that it has told.
type observer struct {
	*watch.Watcher
	r      *clienttest.Rig
	now    watch.Observation
	events []event.Event
}

func startWatch(r *clienttest.Rig, opts watch.Options) *observer {
	r.T.Helper()
	cfg := r.Config
	cfg.MaxAge, opts.Scope, opts.Whole = 100*time.Millisecond, metadata.Everything(), true
	w, err := watch.Start(r.T.Context(), cfg, opts)
	r.Must(err)
	r.T.Cleanup(w.Close)
	l := &observer{Watcher: w, r: r}
	l.until("it starts", func() bool { return true })
	return l
}

// until takes observations, at least one, until a condition holds.
func (l *observer) until(what string, holds func() bool) {
	l.r.T.Helper()
	ctx, cancel := context.WithTimeout(l.r.T.Context(), proc.Patience)
	defer cancel()
	err := l.Follow(ctx, func(seen watch.Observation) (bool, error) {
		l.now, l.events = seen, append(l.events, seen.Events...)
		return holds(), nil
	})
	if err != nil {
		l.r.T.Fatalf("gave up waiting until %s: %v; saw %+v", what, err, l.events)
	}
}

// told reports whether there was such an event, about one of the brokers if any are given.
func (l *observer) told(kind event.Kind, brokers ...int32) bool {
	return slices.ContainsFunc(l.events, func(e event.Event) bool {
		return e.Kind == kind && (len(brokers) == 0 || slices.Contains(brokers, *e.Broker))
	})
}

func (l *observer) await(kind event.Kind, brokers ...int32) {
	l.r.T.Helper()
	l.until(string(kind), func() bool { return l.told(kind, brokers...) })
}

func (l *observer) judge(condition string) health.Verdict {
	c, err := health.ParseConditions(condition)
	l.r.Must(err)
	gate := health.Gate{Conditions: c}
	return gate.Judge(l.now.Evidence)
}

func (l *observer) awaitYes(condition string) {
	l.r.T.Helper()
	l.until(condition, func() bool { return l.judge(condition).Result == health.Yes })
}

// source is the broker that is being asked.
func (l *observer) source() int32 {
	return int32(slices.Index(l.r.Addrs(), l.now.Snapshot.Source) + 1)
}

func TestWatcherOutlivesTheBrokerItAsks(t *testing.T) {
	for name, fail := range map[string]func(*sandbox.Cluster, int32) error{
		"stop": (*sandbox.Cluster).Stop, "kill": (*sandbox.Cluster).Kill, "freeze": (*sandbox.Cluster).Freeze,
	} {
		t.Run(name, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			l := startWatch(r, watch.Options{})
			id := l.source()
			r.Must(fail(r.Cluster, id))
			l.await(event.BrokerLeft, id)
			if l.told(event.Stale) || !l.told(event.LeaderChanged) {
				t.Errorf("events %+v", l.events)
			}
		})
	}
}

func TestWatcherTakesAnOutageForNoDeletion(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	l := startWatch(r, watch.Options{})
	for _, id := range r.IDs() {
		r.Must(r.Kill(id))
	}
	l.await(event.Stale)
	if v := l.judge("healthy"); v.Result != health.Unchecked || l.now.Snapshot.Topic(topic) == nil {
		t.Errorf("in the outage: %+v of %+v", v, l.now.Snapshot)
	}
	for _, id := range r.IDs() {
		r.Must(r.Restart(id))
	}
	l.await(event.Fresh)
	l.awaitYes("healthy")
	if l.told(event.TopicDeleted) || l.told(event.TopicCreated) {
		t.Errorf("events %+v", l.events)
	}
	if !slices.IsSortedFunc(l.events, func(a, b event.Event) int { return a.Time.Compare(b.Time) }) {
		t.Errorf("time runs backwards in %+v", l.events)
	}
}

func TestQuietClusterGivesNoEventsAndFewCostlyRequests(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	began, l := time.Now(), startWatch(r, watch.Options{})
	surveys, configs, disks := r.Count(kmsg.DescribeQuorum, 0), r.Count(kmsg.DescribeConfigs, 0), r.Count(kmsg.DescribeLogDirs, 1)
	l.until("ten surveys are made", func() bool { return surveys.Load() >= 10 })
	if len(l.events) != 1 || l.events[0].Kind != event.Snapshotted {
		t.Errorf("events %+v", l.events)
	}
	if took := time.Since(began); configs.Load() > int64(took/watch.ConfigsMaxAge) || disks.Load() > int64(took/watch.DisksMaxAge) {
		t.Errorf("configs were fetched %d times and log sizes %d times in %s", configs.Load(), disks.Load(), took)
	}

	l.Recheck()
	l.until("a thorough survey ends", func() bool { return l.now.Thorough })
	if configs.Load() == 0 || disks.Load() == 0 {
		t.Error("a thorough survey reused configs or log sizes")
	}
}

func TestListedBrokerThatDoesNotAnswerIsNotInSync(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{ElectionDelay: time.Hour})
	r.Must(r.CreateTopic("strict", 1, map[string]string{"min.insync.replicas": "2"}))
	l := startWatch(r, watch.Options{})
	l.awaitYes("safe-to-stop=1")
	r.Must(r.Freeze(3))
	l.await(event.BrokerSilent, 3)
	if v := l.judge("safe-to-stop=1"); v.Result != health.No || !strings.Contains(v.Checks[0].Detail, "strict/0") {
		t.Errorf("%+v", v)
	}
	r.Must(r.Thaw(3))
	l.await(event.BrokerRecovered, 3)
	l.awaitYes("safe-to-stop=1")
}

func TestBrokerWithOldMetadataIsNamed(t *testing.T) {
	for name, offset := range map[string]int32{"the one we ask": 0, "another": 1} {
		t.Run(name, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			l := startWatch(r, watch.Options{})
			held := (l.source()-1+offset)%3 + 1
			r.Must(r.HoldMetadata(held, true))
			r.Must(r.MoveLeader(topic, 0, 2))
			l.await(event.BrokerBehind, held)
			l.await(event.LeaderChanged)
			if v := l.judge("healthy"); v.Result != health.Unchecked || l.told(event.BrokerBehind, topology.Without(r.IDs(), []int32{held})...) {
				t.Errorf("%+v after %+v", v, l.events)
			}
			r.Must(r.HoldMetadata(held, false))
			l.await(event.BrokerRecovered, held)
			l.awaitYes("healthy")
		})
	}
}

func TestWhatCannotBeCheckedSaysWhatItNeeds(t *testing.T) {
	allow := func(resource kmsg.ACLResourceType, name string, op kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: resource, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: op, Allow: true}
	}
	user := func(acls ...kfake.ACL) []kfake.Opt {
		return []kfake.Opt{kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", "root", "secret"), kfake.User("PLAIN", "guest", "secret", acls...)}
	}
	cluster := allow(kmsg.ACLResourceTypeCluster, "kafka-cluster", kmsg.ACLOperationDescribe)
	topics := allow(kmsg.ACLResourceTypeTopic, "*", kmsg.ACLOperationDescribe)
	configs := allow(kmsg.ACLResourceTypeTopic, "*", kmsg.ACLOperationDescribeConfigs)
	for needs, extra := range map[string][]kfake.Opt{
		"":                                user(cluster, topics, configs),
		"the DESCRIBE ACL on the cluster": user(topics, configs),
		"the DESCRIBE_CONFIGS ACL on every topic": user(cluster, topics),
		"the DESCRIBE ACL on all topics":          user(cluster, configs),
		"Kafka 3.3 or later":                      {kfake.MaxVersions(kversion.V2_6_0())},
		"Kafka 2.4 or later":                      {kfake.MaxVersions(kversion.V2_3_0())},
	} {
		t.Run(needs, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{Extra: extra})
			if !strings.HasPrefix(needs, "Kafka") {
				r.Config.SASL = plain.Auth{User: "guest", Pass: "secret"}.AsMechanism()
			}
			v := startWatch(r, watch.Options{}).judge("safe-to-stop=1")
			named := slices.ContainsFunc(v.Checks, func(c health.Check) bool { return strings.Contains(c.Detail, "needs "+needs) })
			if needs == "" && v.Result != health.Yes || needs != "" && (v.Result != health.Unchecked || !named) {
				t.Errorf("%+v", v)
			}
		})
	}
}

func TestRedpandaCannotBeChecked(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{ClusterID: "redpanda.initializing"})
	gate := &health.Gate{Conditions: []health.Condition{{Goal: health.Healthy}}}
	last, err := startWatch(r, watch.Options{}).Await(t.Context(), gate, func(watch.Observation, health.Decision) {})
	if err != nil || last.Met || last.Verdict.Result != health.Unchecked || !slices.Equal(last.Verdict.Waivers(), []health.CheckName{health.CheckService}) {
		t.Errorf("%+v, %v", last, err)
	}
}

func TestGroupThatCannotBeDescribedFailsAtOnce(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Refuse(kmsg.DescribeGroups, kerr.GroupAuthorizationFailed, -1)
	w, err := watch.Start(t.Context(), r.Config, watch.Options{Scope: metadata.Everything(), Groups: []string{"billing"}})
	if err == nil {
		w.Close()
		t.Fatal("it started")
	}
}

func TestProbeFeelsACrash(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{ElectionDelay: time.Hour})
	l := startWatch(r, watch.Options{Probe: topic})
	l.until("each broker's canary is read", func() bool {
		brokers := l.Probe().Brokers
		return len(brokers) == 3 && !slices.ContainsFunc(brokers, func(b event.BrokerProbe) bool { return b.EndToEnd.Max == 0 })
	})
	r.Must(r.Kill(2))
	l.until("broker 2 stalls", func() bool { return l.Probe().Brokers[1].Stalls > 0 })
	r.Must(r.Restart(2))
	l.until("the stalled canary is read", func() bool { return l.Probe().Brokers[1].EndToEnd.Max > 1000 })
	if got := l.Probe(); got.Lost+got.Duplicated > 0 {
		t.Errorf("%+v", got)
	}
}

func TestWatcherGivesUpOnARevokedPassword(t *testing.T) {
	r := clienttest.New(t, clienttest.WithSASL(clienttest.ShortSessions))
	r.Config.SASL = clienttest.Login
	l := startWatch(r, watch.Options{})
	r.RefuseLogins()
	l.until("it is refused for good", func() bool { return l.now.Refused })
}

func TestAGateNeedsNoCommandLine(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Must(r.Stop(2))
	gate := &health.Gate{Conditions: []health.Condition{{Goal: health.Rejoined, Brokers: []int32{2}}}}
	restart := sync.OnceFunc(func() { r.Must(r.Restart(2)) })
	var first health.Result
	last, err := startWatch(r, watch.Options{}).Await(t.Context(), gate, func(_ watch.Observation, d health.Decision) {
		first = cmp.Or(first, d.Verdict.Result)
		restart()
	})
	if err != nil || first != health.No || !last.Met {
		t.Errorf("first %s, then %+v and %v", first, last, err)
	}
}

func TestAnObservationThatIsNotTakenHoldsUpNoRefresh(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	l := startWatch(r, watch.Options{})
	r.Must(r.MoveLeader(topic, 0, 2))
	asked := r.Count(kmsg.Metadata, 0)
	proc.Until(t, "the cluster is asked again and again", func() bool { return asked.Load() > 20 })
	l.await(event.LeaderChanged)
}

// Some services limit how many connections a second a broker takes. Each broker may have
// two, and what is passed on to the controller has one more.
func TestASurveyNeedsFewConnections(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	// An answer that a busy machine makes late is rightly followed by probes, so the least of some tries counts.
	var opened []int
	most := 2*len(r.IDs()) + 1
	for range 5 {
		line := r.Through(proxy.Line{RoundTrip: 200 * time.Millisecond})
		startWatch(r, watch.Options{}).awaitYes("safe-to-stop=1")
		if opened = append(opened, line.Accepted()); slices.Min(opened) <= most {
			return
		}
	}
	t.Errorf("it opened %v connections, want at most %d", opened, most)
}

func TestAFrozenControllerMakesNoBrokerSeemSilent(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	l := startWatch(r, watch.Options{})
	r.Observe(func(_ int32, req kmsg.Request) {
		if req.Key() == kmsg.DescribeQuorum.Int16() {
			<-t.Context().Done()
		}
	})
	var surveys []*metadata.Survey
	l.until("three surveys in a row lack only the quorum", func() bool {
		if s := l.now.Survey; s.Quorum.Err == nil || len(s.Silent) > 0 {
			surveys = nil
		} else if !slices.Contains(surveys, s) {
			surveys = append(surveys, s)
		}
		return len(surveys) == 3
	})
}

func TestALockThatMayNotBeReadGivesNoYes(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Must(r.CreateTopic(topology.RollTopic, 1, nil))
	r.Refuse(kmsg.ListOffsets, kerr.TopicAuthorizationFailed, -1)
	v := startWatch(r, watch.Options{}).judge("safe-to-stop=1")
	if !strings.Contains(v.Obstacles(), "needs the READ ACL on ksteady-roll") || !slices.Equal(v.Waivers(), []health.CheckName{health.CheckRoll}) {
		t.Errorf("%+v", v)
	}
}

func TestOnlyOldBrokersEnforceAMinimumOverTheReplicas(t *testing.T) {
	for want, versions := range map[health.Status]*kversion.Versions{health.StatusFailing: kversion.V3_6_0(), health.StatusHealthy: kversion.V3_7_0()} {
		t.Run(string(want), func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{Extra: []kfake.Opt{kfake.MaxVersions(versions)}})
			l := startWatch(r, watch.Options{})
			r.Must(r.CreateTopic("needy", 1, map[string]string{"min.insync.replicas": "4"}))
			l.until(string(want), func() bool {
				needy := l.now.Snapshot.Topic("needy")
				return needy != nil && needy.MinISR == 4 && l.now.View.Status() == want
			})
			if replayed := new(metadata.Snapshot).Apply(l.events).Topic("needy"); replayed.Uncapped != (want == health.StatusFailing) {
				t.Errorf("the events give %+v", replayed)
			}
		})
	}
}
