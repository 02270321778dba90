package consume_test

import (
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/hint"
	"ksteady/internal/record"
	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

var (
	protocols = []consume.Protocol{consume.Classic, consume.ServerSide}
	toEnd     = consume.Position{Kind: consume.AtEnd}
)

// inEachProtocol runs a test on a topic that holds two records a partition.
func inEachProtocol(t *testing.T, test func(r *clienttest.Rig, p *clienttest.Producer, g consume.GroupOptions)) {
	t.Parallel()
	for _, protocol := range protocols {
		t.Run(string(protocol), func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			p := r.Produce(produce.Options{})
			p.Deliver(0, 1, 2, 0, 1, 2)
			test(r, p, consume.GroupOptions{Name: "g", Protocol: protocol})
		})
	}
}

// blockedSink holds up its first flush until it is opened.
type blockedSink struct{ reached, opened chan struct{} }

func (*blockedSink) Room() int                 { return 0 }
func (*blockedSink) Write(*record.Batch) error { return nil }

func (s *blockedSink) Flush() error {
	select {
	case s.reached <- struct{}{}:
	default:
	}
	<-s.opened
	return nil
}

func runBlocked(r *clienttest.Rig, opts consume.Options) (job *clienttest.Job, open func()) {
	opts.Topics = []string{topic}
	c, err := consume.New(r.T.Context(), r.Connect(topic), opts)
	r.Must(err)
	sink := &blockedSink{make(chan struct{}, 1), make(chan struct{})}
	job = r.Run(func(signals client.Signals) error { return c.Run(signals, sink) })
	open = sync.OnceFunc(func() { close(sink.opened) })
	r.T.Cleanup(open)
	<-sink.reached
	return job, open
}

func TestAMemberThatWaitsForItsShareIsNotIdle(t *testing.T) {
	inEachProtocol(t, func(r *clienttest.Rig, _ *clienttest.Producer, g consume.GroupOptions) {
		_, open := runBlocked(r, consume.Options{Group: g})
		asked := r.Count(kmsg.DescribeGroups, 0)
		second := r.Consume(consume.Options{Group: g, IdleTimeout: 100 * time.Millisecond})
		proc.Until(r.T, "it has gone on asking, well past its timeout", func() bool { return asked.Load() >= 6 })
		open()
		r.Must(second.Wait())
	})
}

func expectDeleted(r *clienttest.Rig, err error) {
	r.T.Helper()
	if err == nil || !regexp.MustCompile("does not exist|deleted").MatchString(err.Error()) || strings.Contains(hint.Of(err), "nothing is lost") {
		r.T.Errorf("ended with %v (%s)", err, hint.Of(err))
	}
}

func TestATopicDeletedBeforeItsEndIsReadIsNoSuccess(t *testing.T) {
	inEachProtocol(t, func(r *clienttest.Rig, _ *clienttest.Producer, g consume.GroupOptions) {
		// So one partition is still to come, however far the others are fetched ahead.
		withheld := r.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Nodes: []int32{3}, Err: kerr.OffsetNotAvailable, Count: -1})
		r.Config.RetryTimeout = 4 * time.Second
		bounded, open := runBlocked(r, consume.Options{Group: g, End: toEnd})
		r.Must(r.DeleteTopic(topic))
		withheld.Remove()
		open()
		expectDeleted(r, bounded.Wait())
	})
}

func TestATopicDeletedWhileItIsFollowedIsNoSuccess(t *testing.T) {
	inEachProtocol(t, func(r *clienttest.Rig, _ *clienttest.Producer, g consume.GroupOptions) {
		r.Config.RetryTimeout = 4 * time.Second
		follower := r.Consume(consume.Options{Group: g})
		follower.Expect(clienttest.UpTo(6)...)
		r.Must(r.DeleteTopic(topic))
		expectDeleted(r, follower.Wait())
	})
}

func TestAGroupThatCannotBeDescribedIsAStall(t *testing.T) {
	inEachProtocol(t, func(r *clienttest.Rig, _ *clienttest.Producer, g consume.GroupOptions) {
		r.Consume(consume.Options{Group: g}).Expect(clienttest.UpTo(6)...)
		r.Refuse(kmsg.DescribeGroups, kerr.UnknownServerError, -1)
		r.Config.RetryTimeout = time.Second
		if err := r.Consume(consume.Options{Group: g, End: toEnd}).Wait(); err == nil || !strings.Contains(err.Error(), "cannot describe group g") {
			r.T.Errorf("ended with %v", err)
		}
	})
}
