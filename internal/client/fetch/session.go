package fetch

import (
	"cmp"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/topology"
)

// sessionFrom is how many partitions make a fetch session worth its place in the
// broker's cache. Without one, every request and answer lists them all.
const sessionFrom = 16

// session is what a broker remembers of our fetches (KIP-227).
type session struct {
	id, epoch int32
	known     map[sessionKey]kmsg.FetchRequestTopicPartition
}

type sessionKey struct {
	topology.TopicPartition
	id topology.TopicID
}

// update takes the answer to a request that was built with the session.
func (s *session) update(resp *kmsg.FetchResponse) {
	if resp.ErrorCode != 0 || resp.SessionID == 0 {
		*s = session{}
		return
	}
	s.id, s.epoch = resp.SessionID, s.epoch%math.MaxInt32+1
}

// sessionLost reports whether a broker has only dropped the session, as it may at any time.
func sessionLost(code int16) bool {
	return code == kerr.FetchSessionIDNotFound.Code || code == kerr.InvalidFetchSessionEpoch.Code || code == kerr.FetchSessionTopicIDError.Code
}

// byName is a Fetch request that names its topics, because their IDs are not known.
type byName struct{ *kmsg.FetchRequest }

func (byName) MaxVersion() int16 { return 12 }

// build returns the Fetch request for r. In a session it has only what has changed.
func (f *Fetcher) build(b *broker, ready []*partition, r *request, rack string) kmsg.Request {
	req := newFetch(r.wait)
	req.MaxBytes, req.Rack = int32(r.bytes), rack
	if !f.opts.Uncommitted {
		req.IsolationLevel = 1
	}
	// One partition may fill the answer, so that at most one batch is cut off.
	partitionBytes, before := req.MaxBytes, b.session.known
	if req.SessionEpoch = -1; b.session.id != 0 || len(ready) >= sessionFrom {
		req.SessionID, req.SessionEpoch, partitionBytes = b.session.id, b.session.epoch, maxBudget
		b.session.known = make(map[sessionKey]kmsg.FetchRequestTopicPartition, len(ready))
	}
	if f.opts.ByTime {
		partitionBytes = int32(max(f.share(), b.batchBytes))
	}
	named, retried := false, false
	for _, p := range ready {
		key, asked := sessionKey{p.TopicPartition, p.ID}, kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.CurrentLeaderEpoch = p.Partition, p.From.Offset, p.target.epoch
		retried = retried || p.failures > 0
		asked.PartitionMaxBytes = min(partitionBytes, cmp.Or(f.opts.PartitionBytes, partitionBytes))
		if named = named || p.ID == (topology.TopicID{}); b.session.known != nil {
			b.session.known[key] = asked
		}
		old, known := before[key]
		if delete(before, key); known && p.answered && old.FetchOffset == asked.FetchOffset && old.CurrentLeaderEpoch == asked.CurrentLeaderEpoch {
			continue
		}
		if n := len(req.Topics); n == 0 || req.Topics[n-1].Topic != p.Topic {
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: p.Topic, TopicID: p.ID})
		}
		last := &req.Topics[len(req.Topics)-1]
		last.Partitions = append(last.Partitions, asked)
	}
	for key := range before {
		req.ForgottenTopics = append(req.ForgottenTopics, kmsg.FetchRequestForgottenTopic{Topic: key.Topic, TopicID: key.id, Partitions: []int32{key.Partition}})
	}
	if retried {
		f.cluster.CountRetry()
	}
	if named {
		return byName{req}
	}
	return req
}
