package fetch

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/metadata"
	"ksteady/internal/record"
)

// ReadSpan gives visit each record of a short span, committed or not. It asks one
// broker, and does not retry. The record is valid only during the call.
func ReadSpan(ctx context.Context, leader kmsg.Requestor, span Span, visit func(*record.Record)) error {
	d := &decompressor{limit: DefaultMaxBatch}
	for span.Start < span.End {
		part, req := kmsg.NewFetchRequestTopicPartition(), newFetch(0)
		part.Partition, part.FetchOffset, part.PartitionMaxBytes = span.Partition, span.Start, peekAnswerBytes
		req.MaxBytes, req.SessionEpoch = peekAnswerBytes, -1
		req.Topics = []kmsg.FetchRequestTopic{{Topic: span.Topic, Partitions: []kmsg.FetchRequestTopicPartition{part}}}
		resp, err := leader.Request(ctx, byName{req})
		if err != nil {
			return err
		}
		topics := resp.(*kmsg.FetchResponse).Topics
		if len(topics) == 0 || len(topics[0].Partitions) == 0 {
			return errThrottled
		}
		answer := topics[0].Partitions[0]
		if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
			return fault.Read.OnTopic(span.Topic).Explain(fault.OfRead(err))
		}
		batches, err := split(answer.RecordBatches, span.Start, nil)
		if err != nil {
			return err
		}
		var page Page
		item := Item{TopicPartition: span.TopicPartition, from: span.Start, batches: batches, decompressor: d}
		err = item.Read(&page, span.End, func() bool {
			for i := range page.Entries {
				visit(&page.Entries[i].Record)
			}
			return true
		})
		if err != nil {
			return err
		}
		if page.Next.Offset <= span.Start {
			return metadata.ErrBehind
		}
		span.Start = page.Next.Offset
	}
	return nil
}
