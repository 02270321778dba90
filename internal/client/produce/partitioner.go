package produce

import (
	"hash/crc32"
	"hash/fnv"
	"math/rand/v2"

	"ksteady/internal/record"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Partitioner says where a record goes when its partition is not given.
type Partitioner string

// The hashes apply to keys. A record without one goes wherever there is room,
// unless Options.HashNullKeys is set.
const (
	Murmur2    Partitioner = "murmur2" // as Java
	CRC32      Partitioner = "crc32"   // as librdkafka and kcat
	FNV1a      Partitioner = "fnv1a"   // as Sarama
	RoundRobin Partitioner = "round-robin"
)

// stickyBytes is how much keyless data goes to one partition before the next.
const stickyBytes = 64 << 10

// partitioner chooses partitions for one topic.
type partitioner struct {
	kind    Partitioner
	hashAll bool
	current int
	room    int
}

func newPartitioner(o Options) partitioner {
	return partitioner{kind: o.Partitioner, hashAll: o.HashNullKeys, current: rand.N(1 << 20)}
}

var saramaHash = kgo.SaramaCompatHasher(func(key []byte) uint32 {
	h := fnv.New32a()
	h.Write(key)
	return h.Sum32()
})

// javaHash keeps no state for a record that has a key.
var javaHash = kgo.StickyKeyPartitioner(nil).ForTopic("")

// Of returns the partition of a key among so many, or record.AnyPartition where the key does not decide that.
func (kind Partitioner) Of(key []byte, partitions int) int32 {
	return kind.Placer()(key, partitions)
}

// Placer returns Of as a function that allocates nothing, for one goroutine at a time.
func (kind Partitioner) Placer() func(key []byte, partitions int) int32 {
	r := new(kgo.Record)
	return func(key []byte, partitions int) int32 {
		if r.Key = key; kind.ignores(key) {
			return record.AnyPartition
		}
		return int32(kind.hash(r, partitions))
	}
}

func (kind Partitioner) ignores(key []byte) bool {
	return kind == RoundRobin || key == nil || kind == CRC32 && len(key) == 0
}

// emptyKey stands in for a record with a null key, which kgo does not hash.
var emptyKey = &kgo.Record{Key: []byte{}}

func (kind Partitioner) hash(r *kgo.Record, partitions int) int {
	switch {
	case kind == CRC32:
		return int(crc32.ChecksumIEEE(r.Key) % uint32(partitions))
	case kind == FNV1a:
		return saramaHash(r.Key, partitions)
	case r.Key == nil:
		return javaHash.Partition(emptyKey, partitions)
	}
	return javaHash.Partition(r, partitions)
}

func (p *partitioner) place(r *kgo.Record, size int, partitions []*partitionState) *partitionState {
	switch {
	case p.kind == RoundRobin:
		return p.advance(partitions)
	case !p.hashAll && p.kind.ignores(r.Key):
		if p.room -= size + 8; p.room < 0 || partitions[p.current%len(partitions)].avoid {
			p.room = stickyBytes
			return p.advance(partitions)
		}
		return partitions[p.current%len(partitions)]
	}
	return partitions[p.kind.hash(r, len(partitions))]
}

// advance moves to the next partition that is not stuck, if there is one.
func (p *partitioner) advance(partitions []*partitionState) *partitionState {
	for range partitions {
		if p.current++; !partitions[p.current%len(partitions)].avoid {
			break
		}
	}
	return partitions[p.current%len(partitions)]
}
