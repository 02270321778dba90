package fetch

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"ksteady/internal/client"
	"ksteady/internal/metadata"
	"ksteady/internal/record"
	"ksteady/internal/topology"
	"ksteady/test/proc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const topic = "t"

// rig is a Fetcher on one broker. That is kfake itself, since the sandbox grants
// no fetch sessions.
type rig struct {
	*Fetcher
	t    *testing.T
	fake *kfake.Cluster
	// got is what has been read of each partition.
	got map[int32][]entry

	fetchesMu sync.Mutex
	fetches   []kmsg.FetchRequest
	// faults are those that partitions had as fetches arrived. Only a good answer
	// clears one, so none is missed.
	faults []error
}

// control answers a fetch in the broker's place, or returns nil.
type control func(*kmsg.FetchRequest) *kmsg.FetchResponse

func newRig(t *testing.T, partitions int32, opts Options, answer control) *rig {
	t.Helper()
	r := &rig{t: t, got: make(map[int32][]entry), fake: must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, topic)))}
	t.Cleanup(r.fake.Close)
	cluster, err := client.Connect(t.Context(), client.Config{Seeds: r.fake.ListenAddrs(), ClientID: "test", MaxAge: time.Hour}, metadata.Scope{Topics: []string{topic}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	r.Fetcher = New(cluster, opts)
	t.Cleanup(r.Close)
	r.fake.ControlKey(int16(kmsg.Fetch), func(kreq kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		req := kreq.(*kmsg.FetchRequest)
		// The wait is the broker's, since a Fetcher that knows of one may leave the
		// fetch, and its session, for a new connection.
		req.MaxWaitMillis = 10
		seen := *req
		seen.Topics = slices.Clone(req.Topics) // kfake writes names into them
		r.fetchesMu.Lock()
		r.fetches = append(r.fetches, seen)
		for p := range partitions {
			if err := r.Status(numbered(p)).Err; err != nil {
				r.faults = append(r.faults, err)
			}
		}
		r.fetchesMu.Unlock()
		if answer == nil {
			return nil, nil, false
		}
		resp := answer(req)
		return resp, nil, resp != nil
	})
	return r
}

// serve answers for each partition from its log, and leaves out those that have none.
func serve(logs ...*partitionLog) control {
	return func(req *kmsg.FetchRequest) *kmsg.FetchResponse {
		resp, room := req.ResponseKind().(*kmsg.FetchResponse), req.MaxBytes
		for _, t := range req.Topics {
			rt := kmsg.FetchResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
			for _, p := range t.Partitions {
				if int(p.Partition) < len(logs) {
					rp := logs[p.Partition].answer(p.FetchOffset, int(max(min(room, p.PartitionMaxBytes), 0)), req.IsolationLevel == 0)
					rp.Partition, room = p.Partition, room-int32(len(rp.RecordBatches))
					rt.Partitions = append(rt.Partitions, rp)
				}
			}
			resp.Topics = append(resp.Topics, rt)
		}
		return resp
	}
}

func numbered(partition int32) topology.TopicPartition {
	return topology.TopicPartition{Topic: topic, Partition: partition}
}

func upTo(n int32) (partitions []int32) {
	for p := range n {
		partitions = append(partitions, p)
	}
	return partitions
}

func (r *rig) assign(from int64, partitions ...int32) {
	var assignments []Assignment
	for _, p := range partitions {
		assignments = append(assignments, Assignment{TopicPartition: numbered(p), ID: r.fake.TopicInfo(topic).TopicID, From: kgo.EpochOffset{Epoch: -1, Offset: from}, End: noEnd})
	}
	r.Assign(assignments...)
}

// readUntil reads all that comes until a condition holds.
func (r *rig) readUntil(what string, holds func() bool) {
	r.t.Helper()
	var rec record.Record
	proc.Until(r.t, what, func() bool {
		for it := r.Next(); it != nil; it = r.Next() {
			_, err := readEach(it, &rec, noEnd, func(next kgo.EpochOffset) bool {
				r.got[rec.Partition] = append(r.got[rec.Partition], copyOf(&rec, next.Epoch))
				return true
			})
			if it.Err != nil || err != nil {
				r.t.Fatalf("partition %d: stopped by %v, read with %v", it.Partition, it.Err, err)
			}
		}
		return holds()
	})
}

// catchUp reads until each partition is known to have had nothing more since the call.
func (r *rig) catchUp(partitions ...int32) {
	r.t.Helper()
	began := time.Now()
	r.readUntil("all is read", func() bool {
		return !slices.ContainsFunc(partitions, func(p int32) bool { return !r.Status(numbered(p)).EmptyAt.After(began) })
	})
}

// sent returns the fetches so far.
func (r *rig) sent() []kmsg.FetchRequest {
	r.fetchesMu.Lock()
	defer r.fetchesMu.Unlock()
	return slices.Clone(r.fetches)
}

func (r *rig) expectNoFault() {
	r.t.Helper()
	r.fetchesMu.Lock()
	defer r.fetchesMu.Unlock()
	if len(r.faults) > 0 {
		r.t.Errorf("a partition was held up by: %v", r.faults[0])
	}
}

// readEach gives yield each record of an item in r, with the position after it. It returns
// the position after the last page, unless the read has ended early.
func readEach(it *Item, r *record.Record, end int64, yield func(next kgo.EpochOffset) bool) (reached kgo.EpochOffset, err error) {
	page := new(Page)
	err = it.Read(page, end, func() bool {
		for i := range page.Entries {
			if *r = page.Entries[i].Record; !yield(kgo.EpochOffset{Epoch: page.Next.Epoch, Offset: r.Offset + 1}) {
				reached = kgo.EpochOffset{}
				return false
			}
		}
		reached = page.Next
		return true
	})
	return reached, err
}
