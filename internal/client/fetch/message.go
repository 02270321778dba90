package fetch

import (
	"errors"
	"hash/crc32"
	"slices"
	"time"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/record"
)

// message is a record in a format from before Kafka 0.11, which has magic 0 or 1.
// One with a codec is a wrapper, whose value is a compressed set of others.
type message struct {
	offset            int64
	magic, attributes int8
	timestamp         time.Time // zero with magic 0
	key, value        []byte
}

func (m *message) codec() kgo.CompressionCodecType {
	return kgo.CompressionCodecType(m.attributes & codecBits)
}

var errMessageLength = errors.New("its messages do not match their lengths")

// parseMessage returns the first message of a set, and what follows it.
func parseMessage(set []byte) (m message, rest []byte, err error) {
	if len(set) <= magicAt {
		return m, nil, errMessageLength
	}
	length := int(int32At(set, lengthAt))
	if length <= magicAt-epochAt || length > len(set)-epochAt {
		return m, nil, errMessageLength
	}
	raw, rest := set[:epochAt+length], set[epochAt+length:]
	if crc32.ChecksumIEEE(raw[magicAt:]) != uint32(int32At(raw, messageCRCAt)) {
		return m, nil, errors.New("its checksum is wrong")
	}
	switch raw[magicAt] {
	case 0:
		var v kmsg.MessageV0
		err = v.ReadFrom(raw)
		m = message{v.Offset, v.Magic, v.Attributes, time.UnixMilli(record.NoTimestamp), v.Key, v.Value}
	case 1:
		var v kmsg.MessageV1
		err = v.ReadFrom(raw)
		m = message{v.Offset, v.Magic, v.Attributes, time.UnixMilli(v.Timestamp), v.Key, v.Value}
	default:
		return m, nil, errors.New("it holds a message of a later format")
	}
	if err != nil {
		return m, nil, errMessageLength
	}
	return m, rest, nil
}

// unwrap returns the messages in a wrapper, with the offsets and times that a reader sees.
func (d *decoder) unwrap(wrapper *message) (messages []message, err error) {
	set := wrapper.value
	if wrapper.magic == 0 && wrapper.codec() == kgo.CodecLz4 {
		set = mendLz4Header(set)
	}
	if set, err = d.decompressor.Decompress(set, wrapper.codec()); err != nil {
		return nil, err
	}
	for len(set) > 0 || len(messages) == 0 {
		var m message
		if m, set, err = parseMessage(set); err != nil {
			return nil, err
		}
		if m.codec() != kgo.CodecNone {
			return nil, errors.New("it is compressed twice")
		}
		if wrapper.magic == 1 && wrapper.attributes&logAppendTimeBit != 0 {
			m.timestamp = wrapper.timestamp
		}
		messages = append(messages, m)
	}
	// With magic 1 the offsets are relative, and the wrapper has that of the last.
	if last := messages[len(messages)-1].offset; wrapper.magic == 1 && wrapper.offset > last {
		for i := range messages {
			messages[i].offset += wrapper.offset - last
		}
	}
	return messages, nil
}

// mendLz4Header returns the frame with a checksum that its header agrees with.
// With magic 0 Kafka wrote a wrong one (KIP-57). The message's CRC covers it all.
func mendLz4Header(frame []byte) []byte {
	const checksumAt = 6 // where there is no content size, which Kafka never wrote
	if len(frame) <= checksumAt {
		return frame
	}
	mended := slices.Clone(frame)
	for range 256 {
		if valid, _ := lz4.ValidFrameHeader(mended); valid {
			break
		}
		mended[checksumAt]++
	}
	return mended
}

// old decodes a message, or the set in a wrapper.
func (d *decoder) old(b *batch) error {
	outer, _, err := parseMessage(b.raw)
	messages := []message{outer}
	if err == nil && outer.codec() != kgo.CodecNone {
		d.page.Codec = record.Codec(outer.codec())
		messages, err = d.unwrap(&outer)
	}
	if err != nil {
		return d.decompressor.explain(b.next.Offset-1, err)
	}
	d.page.Stored = record.Stored{Next: b.next.Offset, Records: len(messages), Bytes: len(b.raw)}
	for _, m := range messages {
		if m.offset > outer.offset {
			return corrupt(outer.offset, "it holds a later offset")
		}
		r := d.blank()
		r.Offset, r.Timestamp, r.Key, r.Value, r.Headers = m.offset, m.timestamp, m.key, m.value, r.Headers[:0]
		if d.add(r, r.Size()) && !d.turn() {
			return errStopped
		}
	}
	return nil
}
