package health

import (
	"maps"
	"slices"
	"sync"
	"time"

	"ksteady/internal/topology"
)

// View is the cluster at a glance. Nothing in it changes once it is returned.
type View struct {
	Evidence
	// Health is the verdict on the condition "healthy".
	Health Verdict
	// Brokers has every broker that is listed, ever was, or holds a replica.
	Brokers []BrokerStatus // by ID
	// Troubles has each partition that is not sound: worst first, then oldest.
	Troubles []*Trouble

	// byTopic has, for each topic with any trouble, that of each partition or nil.
	byTopic map[string][]*Trouble
}

// TroubleOf returns nil of a partition that is sound.
func (v *View) TroubleOf(tp topology.TopicPartition) *Trouble {
	if troubles := v.byTopic[tp.Topic]; tp.Partition >= 0 && int(tp.Partition) < len(troubles) {
		return troubles[tp.Partition]
	}
	return nil
}

// rank lists the troubles, given how many there are of each severity.
func (v *View) rank(counts [Offline + 1]int) {
	var lists [Offline + 1][]*Trouble
	for severity, n := range counts {
		lists[severity] = make([]*Trouble, 0, n)
	}
	for _, t := range v.Snapshot.Topics {
		for _, trouble := range v.byTopic[t.Name] {
			if trouble != nil {
				lists[trouble.Severity] = append(lists[trouble.Severity], trouble)
			}
		}
	}
	for _, list := range slices.Backward(lists[:]) {
		slices.SortStableFunc(list, func(a, b *Trouble) int { return a.Since.Compare(b.Since) })
		v.Troubles = append(v.Troubles, list...)
	}
}

// BrokerState is how a broker is doing.
type BrokerState string

// The states of a broker.
const (
	Up         BrokerState = "up"
	CatchingUp BrokerState = "catching up"
	// Stopping has handed its partitions over, as a broker does before it shuts down.
	Stopping BrokerState = "stopping"
	// Behind serves old metadata.
	Behind BrokerState = "behind"
	// Silent is listed, but does not answer.
	Silent BrokerState = "silent"
	Down   BrokerState = "down"
)

// BrokerStatus is one broker. Of one that was down before we started, only the
// ID is known.
type BrokerStatus struct {
	topology.Broker
	State BrokerState
	// Since is when the state was first seen.
	Since time.Time
	// Leaders counts the partitions that it leads, and Preferred those that it
	// is meant to.
	Leaders, Preferred int
	InSync, Replicas   int
	// Stop is the verdict on stopping it alone.
	Stop Verdict

	// upAt is when it was last seen up, or zero where it has been away since. led is whether it led a partition then.
	upAt time.Time
	led  bool
}

// Trouble is a partition that is not sound.
type Trouble struct {
	topology.TopicPartition
	Severity Severity
	// Since is when it was first seen not to be sound.
	Since time.Time
	// InSync counts the replicas in the ISR that answer, and Needs is the
	// effective minimum.
	InSync, Needs int
}

// Viewer turns evidence into views, remembering for how long things have been
// as they are. The zero Viewer is ready to use.
type Viewer struct {
	Waived []CheckName

	brokers  map[int32]BrokerStatus
	troubles map[string][]*Trouble
}

type tally struct {
	BrokerStatus
	hazards hazards
	lagging bool
	// serving is true where it leads or keeps up with a partition that has other replicas.
	serving bool
}

// shutdownTime is how long a broker that has left every ISR is taken to be shutting down.
const shutdownTime = 30 * time.Second

// View judges e.
func (v *Viewer) View(e Evidence) *View {
	b, now := newEvaluator(e), e.Snapshot.At
	view := &View{Evidence: e}
	var judging sync.WaitGroup
	defer judging.Wait()
	judging.Go(func() { view.Health = b.verdict(b.healthy(), v.Waived) })
	tallies := make(map[int32]*tally)
	for id := range b.down.all {
		tallies[id] = &tally{BrokerStatus: BrokerStatus{Broker: topology.Broker{ID: id}}}
	}
	for id, known := range v.brokers {
		tallies[id] = &tally{BrokerStatus: BrokerStatus{Broker: known.Broker}}
	}
	for _, broker := range e.Snapshot.Brokers {
		tallies[broker.ID] = &tally{BrokerStatus: BrokerStatus{Broker: broker}}
	}

	var dense [denseIDs]*tally
	for id, t := range tallies {
		if uint32(id) < denseIDs {
			dense[id] = t
		}
	}
	var bySeverity [Offline + 1]int
	view.byTopic = make(map[string][]*Trouble)
	for _, t := range e.Snapshot.Topics {
		var before, troubles []*Trouble
		var room []Trouble
		for i := range t.Partitions {
			tp, p := topology.TopicPartition{Topic: t.Name, Partition: int32(i)}, &t.Partitions[i]
			for i, id := range p.Replicas {
				its := dense[uint32(id)%denseIDs]
				if uint32(id) >= denseIDs {
					its = tallies[id]
				}
				its.count(b, p, i)
				its.hazards.weigh(b, tp, t, p, p.Replicas[i:i+1])
			}
			severity, since := b.severity(t, p), now
			if severity == Fine {
				continue
			}
			if troubles == nil {
				before, troubles, room = v.troubles[t.Name], make([]*Trouble, len(t.Partitions)), make([]Trouble, 0, len(t.Partitions)-i)
				view.byTopic[t.Name] = troubles
			}
			if i < len(before) && before[i] != nil {
				since = before[i].Since
			}
			room = append(room, Trouble{tp, severity, since, b.inSync(p), needs(t, p)})
			troubles[i] = &room[len(room)-1]
			bySeverity[severity]++
		}
	}
	view.rank(bySeverity)

	statuses := make(map[int32]BrokerStatus, len(tallies))
	for _, id := range slices.Sorted(maps.Keys(tallies)) {
		t := tallies[id]
		before := v.brokers[id]
		if t.State, t.Since = t.state(b, before), now; t.State == before.State {
			t.Since = before.Since
		}
		if t.State == Up {
			t.upAt, t.led = now, t.Leaders > 0
		} else if t.State != Down && t.State != Silent {
			t.upAt, t.led = before.upAt, before.led
		}
		t.Stop = b.verdict(b.stopChecks(&t.hazards, outage{nodes: []int32{id}}), v.Waived)
		statuses[id] = t.BrokerStatus
		view.Brokers = append(view.Brokers, t.BrokerStatus)
	}
	v.brokers, v.troubles = statuses, view.byTopic
	return view
}

// count takes a partition of which the broker is replica number i.
func (t *tally) count(b *evaluator, p *topology.Partition, i int) {
	t.Replicas++
	if i == 0 {
		t.Preferred++
	}
	if p.Leader == t.ID {
		t.Leaders++
	}
	if b.answering.has(t.ID) && slices.Contains(p.ISR, t.ID) {
		t.InSync++
		t.serving = t.serving || len(p.Replicas) > 1 && p.Leader != topology.None
	} else if expected(p, t.ID) {
		t.lagging = true
	}
}

func (t *tally) state(b *evaluator, before BrokerStatus) BrokerState {
	switch _, listed := b.Snapshot.Broker(t.ID); {
	case !listed:
		return Down
	case !b.answering.has(t.ID):
		return Silent
	case slices.Contains(b.Survey.Behind, t.ID):
		return Behind
	// Kafka does not tell of a shutdown. A broker that falls behind keeps its leaders, and one that starts has been away.
	case t.lagging && !t.serving && (b.Whole || before.led) && b.Snapshot.At.Sub(before.upAt) < shutdownTime:
		return Stopping
	case t.lagging:
		return CatchingUp
	}
	return Up
}
