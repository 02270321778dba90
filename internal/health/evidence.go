package health

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ksteady/internal/metadata"
	"ksteady/internal/topology"
)

// Evidence is all that a verdict rests on.
type Evidence struct {
	// Snapshot has been annotated with Survey.
	Snapshot *metadata.Snapshot
	// Stale is why the last refresh failed, or nil.
	Stale  error
	Survey *metadata.Survey
	// Whole is true where the snapshot is meant to hold every topic.
	Whole bool
	// Thorough is true where the survey has just ended, and reused nothing.
	Thorough bool
}

var (
	errInFlux = errors.New("the brokers do not agree yet")
	errDenied = errors.New("needs the DESCRIBE ACL on all topics")
)

// evaluator is evidence made ready for judging.
type evaluator struct {
	Evidence
	// answering has the brokers that are listed and have not been silent.
	answering idSet
	// down has those that hold replicas and are not listed.
	down idSet
	// caveats are the reasons to distrust any yes.
	caveats checks
}

func newEvaluator(e Evidence) *evaluator {
	b := &evaluator{Evidence: e}
	var differing []int32
	fingerprint := e.Snapshot.Fingerprint()
	for _, broker := range e.Snapshot.Brokers {
		if e.Survey.Silent[broker.ID] != nil {
			continue
		}
		b.answering.add(broker.ID)
		if view, asked := e.Survey.Views[broker.ID]; !asked || view != fingerprint {
			differing = append(differing, broker.ID)
		}
	}
	for _, p := range e.Snapshot.Partitions() {
		for _, id := range p.Replicas {
			if !b.answering.has(id) && !b.down.has(id) {
				if _, listed := e.Snapshot.Broker(id); !listed {
					b.down.add(id)
				}
			}
		}
	}
	switch {
	case len(b.answering.all) == 0:
		b.caveats.unchecked(CheckAgreement, "the cluster", errors.New("no broker answers at the address that it advertises"))
	case len(e.Survey.Behind) > 0:
		b.caveats.unchecked(CheckAgreement, "the cluster", fmt.Errorf("old metadata comes from %s", topology.NameBrokers(e.Survey.Behind)))
	case len(differing) > 0:
		b.caveats.unchecked(CheckAgreement, "the cluster", errInFlux)
	}
	b.caveats.unchecked(CheckService, "replicas and leaders", unreported(e.Snapshot))
	if e.Whole {
		b.caveats.unchecked(CheckVisibility, "for hidden topics", b.hidden())
	} else if len(e.Snapshot.Topics)+len(e.Snapshot.Absent) == 0 {
		b.caveats.unchecked(CheckFresh, "the topics", errors.New("none matches, or none may be described"))
	}
	for _, name := range slices.Sorted(maps.Keys(e.Snapshot.Absent)) {
		b.caveats.unchecked(CheckFresh, "topic "+name, errors.New("it does not exist, or may not be described"))
	}
	return b
}

// verdict adds the caveats to what was found. From a stale snapshot not even a
// no can be told.
func (b *evaluator) verdict(found checks, waived []CheckName) Verdict {
	if b.Stale != nil {
		var stale checks
		stale.unchecked(CheckFresh, "the cluster", b.Stale)
		return stale.verdict(nil)
	}
	return slices.Concat(found, b.caveats).verdict(waived)
}

// unreported returns why the snapshot says nothing of the state of the replicas,
// as with some Kafka-compatible services.
func unreported(s *metadata.Snapshot) error {
	// Redpanda starts its cluster ID so in order that clients can tell.
	if strings.HasPrefix(s.ClusterID, "redpanda.") {
		return metadata.Unanswerable("Redpanda reports every replica as in sync, and guesses a leader where it knows none")
	}
	for tp, p := range s.Partitions() {
		if len(p.Replicas) == 0 && p.Leader != topology.None {
			return metadata.Unanswerable(fmt.Sprintf("the service lists no replicas of %s", tp))
		}
	}
	return nil
}

// hidden returns why the snapshot may lack topics. A listing leaves out, with
// no sign, what the user may not describe, but the brokers' disks do not.
func (b *evaluator) hidden() error {
	disks := b.Survey.Disks
	if disks.Err != nil {
		return disks.Err
	}
	var unsettled error
	for _, broker := range b.Snapshot.Brokers {
		disk, known := disks.Value[broker.ID]
		if _, heard := b.Survey.Views[broker.ID]; heard && !known {
			return fmt.Errorf("broker %d has not told what it stores", broker.ID)
		}
		if !slices.ContainsFunc(disk.Unlisted, func(topic string) bool { return b.Snapshot.Topic(topic) == nil }) {
			continue
		}
		if disk.Denied {
			return fmt.Errorf("broker %d stores topics that are not listed, which %w", broker.ID, errDenied)
		}
		unsettled = errInFlux // a topic is newer than the snapshot
	}
	return unsettled
}

// inSync counts the replicas that are in the ISR and answer, but for some.
func (b *evaluator) inSync(p *topology.Partition, except ...int32) (n int) {
	for _, id := range p.ISR {
		if b.answering.has(id) && !slices.Contains(except, id) {
			n++
		}
	}
	return n
}

// expected reports whether a replica ought to be in sync: one that is being
// added by a reassignment need not be yet.
func expected(p *topology.Partition, id int32) bool {
	return p.Reassignment == nil || !slices.Contains(p.Reassignment.Adding, id)
}

// onlyObservers reports whether each of some replicas is an observer that answers.
// Metadata does not mark observers: they are the last replicas, as many as the
// topic's placement names, in the racks that it names.
func (b *evaluator) onlyObservers(topic string, p *topology.Partition, replicas []int32) bool {
	placement, count := b.Survey.Observers[topic], 0
	if p.Reassignment != nil { // it has the replicas in another order
		return false
	}
	for _, n := range placement {
		count += n
	}
	last := p.Replicas[max(len(p.Replicas)-count, min(1, len(p.Replicas))):]
	return !slices.ContainsFunc(replicas, func(id int32) bool {
		broker, _ := b.Snapshot.Broker(id)
		return !b.answering.has(id) || !slices.Contains(last, id) || placement[broker.Rack]+placement[""] == 0
	})
}

// lagging returns the replicas that ought to be in sync, and are not or do not answer.
func (b *evaluator) lagging(p *topology.Partition) []int32 {
	return slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool {
		return !expected(p, id) || b.answering.has(id) && slices.Contains(p.ISR, id)
	})
}

// needs is the effective minimum ISR: 1 where the topic's is not known.
func needs(t *topology.Topic, p *topology.Partition) int {
	if t.Uncapped {
		return t.MinISR
	}
	return min(max(1, t.MinISR), len(p.Replicas))
}

// Severity ranks what can be wrong with a partition.
type Severity uint8

// In rising order.
const (
	Fine Severity = iota
	Reassigning
	UnderReplicated
	// AtMinimum is under-replicated, with no replica to spare.
	AtMinimum
	UnderMinimum
	// Offline has no leader, or one that does not answer.
	Offline
)

func (s Severity) String() string {
	return [...]string{"sound", "reassigning", "under-replicated", "at min ISR", "under min ISR", "offline"}[s]
}

// Listed is the severity that metadata alone shows, as if every broker answered.
func Listed(t *topology.Topic, p *topology.Partition) Severity {
	return severity(t, p, func(id int32) bool { return id != topology.None })
}

func (b *evaluator) severity(t *topology.Topic, p *topology.Partition) Severity {
	return severity(t, p, func(id int32) bool { return b.answering.has(id) })
}

func severity(t *topology.Topic, p *topology.Partition, answers func(int32) bool) Severity {
	inSync, lacking := 0, false
	for _, id := range p.Replicas {
		if answers(id) && slices.Contains(p.ISR, id) {
			inSync++
		} else if expected(p, id) {
			lacking = true
		}
	}
	switch {
	case !answers(p.Leader):
		return Offline
	case inSync < needs(t, p): // replicas that are being added raise the minimum too
		return UnderMinimum
	case lacking && inSync == needs(t, p):
		return AtMinimum
	case lacking:
		return UnderReplicated
	case p.Reassignment != nil:
		return Reassigning
	}
	return Fine
}

// each visits every partition.
func each(s *metadata.Snapshot, visit func(topology.TopicPartition, *topology.Topic, *topology.Partition)) {
	for _, t := range s.Topics {
		for i := range t.Partitions {
			visit(topology.TopicPartition{Topic: t.Name, Partition: int32(i)}, t, &t.Partitions[i])
		}
	}
}
