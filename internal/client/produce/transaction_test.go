package produce_test

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/record"
	"ksteady/internal/sandbox"
)

var transaction = produce.Options{Transaction: true, TransactionTimeout: 5 * time.Minute}

// outcomeOf returns what a run's error makes of its transaction's records.
func outcomeOf(t *testing.T, err error) record.Outcome {
	t.Helper()
	if ended, ok := errors.AsType[*produce.TransactionError](err); ok {
		return ended.Outcome
	} else if err != nil {
		t.Fatalf("ended with %v", err)
	}
	return record.Delivered
}

func holdsReaders(r *clienttest.Rig) bool {
	p := r.Fake().PartitionInfo(topic, 0)
	return p.LastStableOffset < p.HighWatermark
}

// An injected refusal leaves the transaction open at the coordinator, so one
// that is closed afterwards has been ended by the producer.
func TestEachEndTxnFault(t *testing.T) {
	t.Parallel()
	const always = -1
	for _, tc := range []struct {
		code         *kerr.Error
		times        int
		want         record.Outcome
		open, warned bool
	}{
		{code: kerr.NotCoordinator, times: 2, want: record.Delivered},
		{code: kerr.CoordinatorNotAvailable, times: 2, want: record.Delivered},
		{code: kerr.CoordinatorLoadInProgress, times: 2, want: record.Delivered},
		{code: kerr.ConcurrentTransactions, times: 2, want: record.Delivered},
		{code: kerr.RequestTimedOut, times: 2, want: record.Delivered},
		{code: kerr.UnknownServerError, times: 2, want: record.Delivered},

		{code: kerr.TransactionAbortable, times: 1, want: record.Failed},
		{code: kerr.TransactionAbortable, times: always, want: record.Failed, open: true, warned: true},
		{code: kerr.TransactionalIDAuthorizationFailed, times: always, want: record.Failed, open: true, warned: true},
		// A real coordinator gives these only where it has no transaction open.
		{code: kerr.ProducerFenced, times: 1, want: record.Failed, open: true},
		{code: kerr.InvalidProducerEpoch, times: 1, want: record.Failed, open: true},
		{code: kerr.InvalidTxnState, times: 1, want: record.Failed, open: true},
		{code: kerr.InvalidProducerIDMapping, times: 1, want: record.Failed, open: true},

		{code: kerr.UnknownServerError, times: always, want: record.Unknown, open: true},
		{code: kerr.UnsupportedVersion, times: 1, want: record.Unknown, open: true},
		// This one is retriable elsewhere, and kgo would answer a retry with success.
		{code: kerr.UnknownMemberID, times: 1, want: record.Unknown, open: true},
	} {
		t.Run(fmt.Sprint(tc.code.Message, " ", tc.times), func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			if tc.times == always {
				r.Config.RetryTimeout = 3 * time.Second
			}
			p := r.Produce(transaction)
			p.Deliver(0)
			r.Refuse(kmsg.EndTxn, tc.code, tc.times)
			p.Stop()
			got := outcomeOf(t, p.Wait())
			if open, warned := holdsReaders(r), len(r.EventsOf(event.Warning)) > 0; got != tc.want || open != tc.open || warned != tc.warned {
				t.Errorf("%s, open %t, warned %t: %v", got, open, warned, p.Err)
			}
		})
	}
}

func TestACommitWhoseAnswerIsLost(t *testing.T) {
	t.Parallel()
	for want, then := range map[record.Outcome]*kerr.Error{record.Delivered: nil, record.Unknown: kerr.ProducerFenced} {
		t.Run(want.String(), func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{Brokers: 1})
			p := r.Produce(transaction)
			p.Deliver(0)
			r.Must(r.DropNextResponse(1, kmsg.EndTxn))
			if commits := r.Count(kmsg.EndTxn, 0); then != nil {
				r.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: then, When: func(kmsg.Request) bool { return commits.Load() > 1 }})
			}
			p.Stop()
			if got := outcomeOf(t, p.Wait()); got != want || holdsReaders(r) {
				t.Errorf("%s, open %t: %v", got, holdsReaders(r), p.Err)
			}
		})
	}
}

// A registry that hangs up gives such a fault.
func TestAFaultThatWrapsEOFIsNotTheEndOfTheInput(t *testing.T) {
	r := clienttest.New(t, sandbox.Options{})
	p := r.Produce(transaction)
	p.Deliver(0)
	p.EndWith(fmt.Errorf("cannot fetch the schema: %w", io.EOF))
	if got := outcomeOf(t, p.Wait()); got != record.Failed || holdsReaders(r) {
		t.Errorf("%s, open %t: %v", got, holdsReaders(r), p.Err)
	}
}
