package produce

import (
	"cmp"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"

	"ksteady/internal/hint"
	"ksteady/internal/record"
)

const (
	// defaultMaxBytes is Kafka's default max.message.bytes.
	defaultMaxBytes = 1048588
	// ceilingBytes keeps a batch within a broker's default request size.
	ceilingBytes = 96 << 20
	// compressibleBytes bounds the memory spent on finding out whether
	// compression brings a record within the limit.
	compressibleBytes = 64 << 20
	// maxRequestBytes bounds what kgo puts into one request. Its buffer for that grows by copying
	// and is lost at a collection, which on a wide topic would take a third of the time.
	maxRequestBytes = 4 << 20
	// maxSharedBytes leaves such a request room for the longest names.
	maxSharedBytes = maxRequestBytes - 128<<10
	// minBatchBytes is the lowest limit that kgo takes.
	minBatchBytes = 512

	batchHeader = 61
	// lengthPrefix is the most that kgo counts beyond what a broker does.
	lengthPrefix = 4
	// These bound what the protocol adds to a record alone in its batch.
	maxOverhead    = 96
	headerOverhead = 10
)

// sizeLimits says how large a topic's batches may be. A broker checks a batch as
// it arrives, and again after it has compressed it with the topic's own codec.
type sizeLimits struct {
	// maxBytes is the limit on a batch as it is sent.
	maxBytes int
	// advice says where maxBytes comes from, and how to change it.
	advice string
	// sharedBytes is how far kgo may fill a batch, before compression. A record
	// that needs more has a batch of its own.
	sharedBytes int
	// codec compresses such a record. Where it is the topic's, the broker keeps
	// the batch as it is, so its size is known beforehand.
	codec       func() Codec
	topicsCodec bool
}

// newSizeLimits takes the settings of a topic, which are nil where they could
// not be read.
func newSizeLimits(configs topicConfigs, opts *Options) sizeLimits {
	topicBytes := int(min(configs.number("max.message.bytes", defaultMaxBytes), ceilingBytes))
	l := sizeLimits{maxBytes: topicBytes, advice: "the limit is the topic's max.message.bytes", codec: opts.codec}
	if segment := configs.number("segment.bytes", ceilingBytes); segment < int64(topicBytes) {
		topicBytes = int(segment)
		l.maxBytes, l.advice = topicBytes, "the limit is the topic's segment.bytes"
	}
	switch known := configs["max.message.bytes"] != ""; {
	case opts.MaxBytes > 0 && (opts.MaxBytes < topicBytes || !known):
		l.maxBytes, l.advice = min(opts.MaxBytes, ceilingBytes), "the limit is the property max.request.size"
	case !known:
		l.advice = "the topic's limit could not be read, which needs the DESCRIBE_CONFIGS ACL; give it with {property} max.request.size=BYTES"
	}

	// Compression makes random data larger: snappy, the worst, by up to 1 in 65.
	withRoom := topicBytes - topicBytes/32 - 128
	switch stored := Codec(configs["compression.type"]); stored {
	case "producer":
	case "uncompressed":
		l.codec, l.topicsCodec = func() Codec { return NoCodec }, true
	case Gzip, Snappy, LZ4, Zstd:
		l.codec, l.topicsCodec, topicBytes = func() Codec { return stored }, true, withRoom
	default:
		topicBytes = withRoom
	}
	if l.sharedBytes = min(l.maxBytes, topicBytes, maxSharedBytes); l.sharedBytes < minBatchBytes {
		l.sharedBytes = 0
	}
	return l
}

// batchBytes is the limit that kgo is given.
func (l *sizeLimits) batchBytes() int { return cmp.Or(l.sharedBytes, minBatchBytes) }

// recordLimit returns the size past which no record can fit, and how to get
// such a record through.
func (l *sizeLimits) recordLimit() (int, string) {
	_, compresses := codecs[l.codec()]
	switch {
	case compresses && l.maxBytes < compressibleBytes:
		return compressibleBytes, "that is the most that ksteady compresses to fit a topic; check that the input is split as you meant"
	case compresses || l.topicsCodec:
		return l.maxBytes, l.advice
	default:
		return l.maxBytes, l.advice + "; it applies after compression, so {compression} zstd may make the record fit"
	}
}

// fit returns nil for a record that can share a batch, and otherwise the record
// encoded for a batch of its own. Its size is that of sizeOf.
func (l *sizeLimits) fit(r *record.Record, size int) (*largeRecord, error) {
	if size+maxOverhead <= l.sharedBytes {
		return nil, nil
	}
	return l.fitExactly(r)
}

func (l *sizeLimits) fitExactly(r *record.Record) (*largeRecord, error) {
	framed := framedSize(r)
	if framed+lengthPrefix <= l.sharedBytes {
		return nil, nil
	}
	if limit, advice := l.recordLimit(); framed > limit {
		return nil, hint.With(fmt.Errorf("%w: %d bytes with its framing, and the limit is %d", record.ErrTooLarge, framed, limit), "%s", advice)
	}
	large := encodeLarge(r, l.codec(), l.topicsCodec, l.maxBytes)
	if large.batchSize() > l.maxBytes {
		return nil, hint.With(fmt.Errorf("%w: %d bytes after %s, and the limit is %d", record.ErrTooLarge, large.batchSize(), l.codec(), l.maxBytes), "%s", l.advice)
	}
	return large, nil
}

func sizeOf(r *record.Record) int {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value) + headerOverhead
	}
	return size
}

// framedSize is the size of an uncompressed batch that holds only r.
func framedSize(r *record.Record) int { return batchHeader + withLength(recordLength(r)) }

// recordLength is the length field of the first record in a batch.
func recordLength(r *record.Record) int {
	const attributesAndDeltas = 3
	size := attributesAndDeltas + withLength(len(r.Key)) + withLength(len(r.Value)) + kbin.VarintLen(int32(len(r.Headers)))
	for _, h := range r.Headers {
		size += withLength(len(h.Key)) + withLength(len(h.Value))
	}
	return size
}

func withLength(length int) int { return kbin.VarintLen(int32(length)) + length }
