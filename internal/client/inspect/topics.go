package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/fault"
	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// Inventory is what some topics hold.
type Inventory struct {
	At     time.Time
	Topics []topology.TopicHolding
	// Blank says, of each thing that an ACL or the service keeps back, what it needs.
	Blank []string
}

// inventory is an Inventory in the making.
type inventory struct {
	Inventory
	*Admin
	snapshot   *metadata.Snapshot
	partitions []topology.TopicPartition
	holdings   map[topology.TopicPartition]*topology.Holding

	mu      sync.Mutex
	trouble error
}

// newInventory returns one of some topics, in which nothing is known yet.
func (a *Admin) newInventory(s *metadata.Snapshot, topics []*topology.Topic) *inventory {
	v := &inventory{Admin: a, snapshot: s, holdings: make(map[topology.TopicPartition]*topology.Holding)}
	for _, t := range topics {
		held := topology.TopicHolding{Name: t.Name, Partitions: make([]topology.Holding, len(t.Partitions))}
		for i, p := range t.Partitions {
			tp := topology.TopicPartition{Topic: t.Name, Partition: p.ID}
			held.Partitions[i] = topology.Holding{TopicPartition: tp, Leader: p.Leader, Start: -1, Stable: -1, End: -1, Bytes: -1, Oldest: -1, Newest: -1, OffsetAt: -1}
			v.holdings[tp], v.partitions, held.Replicas = &held.Partitions[i], append(v.partitions, tp), max(held.Replicas, len(p.Replicas))
		}
		v.Topics = append(v.Topics, held)
	}
	return v
}

// Inventory asks once what the topics of the snapshot hold, and with at for each
// partition's offset at that time. The error says why some of it is missing for now.
func (a *Admin) Inventory(ctx context.Context, at *time.Time) (Inventory, error) {
	s := a.cluster.Snapshot()
	v := a.newInventory(s, s.Topics)
	var asking sync.WaitGroup // each sets its own fields
	asking.Go(func() { v.addOffsets(ctx, at) })
	asking.Go(func() { v.addSizes(ctx, v.partitions) })
	asking.Go(func() { v.addSettings(ctx) })
	asking.Wait()
	return v.done()
}

// Retention is Inventory for no more than the settings of some topics, and the sizes of
// those whose retention goes by size.
func (a *Admin) Retention(ctx context.Context, s *metadata.Snapshot, topics []*topology.Topic) (Inventory, error) {
	v := a.newInventory(s, topics)
	v.addSettings(ctx)
	var limited []string
	for _, t := range v.Topics {
		if t.Deletes() && t.RetentionBytes >= 0 {
			limited = append(limited, t.Name)
		}
	}
	v.addSizes(ctx, s.PartitionsOf(limited))
	return v.done()
}

func (v *inventory) done() (Inventory, error) {
	v.At = time.Now()
	slices.Sort(v.Blank)
	return v.Inventory, v.trouble
}

// note takes the error of a question. One that will not pass leaves its answer blank.
func (v *inventory) note(err error, blank string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case err == nil:
	case blank == "" || !fault.Permanent(err):
		v.trouble = cmp.Or(v.trouble, err)
	case !slices.Contains(v.Blank, blank):
		v.Blank = append(v.Blank, blank)
	}
}

func (v *inventory) addOffsets(ctx context.Context, at *time.Time) {
	const noTimes = "the newest times need Kafka 3.0"
	questions := []Question{{At: Earliest}, {At: Latest, Committed: true}, {At: Latest}, {At: 0}}
	if at != nil {
		questions = append(questions, Question{At: max(at.UnixMilli(), 0)})
	}
	// An older broker would take the question for a time.
	hasNewest, err := v.cluster.Offers(ctx, v.snapshot.Source, kmsg.ListOffsets, 7)
	if hasNewest {
		questions = append(questions, Question{At: newest})
	} else {
		v.note(cmp.Or[error](err, kerr.UnsupportedVersion), noTimes)
	}
	answers, _ := AskLeaders(ctx, v.cluster, v.snapshot, v.partitions, questions...) // each has its error
	var held []topology.TopicPartition
	for i, q := range questions {
		if v.note(answers[i].Err, map[int64]string{0: "the service does not tell the oldest times", newest: noTimes}[q.At]); q.At == newest {
			v.addNewest(ctx, answers[i], answers[0].Offsets, answers[2].Offsets)
		}
	}
	for tp, end := range answers[2].Offsets {
		h := v.holdings[tp]
		start, hasStart := answers[0].Offsets[tp]
		stable, hasStable := answers[1].Offsets[tp]
		if !hasStart || !hasStable {
			continue
		}
		if h.Start, h.Stable, h.End = start, min(stable, end), max(end, start); stable < end {
			held = append(held, tp)
		}
		if millis, listed := answers[3].Timestamps[tp]; listed {
			h.Oldest = millis
		}
		if h.Start == h.End { // a segment's time can outlast its records
			h.Newest = -1
		}
		if at == nil {
			continue
		}
		if offset, listed := answers[4].Offsets[tp]; listed {
			if h.OffsetAt = offset; offset < 0 {
				h.OffsetAt = h.End
			}
		}
	}
	if len(held) > 0 {
		v.addTransactions(ctx, held)
	}
}

// addNewest takes the highest timestamps. A leader gives none where that record has yet to be
// replicated, as it often has in a busy partition, and is then asked about its whole log. That
// can fail as well, where a record comes while it looks.
func (v *inventory) addNewest(ctx context.Context, answer Answer, starts, ends Offsets) {
	const tries = 5
	for try := 0; ; try++ {
		var busy []topology.TopicPartition
		for tp, millis := range answer.Timestamps {
			if v.holdings[tp].Newest = millis; answer.Offsets[tp] < 0 && starts[tp] < ends[tp] {
				busy = append(busy, tp)
			}
		}
		if len(busy) == 0 || try == tries {
			return
		}
		again, _ := AskLeaders(ctx, v.cluster, v.snapshot, busy, Question{At: newest, unreplicated: true}) // the time is then left blank
		answer = again[0]
	}
}

// eachLeader asks the leaders of some partitions side by side.
func (v *inventory) eachLeader(partitions []topology.TopicPartition, blank string, ask func(via kmsg.Requestor, led map[string][]int32) error) {
	led, _ := ByLeader(v.cluster, v.snapshot, partitions) // their offsets tell of the rest
	var asking sync.WaitGroup
	for addr, partitions := range led {
		asking.Go(func() { v.note(ask(v.cluster.SlowBroker(addr), topology.ByTopic(partitions)), blank) })
	}
	asking.Wait()
}

func (v *inventory) addSizes(ctx context.Context, partitions []topology.TopicPartition) {
	v.eachLeader(partitions, "sizes need "+logDirsNeed, func(via kmsg.Requestor, led map[string][]int32) error {
		req, ours := kmsg.NewPtrDescribeLogDirsRequest(), make(map[topology.TopicPartition]bool)
		for topic, partitions := range led {
			req.Topics = append(req.Topics, kmsg.DescribeLogDirsRequestTopic{Topic: topic, Partitions: partitions})
		}
		for _, tp := range topology.Flatten(led) {
			ours[tp] = true
		}
		dirs, err := describeLogDirs(ctx, via, req)
		for _, dir := range dirs {
			for _, t := range dir.Topics {
				for _, p := range t.Partitions {
					if tp := (topology.TopicPartition{Topic: t.Topic, Partition: p.Partition}); ours[tp] && !p.IsFuture {
						v.holdings[tp].Bytes = p.Size
					}
				}
			}
		}
		return err
	})
}

func (v *inventory) addSettings(ctx context.Context) {
	var names []string
	for _, t := range v.Topics {
		names = append(names, t.Name)
	}
	if len(names) == 0 {
		return
	}
	all, err := DescribeConfigs(ctx, v.cluster.Broker(v.snapshot.Source), kmsg.ConfigResourceTypeTopic, names, "cleanup.policy", "retention.ms", "retention.bytes", "remote.storage.enable")
	if !errors.Is(err, kerr.UnknownTopicOrPartition) {
		v.note(err, "cleanup and retention need the DESCRIBE_CONFIGS ACL on the topic, and a service that offers DescribeConfigs")
	}
	for i := range v.Topics {
		t := &v.Topics[i]
		number := func(name string) int64 {
			if n, err := strconv.ParseInt(all[t.Name][name], 10, 64); err == nil {
				return n
			}
			return -1
		}
		t.Cleanup, t.RetentionMillis, t.RetentionBytes = all[t.Name]["cleanup.policy"], number("retention.ms"), number("retention.bytes")
		t.Tiered = all[t.Name]["remote.storage.enable"] == "true"
	}
}
