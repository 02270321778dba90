package produce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/record"
)

const (
	abortTimeout = 5 * time.Second
	// producerIDTimeout is how long kgo retries in silence before we ask why.
	producerIDTimeout = 3 * time.Second
)

func (p *Producer) begin(ctx context.Context) error {
	err := p.cluster.Retry(ctx, "begin a transaction", func(ctx context.Context) error {
		attempt, cancel := p.cluster.WithTimeout(ctx, producerIDTimeout)
		defer cancel()
		_, epoch, err := p.kafka.ProducerID(attempt)
		switch {
		case attempt.Err() != nil:
			return p.coordinatorFault(ctx)
		case errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
			return fault.Misconfigured(err, "not authorized for the transactional ID "+p.opts.TransactionID+" (TRANSACTIONAL_ID_AUTHORIZATION_FAILED)", fault.Hint(kerr.TransactionalIDAuthorizationFailed))
		case err != nil:
			return err
		}
		p.epoch.Store(int32(epoch))
		return p.kafka.BeginTransaction()
	})
	p.inTransaction = err == nil
	return err
}

// Epoch returns that of the last transaction begun. It is 0 where the coordinator had not met the transactional ID.
func (p *Producer) Epoch() int32 { return p.epoch.Load() }

// coordinatorFault returns why the transaction coordinator gives no producer ID.
func (p *Producer) coordinatorFault(ctx context.Context) error {
	id := p.opts.TransactionID
	req := &kmsg.FindCoordinatorRequest{CoordinatorType: 1, CoordinatorKey: id, CoordinatorKeys: []string{id}}
	resp, err := req.RequestWith(ctx, p.cluster.Broker(p.cluster.Snapshot().Source))
	if err != nil {
		return err
	}
	code := resp.ErrorCode
	if len(resp.Coordinators) > 0 {
		code = resp.Coordinators[0].ErrorCode
	}
	if code == kerr.CoordinatorNotAvailable.Code {
		return hint.With(fault.New(event.NoCoordinator, "the cluster has no transaction coordinator"),
			"with fewer than three brokers, transactions need transaction.state.log.replication.factor and transaction.state.log.min.isr lowered on them")
	}
	return cmp.Or(kerr.ErrorForCode(code), fault.New(event.NoAnswer, "no answer from the transaction coordinator"))
}

// TransactionLost reports whether err is of a transaction that has timed out, been
// fenced or must be aborted, so that a new producer could go on.
func TransactionLost(err error) bool {
	switch code, _ := errors.AsType[*kerr.Error](err); code {
	case kerr.OperationNotAttempted, kerr.TransactionAbortable, kerr.UnknownProducerID, kerr.OutOfOrderSequenceNumber, kerr.UnknownServerError:
		return true
	default:
		return alreadyAborted(err)
	}
}

// TransactionError says that a transaction was not committed, or may not have
// been. Outcome replaces that of every record that was settled as delivered.
type TransactionError struct {
	Outcome record.Outcome
	Cause   error
}

func (e *TransactionError) Error() string {
	if e.Outcome == record.Unknown {
		return fmt.Sprintf("the transaction may or may not have been committed: %v", e.Cause)
	}
	return fmt.Sprintf("the transaction was aborted: %v", e.Cause)
}

func (e *TransactionError) Unwrap() error { return e.Cause }

// end commits the transaction, or aborts it where there is a reason to.
func (p *Producer) end(ctx context.Context, reason error) error {
	p.inTransaction = false
	if reason == nil {
		p.endTxns.Store(0)
		if reason = p.endTxn(ctx, "commit", kgo.TryCommit); reason == nil {
			return nil
		}
		if !p.notCommitted(reason) {
			reason = hint.With(reason, "it is one or the other for all of the records, so look for one in the topic before you send them again")
			return &TransactionError{Outcome: record.Unknown, Cause: reason}
		}
	}
	// An abort that does not arrive comes about by the transaction timeout.
	// It only holds up readers for longer.
	ctx, cancel := p.cluster.WithTimeout(ctx, abortTimeout)
	defer cancel()
	if err := p.endTxn(ctx, "abort", kgo.TryAbort); err != nil && !alreadyAborted(err) {
		p.cluster.Publish(event.Event{Kind: event.Warning, Cause: event.TransactionOpen})
	}
	return &TransactionError{Outcome: record.Failed, Cause: reason}
}

// AwaitMarkers waits a moment for the last commit to show in its partitions. The
// coordinator answers before it has written the markers, so a reader that started
// at once could find the transaction open. Before Kafka 3.0 there is no way to ask.
func (p *Producer) AwaitMarkers(ctx context.Context) {
	ctx, cancel := p.cluster.WithTimeout(ctx, abortTimeout)
	defer cancel()
	req := &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{p.opts.TransactionID}}
	for tries := 0; ctx.Err() == nil; tries++ {
		resp, err := req.RequestWith(ctx, p.kafka)
		if err != nil || len(resp.TransactionStates) == 0 || resp.TransactionStates[0].State != "PrepareCommit" {
			return
		}
		time.Sleep(client.Backoff(tries))
	}
}

// endTxn retries exactly where kgo keeps the transaction for that. After any
// other refusal kgo has dropped it, and would report a second try as a success.
func (p *Producer) endTxn(ctx context.Context, what string, how kgo.TransactionEndTry) error {
	kafka := p.kafka // a try can outlive this call, and the client be replaced
	var refusal error
	err := p.cluster.Retry(ctx, what, func(ctx context.Context) error {
		err := kafka.EndTransaction(ctx, how)
		switch code, coded := errors.AsType[*kerr.Error](err); {
		case code == kerr.UnknownServerError, code == kerr.ConcurrentTransactions:
			return fault.New(event.Refused, "%v", fault.Explain(err))
		case coded && !code.Retriable, errors.Is(err, kgo.ErrClientClosed):
			refusal = fmt.Errorf("cannot %s: %w", what, fault.Explain(err))
			return nil
		default:
			return err
		}
	})
	if err != nil {
		return err
	}
	return refusal
}

// notCommitted reports whether the error of a commit proves that it did not happen.
func (p *Producer) notCommitted(err error) bool {
	switch code, _ := errors.AsType[*kerr.Error](err); code {
	case kerr.OperationNotAttempted, kerr.TransactionAbortable, kerr.InvalidTxnState:
		return true
	case kerr.ProducerFenced, kerr.InvalidProducerIDMapping, kerr.TransactionalIDAuthorizationFailed:
		// These say nothing of an earlier request whose answer was lost.
		return p.endTxns.Load() == 1
	default:
		return false
	}
}

// alreadyAborted reports whether the error of an abort says that the coordinator
// has no transaction open for this producer.
func alreadyAborted(err error) bool {
	code, _ := errors.AsType[*kerr.Error](err)
	return code == kerr.ProducerFenced || code == kerr.InvalidProducerEpoch || code == kerr.InvalidTxnState || code == kerr.InvalidProducerIDMapping
}

// endTxnCounter counts EndTxn requests, which kgo resends without telling.
type endTxnCounter struct{ atomic.Int32 }

func (c *endTxnCounter) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == int16(kmsg.EndTxn) {
		c.Add(1)
	}
}
