package client

import (
	"hash/crc32"
	"hash/fnv"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Partitioner says where a record goes when its partition is not given.
type Partitioner string

// The hashes apply to keys. A record without one goes wherever there is room.
const (
	Murmur2    Partitioner = "murmur2" // as Java
	CRC32      Partitioner = "crc32"   // as librdkafka and kcat
	FNV1a      Partitioner = "fnv1a"   // as Sarama
	RoundRobin Partitioner = "round-robin"
)

// stickyBytes is how much keyless data goes to one partition before the next.
const stickyBytes = 64 << 10

// placer chooses partitions for one topic.
type placer struct {
	kind    Partitioner
	java    kgo.TopicPartitioner
	current int
	room    int
}

func newPlacer(kind Partitioner) placer {
	return placer{kind: kind, java: kgo.StickyKeyPartitioner(nil).ForTopic(""), current: rand.N(1 << 20)}
}

var saramaHash = kgo.SaramaCompatHasher(func(key []byte) uint32 {
	h := fnv.New32a()
	h.Write(key)
	return h.Sum32()
})

func (p *placer) place(r *kgo.Record, size int, lanes []*lane) *lane {
	switch {
	case p.kind == RoundRobin:
		return p.advance(lanes)
	case r.Key == nil, p.kind == CRC32 && len(r.Key) == 0:
		if p.room -= size + 8; p.room < 0 || lanes[p.current%len(lanes)].avoid {
			p.room = stickyBytes
			return p.advance(lanes)
		}
		return lanes[p.current%len(lanes)]
	case p.kind == CRC32:
		return lanes[crc32.ChecksumIEEE(r.Key)%uint32(len(lanes))]
	case p.kind == FNV1a:
		return lanes[saramaHash(r.Key, len(lanes))]
	default:
		return lanes[p.java.Partition(r, len(lanes))]
	}
}

// advance moves to the next partition that is not stuck, if there is one.
func (p *placer) advance(lanes []*lane) *lane {
	for range lanes {
		if p.current++; !lanes[p.current%len(lanes)].avoid {
			break
		}
	}
	return lanes[p.current%len(lanes)]
}
