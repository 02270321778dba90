package metadata

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/topology"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// These tests run on synctest's clock: a sleep takes no time, and every
// duration is exact.

const maxAge = 5 * time.Second

var errRefused = errors.New("refused")

// rig is a refresher and the addresses that it asks.
type rig struct {
	*Refresher
	began time.Time

	mu sync.Mutex
	// views is what each address says. A nil view is silent, and an address
	// without one refuses.
	views  map[string]*Snapshot
	asks   []ask
	events []event.Kind
}

type ask struct {
	at     time.Duration
	addr   string
	topics int
}

func (r *rig) Unhealthy(string) bool { return false }

func (r *rig) WithTimeout(ctx context.Context, work time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, work)
}

func (r *rig) Broker(addr string) kmsg.Requestor { return broker{r, addr} }

type broker struct {
	*rig
	addr string
}

func (b broker) Request(ctx context.Context, msg kmsg.Request) (kmsg.Response, error) {
	r, addr, req := b.rig, b.addr, msg.(undecodedRequest).MetadataRequest
	r.mu.Lock()
	view, listening := r.views[addr]
	if listening {
		r.asks = append(r.asks, ask{time.Since(r.began), addr, len(req.Topics)})
	}
	r.mu.Unlock()
	switch {
	case !listening:
		return nil, errRefused
	case view == nil:
		<-ctx.Done()
		return nil, ctx.Err()
	}
	knowing := *view
	knowing.Absent = make(map[string]error)
	for _, t := range req.Topics {
		knowing.Absent[*t.Topic] = kerr.UnknownTopicOrPartition // unless it is among the topics
	}
	maps.Copy(knowing.Absent, view.Absent)
	req.Version = req.MaxVersion()
	resp := msg.ResponseKind()
	return resp, resp.ReadFrom(knowing.Answer(req).AppendTo(nil))
}

func everywhere(s *Snapshot) map[string]*Snapshot {
	return map[string]*Snapshot{"b:1": s, "b:2": s, "b:3": s}
}

func (r *rig) show(views map[string]*Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.views = views
}

// during lets time pass, and returns the requests that were sent in it.
func (r *rig) during(d time.Duration) []ask {
	time.Sleep(d)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	asks := r.asks
	r.asks = nil
	return asks
}

func (r *rig) wantEvents(t *testing.T, want ...event.Kind) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.events, want) {
		t.Errorf("events %v, want %v", r.events, want)
	}
}

func withRig(t *testing.T, views map[string]*Snapshot, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{began: time.Now(), views: views}
		r.Refresher = NewRefresher(Options{
			Seeds: []string{"b:1", "b:2", "seed:9"}, Source: r, Scope: Scope{Topics: []string{"t"}}, MaxAge: maxAge,
			OnUpdate: func(u Update) {
				r.mu.Lock()
				defer r.mu.Unlock()
				for _, e := range u.Events {
					r.events = append(r.events, e.Kind)
				}
			},
		})
		go r.Run(t.Context())
		test(t, r)
	})
}

func busiestSecond(asks []ask) (most int) {
	for i := range asks {
		n := slices.IndexFunc(asks[i:], func(a ask) bool { return a.at >= asks[i].at+time.Second })
		most = max(most, n)
	}
	return most
}

func TestAHealthyClusterIsAskedOncePerMaxAgeAtOneBroker(t *testing.T) {
	withRig(t, everywhere(healthy()), func(t *testing.T, r *rig) {
		want := []ask{{0, "b:1", 1}, {maxAge, "b:1", 1}, {2 * maxAge, "b:1", 1}}
		if got := r.during(14 * time.Second); !slices.Equal(got, want) {
			t.Errorf("asked %v, want %v", got, want)
		}
		r.wantEvents(t)
	})
}

func TestAgeCountsFromTheLastGoodAnswer(t *testing.T) {
	withRig(t, everywhere(healthy()), func(t *testing.T, r *rig) {
		r.during(3 * time.Second)
		r.Suspect()
		want := []ask{{3 * time.Second, "b:1", 1}, {8 * time.Second, "b:1", 1}}
		if got := r.during(6 * time.Second); !slices.Equal(got, want) {
			t.Errorf("asked %v, want %v", got, want)
		}
	})
}

func TestTopicsComeAtOnceAndGo(t *testing.T) {
	s := healthy()
	s.Topics = append(s.Topics, &topology.Topic{Name: "u"})
	withRig(t, everywhere(s), func(t *testing.T, r *rig) {
		r.during(0)
		r.Track("u")
		if got := r.during(0); !slices.Equal(got, []ask{{0, "b:1", 2}}) {
			t.Errorf("for a new topic asked %v", got)
		}
		r.Forget("t")
		if got := r.during(maxAge); len(got) != 1 || got[0].topics != 1 || r.Latest().Snapshot.Topic("t") != nil {
			t.Errorf("after forgetting asked %v", got)
		}
		r.wantEvents(t)
	})
}

func TestTroubleIsFollowedPolitely(t *testing.T) {
	leaderless, unlisted := healthy(), healthy()
	leaderless.Topics[0].Partitions[0].Leader = topology.None
	unlisted.Topics[0].Partitions[0].Leader = 9
	for name, s := range map[string]*Snapshot{"no leader": leaderless, "unlisted leader": unlisted, "suspicion": healthy()} {
		t.Run(name, func(t *testing.T) {
			withRig(t, everywhere(s), func(t *testing.T, r *rig) {
				go func() {
					for name == "suspicion" && time.Since(r.began) < 99*time.Second {
						r.Suspect()
						time.Sleep(10 * time.Millisecond)
					}
				}()
				if early := r.during(31 * time.Second); busiestSecond(early) > 8 || len(early) < 5*30 {
					t.Errorf("at first %d requests, and %d in one second", len(early), busiestSecond(early))
				}
				if late := r.during(69 * time.Second); busiestSecond(late) != 1 || len(late) < 60 {
					t.Errorf("later %d requests, and %d in one second", len(late), busiestSecond(late))
				}
			})
		})
	}
}

func TestFailuresBackOffAndAreNeverDeletions(t *testing.T) {
	withRig(t, everywhere(healthy()), func(t *testing.T, r *rig) {
		r.during(time.Second)
		r.show(map[string]*Snapshot{"b:1": {Listing: true}}) // an answer with no brokers
		r.Suspect()
		asks := r.during(10 * time.Second)
		gap := func(i int) time.Duration { return asks[i+1].at - asks[i].at }
		if last := gap(len(asks) - 2); gap(0) > 150*time.Millisecond || gap(2) < 3*gap(0) || last < time.Second || last > 1100*time.Millisecond {
			t.Errorf("asked %v", asks)
		}
		if u := r.Latest(); u.Err == nil || u.Snapshot.Topic("t") == nil {
			t.Errorf("latest is %+v", u)
		}
		r.show(everywhere(healthy()))
		r.during(1100 * time.Millisecond)
		r.wantEvents(t, event.Stale, event.Fresh)
	})
}

func TestSilentAddressesAreNotWaitedFor(t *testing.T) {
	withRig(t, map[string]*Snapshot{"b:1": nil, "b:2": healthy(), "b:3": healthy()}, func(t *testing.T, r *rig) {
		if r.during(firstHedge); r.Latest().Snapshot == nil {
			t.Fatal("the second seed was not used")
		}
		r.during(time.Second)
		r.show(map[string]*Snapshot{"b:2": nil, "b:3": healthy()})
		r.Suspect()
		if r.during(minGap); r.Latest().Snapshot.Source != "b:3" {
			t.Error("did not turn from the frozen broker")
		}
	})
}

func TestASilentClusterFailsWithinTenSeconds(t *testing.T) {
	withRig(t, everywhere(nil), func(t *testing.T, r *rig) {
		if r.during(9 * time.Second); !errors.Is(r.Latest().Err, ErrNoAnswer) {
			t.Errorf("got %v", r.Latest().Err)
		}
	})
}

func TestGoesBackOnlyWhenTheWholeClusterKeepsSayingSo(t *testing.T) {
	moved, recreated, other := healthy(), healthy(), healthy()
	moved.Topics[0].Partitions[0].Leader, moved.Topics[0].Partitions[0].Epoch = 2, 6
	recreated.Topics[0].ID, recreated.Topics[0].Partitions[0].Epoch = topology.TopicID{2}, 0
	other.ClusterID = "d"
	for name, c := range map[string]struct {
		then *Snapshot
		last map[string]*Snapshot
		// at first, and after RestoredAfter
		want, later []event.Kind
	}{
		"to an older epoch":   {moved, everywhere(healthy()), []event.Kind{event.LeaderChanged, event.Stale}, []event.Kind{event.Warning, event.Fresh, event.LeaderChanged}},
		"to an older topic":   {recreated, everywhere(healthy()), []event.Kind{event.TopicRecreated, event.Stale}, []event.Kind{event.Warning, event.Fresh, event.TopicRecreated}},
		"one broker is quiet": {moved, map[string]*Snapshot{"b:1": healthy(), "b:2": healthy()}, []event.Kind{event.LeaderChanged, event.Stale}, nil},
		"to another cluster":  {healthy(), everywhere(other), []event.Kind{event.Stale}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, everywhere(healthy()), func(t *testing.T, r *rig) {
				for _, views := range []map[string]*Snapshot{everywhere(c.then), c.last} {
					r.during(maxAge)
					r.show(views)
				}
				r.during(maxAge + RestoredAfter - time.Second)
				r.wantEvents(t, c.want...)
				r.during(time.Minute)
				r.wantEvents(t, append(c.want, c.later...)...)
			})
		})
	}
}

func TestALaggingBrokerCannotBringBackATopicsOldID(t *testing.T) {
	current, lagging := healthy(), healthy()
	current.Topics[0].ID = topology.TopicID{2}
	for name, c := range map[string]struct {
		views map[string]*Snapshot
		want  []event.Kind
	}{
		"another broker knows better": {map[string]*Snapshot{"b:2": lagging, "b:3": current}, nil},
		"no other broker answers":     {map[string]*Snapshot{"b:2": lagging}, []event.Kind{event.TopicRecreated, event.TopicRecreated}},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, everywhere(current), func(t *testing.T, r *rig) {
				r.during(0)
				r.show(c.views)
				r.during(maxAge)
				r.show(map[string]*Snapshot{"b:1": current, "b:3": current})
				r.during(2 * maxAge)
				if r.wantEvents(t, c.want...); r.Latest().Snapshot.Topics[0].ID != current.Topics[0].ID {
					t.Error("it has kept the old ID")
				}
			})
		})
	}
}

func TestBootstrapsAgainWhenEveryBrokerIsGone(t *testing.T) {
	withRig(t, everywhere(healthy()), func(t *testing.T, r *rig) {
		r.during(0)
		moved := healthy()
		for i := range moved.Brokers {
			moved.Brokers[i].Host = "new"
		}
		r.show(map[string]*Snapshot{"seed:9": moved})
		r.during(maxAge)
		r.wantEvents(t, event.BrokerChanged, event.BrokerChanged, event.BrokerChanged)
	})
}

func TestAHurriedRefreshSkipsItsGapButKeepsToTheRate(t *testing.T) {
	withRig(t, everywhere(healthy()), func(t *testing.T, r *rig) {
		asks := r.during(time.Millisecond)
		r.Hurry()
		if asks = append(asks, r.during(0)...); len(asks) != 2 {
			t.Fatalf("asked %v", asks)
		}
		for range 300 {
			r.Hurry()
			asks = append(asks, r.during(10*time.Millisecond)...)
		}
		if got := busiestSecond(asks); got > maxRate {
			t.Errorf("%d requests in one second", got)
		}
		for range 400 {
			r.Hurry()
			asks = append(asks, r.during(100*time.Millisecond)...)
		}
		if late := slices.DeleteFunc(asks, func(a ask) bool { return a.at < fastFor+time.Second }); busiestSecond(late) != 1 {
			t.Errorf("later %d requests in one second", busiestSecond(late))
		}
	})
}
