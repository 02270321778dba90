package rig

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

const minISRConfig = "min.insync.replicas"

// CreateTopic makes a topic with three replicas, of which a write needs two,
// and waits until it is in sync.
func (r *Rig) CreateTopic(ctx context.Context, topic string, partitions int32) (Layout, error) {
	err := Retry(ctx, "create "+topic, func(ctx context.Context) error {
		_, err := r.Admin.CreateTopic(ctx, partitions, 3, map[string]*string{minISRConfig: new("2")}, topic)
		return unless(err, kerr.TopicAlreadyExists)
	})
	if err != nil {
		return nil, err
	}
	return r.AwaitInSync(ctx, topic)
}

// DeleteTopics deletes topics, and does not wait for them to go.
func (r *Rig) DeleteTopics(ctx context.Context, topics ...string) error {
	return Retry(ctx, "delete topics", func(ctx context.Context) error {
		results, err := r.Admin.DeleteTopics(ctx, topics...)
		for _, result := range results {
			err = cmp.Or(err, unless(result.Err, kerr.UnknownTopicOrPartition))
		}
		return err
	})
}

// SetMinISR sets how many replicas a write to the topic needs.
func (r *Rig) SetMinISR(ctx context.Context, topic string, replicas int) error {
	change := []kadm.AlterConfig{{Op: kadm.SetConfig, Name: minISRConfig, Value: new(strconv.Itoa(replicas))}}
	return Retry(ctx, "configure "+topic, func(ctx context.Context) error {
		results, err := r.Admin.AlterTopicConfigs(ctx, change, topic)
		for _, result := range results {
			err = cmp.Or(err, result.Err)
		}
		return err
	})
}

// Grow raises each topic to total partitions.
func (r *Rig) Grow(ctx context.Context, total int, topics ...string) error {
	return Retry(ctx, "add partitions", func(ctx context.Context) error {
		results, err := r.Admin.UpdatePartitions(ctx, total, topics...)
		for _, result := range results {
			err = cmp.Or(err, unless(result.Err, kerr.InvalidPartitions))
		}
		return err
	})
}

// Reassign gives a partition other replicas, and waits until they are in sync.
// Its leader stays, if it is among them.
func (r *Rig) Reassign(ctx context.Context, topic string, partition int32, replicas []int32) error {
	err := Retry(ctx, "reassign "+topic, func(ctx context.Context) error {
		results, err := r.Admin.AlterPartitionAssignments(ctx, kadm.AlterPartitionAssignmentsReq{topic: {partition: replicas}})
		return cmp.Or(err, results.Error())
	})
	if err != nil {
		return err
	}
	_, err = r.Await(ctx, r.IDs(), topic, "reassigned", func(l Layout) bool {
		return l.InSync() && int(partition) < len(l) && slices.Equal(l[partition].Replicas, replicas)
	})
	return err
}

// ElectPreferred asks for every partition to be led by its first replica.
func (r *Rig) ElectPreferred(ctx context.Context) error {
	return Retry(ctx, "elect preferred leaders", func(ctx context.Context) error {
		results, err := r.Admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, nil)
		for _, partitions := range results {
			for _, result := range partitions {
				err = cmp.Or(err, unless(result.Err, kerr.ElectionNotNeeded))
			}
		}
		return err
	})
}

// unless drops the error which says that there was nothing left to do, as after
// an attempt whose answer was lost.
func unless(err, done error) error {
	if errors.Is(err, done) {
		return nil
	}
	return err
}
