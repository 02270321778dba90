package fetch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// epochCheck asks a new leader where the epochs that we last read from end in
// its log (KIP-320). One that ends before our offset shows a truncation.
type epochCheck map[topology.TopicPartition]epochQuestion

type epochQuestion struct{ leader, read int32 }

type epochAnswers map[topology.TopicPartition]kmsg.OffsetForLeaderEpochResponseTopicPartition

// ask returns neither answers nor an error where the broker cannot tell.
func (c epochCheck) ask(ctx context.Context, cluster *client.Cluster, addr string) (epochAnswers, error) {
	req := kmsg.NewPtrOffsetForLeaderEpochRequest()
	req.ReplicaID = -1
	for topic, numbers := range topology.ByTopic(slices.Collect(maps.Keys(c))) {
		t := kmsg.OffsetForLeaderEpochRequestTopic{Topic: topic}
		for _, number := range numbers {
			q := c[topology.TopicPartition{Topic: topic, Partition: number}]
			t.Partitions = append(t.Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: number, CurrentLeaderEpoch: q.leader, LeaderEpoch: q.read})
		}
		req.Topics = append(req.Topics, t)
	}
	resp, err := req.RequestWith(ctx, cluster.Broker(addr))
	// Before version 3 the request is for brokers, and needs their ACL.
	if errors.Is(err, kerr.UnsupportedVersion) || err == nil && resp.Version < 3 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	answers := make(epochAnswers, len(c))
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			answers[topology.TopicPartition{Topic: t.Topic, Partition: p.Partition}] = p
		}
	}
	return answers, nil
}

// checkEpoch reports whether p may go on from where it is.
func (f *Fetcher) checkEpoch(b *broker, p *partition, a *answer) bool {
	end, told := a.epochs[p.TopicPartition]
	switch {
	case a.epochErr != nil:
		p.fail(f.brokerError(b, a.epochErr))
	case !told && a.epochs != nil:
		f.refused(p, kerr.UnknownTopicOrPartition)
	case end.ErrorCode != 0:
		f.refused(p, kerr.ErrorForCode(end.ErrorCode))
	case told && end.EndOffset >= 0 && end.EndOffset < p.From.Offset:
		f.diverged(p, kgo.EpochOffset{Epoch: end.LeaderEpoch, Offset: end.EndOffset})
	default:
		p.checkedEpoch, p.rewound = p.target.epoch, false
		return true
	}
	return false
}

// diverged stops p. A leader that is older than the position may just not know that it has been
// replaced, so unless the cluster is known to have been restored, it has to keep saying so.
func (f *Fetcher) diverged(p *partition, to kgo.EpochOffset) {
	if p.From.Epoch > p.target.epoch && !p.rewound {
		if p.doubtedAt = cmp.Or(p.doubtedAt, time.Now()); time.Since(p.doubtedAt) < metadata.RestoredAfter {
			p.fail(fault.New(event.LogDiverged, "the leader's epoch is older than that of the last record read"))
			f.cluster.Suspect()
			return
		}
	}
	f.stop(p, DivergedError{From: p.From.Offset, To: to})
}
