package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// addTransactions finds the producer that holds the readers of each partition back.
func (v *inventory) addTransactions(ctx context.Context, held []topology.TopicPartition) {
	for _, tp := range held {
		v.holdings[tp].Open = &topology.OpenTransaction{Offset: v.holdings[tp].Stable}
	}
	v.eachLeader(held, "the producers of open transactions need the READ ACL on the topic, and Kafka 2.8", func(via kmsg.Requestor, led map[string][]int32) error {
		req := kmsg.NewPtrDescribeProducersRequest()
		for topic, partitions := range led {
			req.Topics = append(req.Topics, kmsg.DescribeProducersRequestTopic{Topic: topic, Partitions: partitions})
		}
		resp, err := req.RequestWith(ctx, via)
		if err != nil {
			return err
		}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				h := v.holdings[topology.TopicPartition{Topic: t.Topic, Partition: p.Partition}]
				if err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode)); h != nil && p.ErrorCode == 0 {
					h.Open = firstOpen(p.ActiveProducers)
				}
			}
		}
		return err
	})
	byProducer := make(map[int64][]*topology.OpenTransaction)
	for _, tp := range held {
		if h := v.holdings[tp]; h.Open == nil { // the gap was only what was written between two questions
			h.Stable = h.End
		} else if id := h.Open.ProducerID; id != nil {
			byProducer[*id] = append(byProducer[*id], h.Open)
		}
	}
	if len(byProducer) > 0 {
		v.nameTransactions(ctx, byProducer)
	}
}

// firstOpen returns the transaction that began first, or nil.
func firstOpen(producers []kmsg.DescribeProducersResponseTopicPartitionActiveProducer) (first *topology.OpenTransaction) {
	for _, p := range producers {
		if p.CurrentTxnStartOffset >= 0 && (first == nil || p.CurrentTxnStartOffset < first.Offset) {
			first = &topology.OpenTransaction{Offset: p.CurrentTxnStartOffset, ProducerID: &p.ProducerID, AgeMillis: ageOf(p.LastTimestamp)}
		}
	}
	return first
}

func ageOf(millis int64) *int64 {
	if millis < 0 {
		return nil
	}
	return new(max(time.Now().UnixMilli()-millis, 0))
}

// nameTransactions adds what the coordinators know. They leave out a transactional ID
// that the user may not describe, and do not know a hanging transaction.
func (v *inventory) nameTransactions(ctx context.Context, byProducer map[int64][]*topology.OpenTransaction) {
	const blank = "transactional IDs need Kafka 3.0"
	if !v.offers(ctx, kmsg.ListTransactions) {
		v.note(kerr.UnsupportedVersion, blank)
		return
	}
	list, describe := kmsg.NewPtrListTransactionsRequest(), kmsg.NewPtrDescribeTransactionsRequest()
	list.ProducerIDFilters = slices.Collect(maps.Keys(byProducer))
	lists, err := sharded[*kmsg.ListTransactionsResponse](ctx, v.Admin, list)
	for _, answer := range lists {
		err = cmp.Or(err, kerr.ErrorForCode(answer.ErrorCode))
		for _, t := range answer.TransactionStates {
			describe.TransactionalIDs = append(describe.TransactionalIDs, t.TransactionalID)
		}
	}
	if v.note(err, blank); len(describe.TransactionalIDs) == 0 {
		return
	}
	answers, err := sharded[*kmsg.DescribeTransactionsResponse](ctx, v.Admin, describe)
	v.note(err, blank)
	for _, answer := range answers {
		for _, t := range answer.TransactionStates {
			// The producer of a hanging transaction may have gone on to another.
			for _, topic := range t.Topics {
				for _, partition := range topic.Partitions {
					h := v.holdings[topology.TopicPartition{Topic: topic.Topic, Partition: partition}]
					if h != nil && slices.Contains(byProducer[t.ProducerID], h.Open) {
						h.Open.TransactionalID, h.Open.TimeoutMillis, h.Open.AgeMillis = t.TransactionalID, t.TimeoutMillis, cmp.Or(ageOf(t.StartTimestamp), h.Open.AgeMillis)
					}
				}
			}
		}
	}
}

// OpenTransactions returns what can be learnt of the transactions that hold the readers of
// some partitions at their stable offsets. It leaves out those that have ended since.
func (a *Admin) OpenTransactions(ctx context.Context, s *metadata.Snapshot, stable Offsets) map[topology.TopicPartition]*topology.OpenTransaction {
	v := a.newInventory(s, nil)
	for tp, offset := range stable {
		v.holdings[tp] = &topology.Holding{Stable: offset}
	}
	v.addTransactions(ctx, slices.Collect(maps.Keys(stable)))
	open := make(map[topology.TopicPartition]*topology.OpenTransaction)
	for tp, h := range v.holdings {
		if h.Open != nil && h.Open.Offset <= stable[tp] {
			open[tp] = h.Open
		}
	}
	return open
}

// OpenTransaction is OpenTransactions for one partition.
func (a *Admin) OpenTransaction(ctx context.Context, tp topology.TopicPartition, stable int64) topology.OpenTransaction {
	return *cmp.Or(a.OpenTransactions(ctx, a.cluster.Snapshot(), Offsets{tp: stable})[tp], &topology.OpenTransaction{Offset: stable})
}
