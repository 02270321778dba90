package produce_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/fault"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/record"
	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

func TestMain(m *testing.M) { clienttest.Main(m) }

const topic = clienttest.Topic

// kgo does the retrying, so it has to agree with our table.
func TestProduceFaultsBehaveAsClassified(t *testing.T) {
	t.Parallel()
	for _, code := range []*kerr.Error{
		kerr.NotLeaderForPartition, kerr.KafkaStorageError, kerr.RequestTimedOut, kerr.UnknownTopicID,
		kerr.NotEnoughReplicas, kerr.NotEnoughReplicasAfterAppend,
		kerr.MessageTooLarge, kerr.CorruptMessage, kerr.InvalidRecord, kerr.InvalidTimestamp,
		kerr.TopicAuthorizationFailed, kerr.UnsupportedCompressionType, kerr.UnknownServerError,
	} {
		t.Run(code.Message, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			p := r.Produce(produce.Options{})
			r.Refuse(kmsg.Produce, code, 2)
			p.Send(0)
			if !fault.Permanent(code) {
				p.Deliver(0)
				r.Consume(consume.Options{End: consume.Position{Kind: consume.AtEnd}}).Expect(0, 1)
				if p.Settled()[0].Offset != 0 || p.Settled()[1].Offset != 1 {
					t.Errorf("settled as %+v", p.Settled())
				}
				return
			}
			want := record.Failed
			if fault.MaybeWritten(code) {
				want = record.Unknown
			}
			if err := p.Wait(); !errors.Is(err, code) || !slices.Equal(p.Outcomes(), []record.Outcome{want}) {
				t.Errorf("ended with %v and %v, want %v", err, p.Outcomes(), want)
			}
			r.Event(event.GaveUp, code.Message)
		})
	}
}

func TestALeaderThatLacksDeliveredRecordsEndsTheRun(t *testing.T) {
	t.Parallel()
	for _, code := range []*kerr.Error{kerr.OutOfOrderSequenceNumber, kerr.UnknownProducerID} {
		t.Run(code.Message, func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			p, probe := r.Produce(produce.Options{}), r.Produce(produce.Options{OutlastLoss: true})
			p.Deliver(0)
			r.Refuse(kmsg.Produce, code, 1)
			p.Send(0)
			if err := p.Wait(); !errors.Is(err, code) || p.Outcomes()[1] == record.Delivered {
				t.Errorf("ended with %v and %v", err, p.Outcomes())
			}
			if e := r.Event(event.GaveUp, "lacks records"); e.Cause != event.ProducerStateLost {
				t.Errorf("the cause is %q", e.Cause)
			}
			r.Refuse(kmsg.Produce, code, 1)
			probe.Deliver(0)
		})
	}
}

func TestOneCauseMakesOneLine(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	p := r.Produce(produce.Options{})
	refusal := r.Refuse(kmsg.Produce, kerr.NotEnoughReplicas, -1)
	p.Send(0, 1, 2, 2)
	if e := r.Event(event.Stalled, "in-sync"); len(e.Partitions) != 3 || e.Waiting != 4 || e.Duration < 1000 {
		t.Errorf("got %+v", e)
	}
	refusal.Remove()
	p.Deliver()
	r.Event(event.Recovered, "")
}

func TestShutdownTellsUnknownFromFailed(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{ElectionDelay: time.Hour})
	p := r.Produce(produce.Options{FlushTimeout: time.Second})
	p.Deliver(0)
	// Broker 1 reads a batch and never answers. Broker 2 is never reached.
	reached, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	r.Observe(func(_ int32, req kmsg.Request) {
		if req.Key() == int16(kmsg.Produce) {
			reached <- struct{}{}
			<-release
		}
	})
	r.Must(r.Kill(2))
	p.Send(0)
	<-reached
	p.Send(1, 1)
	p.Interrupt()
	want := []record.Outcome{record.Delivered, record.Unknown, record.Failed, record.Failed}
	if err := p.Wait(); !strings.Contains(err.Error(), "flush timeout") || !slices.Equal(p.Outcomes(), want) {
		t.Errorf("ended with %v and %v, want %v", err, p.Outcomes(), want)
	}
}

func TestARefusalAfterALostAnswerIsUnknown(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	p := r.Produce(produce.Options{})
	writes := r.Count(kmsg.Produce, 1)
	r.Observe(func(_ int32, req kmsg.Request) {
		if req.Key() == int16(kmsg.Produce) && r.Logged() == 1 {
			r.Refuse(kmsg.Produce, kerr.TopicAuthorizationFailed, -1)
		}
	})
	r.Must(r.DropNextResponse(1, kmsg.Produce))
	p.Send(0)
	if err := p.Wait(); err == nil || writes.Load() != 2 || p.Outcomes()[0] != record.Unknown {
		t.Errorf("ended with %v and %v after %d writes", err, p.Outcomes(), writes.Load())
	}
}

func TestARedirectLoopFailsNamingThePartition(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	r.Config.RetryTimeout = time.Second
	p := r.Produce(produce.Options{})
	r.Refuse(kmsg.Produce, kerr.NotLeaderForPartition, -1)
	writes, began := r.Count(kmsg.Produce, 0), time.Now()
	p.Send(1)
	if err := p.Wait(); err == nil || !strings.Contains(err.Error(), "gave up on t/1") {
		t.Errorf("ended with %v", err)
	}
	if allowed := 10 + 20*time.Since(began).Seconds(); float64(writes.Load()) > allowed {
		t.Errorf("%d attempts in %s", writes.Load(), time.Since(began))
	}
}

func TestKeylessRecordsGoAroundAStall(t *testing.T) {
	t.Parallel()
	for _, partitioner := range []produce.Partitioner{"", produce.Murmur2, produce.CRC32, produce.FNV1a, produce.RoundRobin} {
		t.Run(string(partitioner), func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{ElectionDelay: time.Hour})
			p := r.Produce(produce.Options{Partitioner: partitioner})
			p.Deliver(0, 1, 2)
			r.Must(r.Kill(2))
			p.Send(1)
			r.Event(event.Stalled, "broker 2")
			// Each is large enough to move a sticky partitioner on.
			p.Padding = 64 << 10
			p.Send(slices.Repeat([]int32{record.AnyPartition}, 6)...)
			proc.Until(t, "the later records have settled", func() bool { return len(p.Outcomes()) == 9 })
			used := make(map[int32]bool)
			for _, e := range p.Settled()[3:] {
				used[e.Partition] = true
			}
			if !used[0] || used[1] || !used[2] {
				t.Errorf("they went to %v", used)
			}
			r.Must(r.Restart(2))
			p.Deliver()
		})
	}
}

func TestWithoutAcksARecordIsDeliveredOnceItIsSent(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	var acks atomic.Int32
	r.Observe(func(_ int32, req kmsg.Request) {
		if req, ok := req.(*kmsg.ProduceRequest); ok && req.Acks != 0 {
			acks.Add(1)
		}
	})
	p := r.Produce(produce.Options{Acks: produce.AcksNone})
	p.Deliver(0, 1, 2)
	p.Deliver(0)
	p.Stop()
	r.Must(p.Wait())
	r.Consume(consume.Options{}).Expect(clienttest.UpTo(4)...)
	if slices.ContainsFunc(p.Settled(), func(e record.Entry) bool { return e.Offset != -1 }) || acks.Load() > 0 || len(r.EventsOf(event.Stalled)) > 0 {
		t.Errorf("settled as %+v, with %d requests for acks", p.Settled(), acks.Load())
	}
}

func TestAProducerOutlivesItsTransactions(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	producer, err := produce.New(t.Context(), r.Connect(topic), produce.Options{Topic: topic, Transaction: true, TransactionTimeout: time.Minute, FlushTimeout: time.Hour})
	r.Must(err)
	for i, commit := range []bool{true, true, false, true} {
		p := r.RunProducer(producer)
		p.Sent = i
		p.Send(0)
		proc.Until(t, "it is acknowledged", func() bool { return len(p.Outcomes()) == 1 })
		if commit {
			p.Stop()
		} else {
			p.Interrupt()
		}
		if err := p.Wait(); (err == nil) != commit {
			t.Fatalf("transaction %d ended with %v", i, err)
		}
	}
	r.Consume(consume.Options{End: consume.Position{Kind: consume.AtEnd}}).Expect(0, 1, 3)
}

func TestASignalAbortsATransaction(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	p := r.Produce(produce.Options{Transaction: true, TransactionTimeout: time.Minute})
	p.Deliver(0, 1)
	p.Interrupt()
	if ended, ok := errors.AsType[*produce.TransactionError](p.Wait()); !ok || ended.Outcome != record.Failed || !errors.Is(ended, context.Canceled) {
		t.Fatalf("ended with %v", p.Err)
	}
	c := r.Consume(consume.Options{End: consume.Position{Kind: consume.AtEnd}})
	if err := c.Wait(); err != nil || len(c.Read()) > 0 {
		t.Errorf("read %v, and ended with %v", c.Read(), err)
	}
}
