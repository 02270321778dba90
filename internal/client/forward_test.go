package client_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/diagnose"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/route"
	"ksteady/internal/sandbox"
	"ksteady/internal/watch"
	"ksteady/test/proc"
	"ksteady/test/tunnel"
)

func hiddenAddr(id int32) string { return fmt.Sprintf("kafka-%d.test:9092", id) }

// hide has the brokers advertise names that only forwards know. That of broker n+1 leads to targets[n].
func hide(r *clienttest.Rig, targets ...int32) (forwards []*tunnel.Forward) {
	for i, target := range targets {
		id, f := int32(i+1), tunnel.NewForward(r.T, r.Addr(target))
		r.Must(r.Advertise(id, hiddenAddr(id)))
		r.Config.Route.Forwards = append(r.Config.Route.Forwards, route.Forward{From: hiddenAddr(id), To: f.Addr()})
		forwards = append(forwards, f)
	}
	r.Config.Seeds = []string{hiddenAddr(1)}
	return forwards
}

func expectMisrouted(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || !fault.Permanent(err) {
		t.Errorf("got %v, want a permanent fault with %q", err, want)
	}
}

func TestForwardsCarryEverythingThroughRestarts(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	forwards := hide(r, 1, 2, 3)
	p, c := r.Produce(produce.Options{}), r.Consume(consume.Options{Group: consume.GroupOptions{Name: "g"}})
	p.Deliver(0, 1, 2)
	for _, f := range forwards {
		f.HangUp()
	}
	r.Must(r.Kill(2))
	p.Deliver(0, 1, 2)
	r.Must(r.Restart(2))
	p.Deliver(0, 1, 2)
	c.Expect(clienttest.UpTo(9)...)
}

func TestAForwardToTheWrongBrokerIsRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		targets []int32
		// noACL leaves only leadership to tell brokers apart, and broker 2 leads all with allOnTwo.
		noACL, allOnTwo bool
		want            string
	}{
		"one for all":                     {[]int32{1, 1, 1}, false, false, "leads to broker 1 instead"},
		"swapped":                         {[]int32{1, 3, 2}, false, false, "leads to broker 3 instead"},
		"swapped, without the ACL":        {[]int32{1, 3, 2}, true, false, "leads to broker 3 instead"},
		"to one that leads nothing there": {[]int32{1, 1, 1}, true, true, "leads to another broker"},
		"right, without the ACL":          {[]int32{1, 2, 3}, true, true, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			hide(r, c.targets...)
			if c.noACL {
				r.Refuse(kmsg.DescribeConfigs, kerr.ClusterAuthorizationFailed, -1)
			}
			for partition := range int32(3) {
				if c.allOnTwo && partition != 1 {
					r.Must(r.MoveLeader(topic, partition, 2))
				}
			}
			if c.want == "" {
				r.Connect(topic)
				return
			}
			var err error
			// A check that gets no answer in time gives no verdict. The next test shows what follows then.
			proc.Until(t, "broker 2 is refused", func() bool {
				var cluster *client.Cluster
				if cluster, err = client.Connect(t.Context(), r.Config, metadata.Scope{Topics: []string{topic}}); err == nil {
					cluster.Close()
				}
				return err != nil && strings.Contains(err.Error(), "broker 2 at kafka-2.test:9092: the forward at ")
			})
			expectMisrouted(t, err, c.want)
		})
	}
}

func TestAForwardThatIsSilentAtTheStartIsCheckedBeforeItsUse(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{ElectionDelay: time.Hour})
	hide(r, 1, 3, 3)
	r.Must(r.Freeze(3))
	p := r.Produce(produce.Options{})
	r.Must(r.Thaw(3))
	p.Send(1)
	expectMisrouted(t, p.Wait(), "leads to broker 3 instead")
	if n := r.Logged(); n != 0 {
		t.Errorf("%d records were written", n)
	}
}

func TestAForwardThatComesBackLeadingElsewhereEndsTheRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// used are the partitions written to before the forward of partition 1's leader changes.
		used []int32
		want string
	}{
		"to a broker":                {[]int32{0, 1, 2}, "leads to broker 1 instead"},
		"to a cluster":               {[]int32{0, 1, 2}, "leads to cluster other, not sandbox"},
		"before it has carried data": {[]int32{0}, "leads to cluster other, not sandbox"},
	} {
		t.Run(name, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			other, err := sandbox.Start(sandbox.Options{Brokers: 1, ClusterID: "other"})
			r.Must(err)
			t.Cleanup(other.Close)
			forward, target := hide(r, 1, 2, 3)[1], r.Addr(1)
			if strings.Contains(c.want, "cluster") {
				target = other.Addr(1)
			}
			p := r.Produce(produce.Options{})
			p.Deliver(c.used...)
			forward.Retarget(target)
			p.Send(1)
			p.Stop()
			expectMisrouted(t, p.Wait(), c.want)
		})
	}
}

func TestAWatchDoesNotCountAnotherBrokersAnswer(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	forward := hide(r, 1, 2, 3)[1]
	r.Config.MaxAge = 100 * time.Millisecond
	w, err := watch.Start(t.Context(), r.Config, watch.Options{Scope: metadata.Everything(), Whole: true})
	r.Must(err)
	defer w.Close()
	ctx, cancel := context.WithTimeout(t.Context(), proc.Patience)
	defer cancel()
	forward.Retarget(r.Addr(1))
	r.Must(w.Follow(ctx, func(seen watch.Observation) (bool, error) {
		return errors.Is(seen.Survey.Silent[2], diagnose.ErrMisrouted), nil
	}))
	forward.Retarget(r.Addr(2))
	r.Must(w.Follow(ctx, func(seen watch.Observation) (bool, error) { return seen.Survey.Silent[2] == nil, nil }))
}

func TestTheEndOfTheProxyIsAnOutageThatNamesIt(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{Brokers: 1})
	proxy := tunnel.NewProxy(t, tunnel.SOCKS{Hosts: map[string]string{r.Addr(1): r.Addr(1)}})
	var err error
	r.Config.Route.Proxy, err = route.ParseProxy(proxy.URL())
	r.Must(err)
	p := r.Produce(produce.Options{})
	p.Deliver(0)
	proxy.Close()
	p.Send(0)
	r.Event(event.Stalled, "cannot reach the proxy at "+proxy.Addr())
}

func TestOnlyTheNodeItselfShowsThatItsPortIsOpenOrClosed(t *testing.T) {
	t.Parallel()
	const node = "controller.test:9093"
	proxied := func(manner tunnel.Manner) func(*clienttest.Rig) func() {
		return func(r *clienttest.Rig) func() {
			p := tunnel.NewProxy(r.T, tunnel.SOCKS{Manner: manner, Hosts: map[string]string{node: r.Addr(2), r.Addr(1): r.Addr(1)}})
			var err error
			r.Config.Route.Proxy, err = route.ParseProxy(p.URL())
			r.Must(err)
			return p.Close
		}
	}
	for name, open := range map[string]func(*clienttest.Rig) (closeTunnel func()){
		"a forward": func(r *clienttest.Rig) func() {
			f := tunnel.NewForward(r.T, r.Addr(2))
			r.Config.Route.Forwards = []route.Forward{{From: node, To: f.Addr()}}
			return f.Close
		},
		"a proxy": proxied(tunnel.SaysWhy), "a proxy that accepts first": proxied(tunnel.AcceptsFirst),
	} {
		t.Run(name, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			closeTunnel := open(r)
			cluster := r.Connect()
			conn, err := cluster.DialTCP(t.Context(), node)
			r.Must(err)
			conn.Close()
			r.Must(r.Kill(2))
			if _, err := cluster.DialTCP(t.Context(), node); !errors.Is(err, syscall.ECONNREFUSED) {
				t.Errorf("with the node down: %v", err)
			}
			closeTunnel()
			if _, err := cluster.DialTCP(t.Context(), node); err == nil || errors.Is(err, syscall.ECONNREFUSED) {
				t.Errorf("with the tunnel down: %v", err)
			}
		})
	}
}
