package fetch

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/fault"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// shunFor is how long the leader is used after the replica that it named has failed.
const shunFor = 5 * time.Second

// partition is the state of one Assignment. Its From moves on as answers come.
type partition struct {
	Assignment
	// number spreads the partitions over a broker's connections.
	number int
	// turn orders a request. A broker fills an answer from the front, so a
	// partition that has been served goes to the back.
	turn    uint64
	target  target
	request *request // that it is part of
	queued  int      // items
	kept    int      // bytes that a merge has yet to give out
	stopped bool
	// topic is its topic in snapshot, or nil. It saves a search each time that it is routed.
	snapshot *metadata.Snapshot
	topic    *topology.Topic

	// answered is true once a broker has accepted an offset, and visibleEnd is
	// then how far it would let us read.
	answered                  bool
	visibleEnd, highWatermark int64
	emptyAt                   time.Time
	// The offsets before seenEnd are known to have been there at seenAt.
	seenEnd int64
	seenAt  time.Time
	// checkedEpoch is that of the last leader known to have the record before From.
	checkedEpoch int32
	// listedEpoch is the leader epoch in the last snapshot. rewound is true from when that has
	// gone back until the log has been checked.
	listedEpoch int32
	rewound     bool
	// doubtedAt is when a leader with an older epoch than From's was first found to lack records.
	doubtedAt time.Time

	err      error
	failures int
	retryAt  time.Time

	// hint is a leader that a broker has named, which may be ahead of the snapshot.
	hint           kmsg.FetchResponseTopicPartitionCurrentLeader
	preferred      int32
	preferredUntil time.Time
	shunUntil      time.Time
}

// target is where to fetch a partition from.
type target struct {
	broker   topology.Broker
	epoch    int32
	follower bool
}

func (p *partition) caughtUp() bool { return p.answered && p.From.Offset >= p.visibleEnd }

// finished is true only after an answer, since an offset past the end may be out of range.
func (p *partition) finished() bool { return p.stopped || p.answered && p.From.Offset >= p.End }

// mayHaveDiverged reports whether the leader has changed since the last record.
func (p *partition) mayHaveDiverged() bool {
	return p.From.Epoch >= 0 && p.target.epoch > 0 && (p.rewound || p.From.Epoch != p.target.epoch && p.checkedEpoch != p.target.epoch)
}

// release takes the partition out of its request, whose answer then passes it by.
func (p *partition) release() {
	if r := p.request; r != nil {
		if p.request, r.live = nil, r.live-1; r.live == 0 {
			r.cancel()
		}
	}
}

// fail has the partition tried again after a while.
func (p *partition) fail(err error) {
	if p.target.follower {
		p.shunFollower()
	}
	p.err, p.retryAt = err, time.Now().Add(client.Backoff(p.failures))
	p.failures++
}

func (p *partition) shunFollower() {
	p.preferred, p.shunUntil = topology.None, time.Now().Add(shunFor)
}

// route returns where to fetch p from, or why there is nowhere.
func (f *Fetcher) route(s *metadata.Snapshot, p *partition, now time.Time) (target, error) {
	if p.snapshot != s {
		p.snapshot, p.topic = s, s.Topic(p.Topic)
	}
	if p.topic == nil || p.Partition < 0 || int(p.Partition) >= len(p.topic.Partitions) {
		return target{}, f.cluster.PartitionFault(s, p.TopicPartition)
	}
	if p.topic.ID.Replaces(p.ID) {
		return target{}, fault.New(event.NoTopic, "the topic has been created again")
	}
	placed := &p.topic.Partitions[p.Partition]
	id, epoch := placed.Leader, placed.Epoch
	if epoch >= 0 {
		if epoch < p.listedEpoch { // the cluster has been restored
			p.rewound, p.hint = true, kmsg.FetchResponseTopicPartitionCurrentLeader{}
		}
		p.listedEpoch = epoch
	}
	if _, listed := s.Broker(p.hint.LeaderID); listed && p.hint.LeaderEpoch > max(epoch, 0) {
		id, epoch = p.hint.LeaderID, p.hint.LeaderEpoch
	}
	leader, listed := s.Broker(id)
	if !listed {
		return target{}, f.cluster.PartitionFault(s, p.TopicPartition)
	}
	if p.preferred == topology.None {
		return target{broker: leader, epoch: epoch}, nil
	}
	switch follower, listed := s.Broker(p.preferred); {
	case !listed || !slices.Contains(placed.ISR, p.preferred) || p.target.follower && p.err != nil:
		p.shunFollower()
	case epoch != p.target.epoch || now.After(p.preferredUntil) && p.request == nil:
		p.preferred = topology.None
	default:
		return target{broker: follower, epoch: epoch, follower: true}, nil
	}
	return target{broker: leader, epoch: epoch}, nil
}
