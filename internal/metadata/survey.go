package metadata

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"slices"
	"time"

	"ksteady/internal/topology"
)

// Survey is what every listed broker said when all were asked together, and
// what a Metadata answer does not tell. Nothing in it changes once published.
type Survey struct {
	// Ended is when the last answer came, or was given up on.
	Ended time.Time
	Took  time.Duration
	// SilentSince has, for each silent broker, when it was asked.
	SilentSince map[int32]time.Time
	// Views has the fingerprint of each broker's answer, and Silent why the
	// others gave none.
	Views  map[int32]Fingerprint
	Silent map[int32]error
	// Behind lists the brokers that have kept to an outdated view.
	Behind []int32

	Quorum        Finding[Quorum]
	Reassignments Finding[map[topology.TopicPartition]*topology.Reassignment]
	// MinISR has, for each topic, the highest min.insync.replicas among the
	// brokers that could lead it.
	MinISR Finding[map[string]int]
	// Uncapped lists the brokers that do not cap a minimum ISR at the replica count, as before Kafka 3.7.
	Uncapped []int32
	// Observers has the topics that place some. It is as old as MinISR.
	Observers map[string]Observers
	Disks     Finding[map[int32]Disk]
	Lock      Finding[RollLock]
}

// RollLock is what a roll's lock says. The zero RollLock is free.
type RollLock struct {
	// Roll is nil unless that roll may stop a node at any moment.
	Roll *topology.Roll
	// Orphaned is true where it has died, and its command is not known to have ended.
	Orphaned bool
	// StopDue is true, with Orphaned, where the command has ended but has yet to take its node down.
	StopDue bool
}

// ErrLockUndecided is of a lock that has not been watched for long enough to tell whether its holder lives.
var ErrLockUndecided = errors.New("its holder may be about to renew it")

// Observers is how many replicas of each partition Confluent Server keeps out of
// the ISR by design, for each rack. The empty rack stands for any.
type Observers map[string]int

// Finding is the last good answer to a question, and when it was given.
type Finding[T any] struct {
	Value T
	At    time.Time
	// Err is why the last attempt failed, in which case Value may be outdated
	// or partial.
	Err error
}

// Unanswerable is an error that waiting will not cure: a missing permission, or
// a broker that is too old. Its text says what is needed.
type Unanswerable string

func (u Unanswerable) Error() string { return string(u) }

// Quorum is the controllers that keep the metadata log.
type Quorum struct {
	Leader int32
	Epoch  int32
	Voters []int32
	// CaughtUp is the voters that are keeping up, the leader included.
	CaughtUp []int32
	// Endpoints has where the voters listen, from Kafka 3.9 on.
	Endpoints []topology.Broker
}

// Disk is what one broker stores.
type Disk struct {
	Bytes int64
	// Volumes has the file system of each log directory.
	Volumes []topology.Volume
	// Moving has the size of each replica that a reassignment concerns.
	Moving map[topology.TopicPartition]int64
	// Unlisted has its topics that the snapshot lacks, other than deleted ones.
	Unlisted []string
	// Denied is true where the user may not describe one of those.
	Denied bool
}

// Fingerprint is equal for two snapshots that place everything alike. It means
// nothing outside the process.
type Fingerprint uint64

var fingerprintSeed = maphash.MakeSeed()

// Fingerprint covers the brokers, and each partition's leader, replicas and ISR.
func (s *Snapshot) Fingerprint() Fingerprint {
	if s.fingerprint != nil {
		return s.fingerprint()
	}
	return s.hash()
}

func (s *Snapshot) hash() Fingerprint {
	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
	var buf []byte
	add := func(numbers ...int32) {
		buf = binary.LittleEndian.AppendUint32(buf, uint32(len(numbers)))
		for _, n := range numbers {
			buf = binary.LittleEndian.AppendUint32(buf, uint32(n))
		}
	}
	for _, b := range s.Brokers {
		add(b.ID)
	}
	for _, t := range s.Topics {
		_, _ = h.Write(buf) // it cannot fail
		buf = append(buf[:0], t.Name...)
		for i := range t.Partitions {
			p := &t.Partitions[i]
			add(p.Leader, p.Epoch)
			add(p.Replicas...)
			add(p.ISR...)
		}
	}
	_, _ = h.Write(buf)
	return Fingerprint(h.Sum64())
}

// Annotate returns a copy of s with the controller, the minimum ISRs and the
// reassignments that the survey found.
func (s *Snapshot) Annotate(survey *Survey) *Snapshot {
	e := s.edit()
	if !survey.Quorum.At.IsZero() {
		e.Controller = survey.Quorum.Value.Leader
	}
	for i, t := range e.Topics {
		annotated := *t
		annotated.MinISR = survey.MinISR.Value[t.Name]
		annotated.Uncapped = len(survey.Uncapped) > 0 && slices.ContainsFunc(t.Partitions, func(p topology.Partition) bool {
			return annotated.MinISR > len(p.Replicas) && len(topology.Without(p.Replicas, survey.Uncapped)) < len(p.Replicas)
		})
		e.Topics[i] = &annotated
	}
	for tp, r := range survey.Reassignments.Value {
		// The two answers are not of the same instant.
		if p := s.Partition(tp); p != nil && len(topology.Without(slices.Concat(r.Adding, r.Removing), p.Replicas)) == 0 {
			e.partition(tp).Reassignment = r
		}
	}
	return e.Snapshot
}
