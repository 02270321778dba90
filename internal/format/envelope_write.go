package format

import (
	"strconv"

	"ksteady/internal/record"
)

// Envelope returns the format that writes a record as one line of JSON, from
// which the Envelopes framing reads the same record. With terminal, every
// character that a terminal would act on is escaped. One goroutine at a time
// may use it.
func Envelope(terminal bool) Format {
	// A record mostly has the partition of the one before, and often its time.
	var last struct {
		topic            string
		partition        int32
		millis           int64
		place, timestamp []byte
	}
	return func(dst []byte, r *record.Record) []byte {
		if last.place == nil || r.Partition != last.partition || r.Topic != last.topic {
			last.topic, last.partition = r.Topic, r.Partition
			last.place = appendLabel(append(last.place[:0], `{"topic":`...), r.Topic, terminal)
			last.place = strconv.AppendInt(append(last.place, `,"partition":`...), int64(r.Partition), 10)
		}
		if millis := millisOf(r); last.timestamp == nil || millis != last.millis {
			last.millis, last.timestamp = millis, strconv.AppendInt(append(last.timestamp[:0], `,"timestamp":`...), millis, 10)
		}
		dst = strconv.AppendInt(append(append(dst, last.place...), `,"offset":`...), r.Offset, 10)
		dst = append(dst, last.timestamp...)
		if docs := r.Documents; docs == nil {
			dst = appendField(dst, `,"key`, r.Key, terminal)
			dst = appendField(dst, `,"value`, r.Value, terminal)
		} else {
			dst = appendPart(append(dst, ','), "key", r.Key, &docs.Key, terminal)
			dst = appendPart(append(dst, ','), "value", r.Value, &docs.Value, terminal)
		}
		dst = appendHeaders(append(dst, `,"headers":`...), r.Headers, terminal)
		return append(dst, "}\n"...)
	}
}

func millisOf(r *record.Record) int64 {
	if r.Timestamp.IsZero() {
		return record.NoTimestamp
	}
	return r.Timestamp.UnixMilli()
}

// appendField appends an object member that holds data. Opening is the member
// up to the end of its name, which gains _base64 where data is not UTF-8.
func appendField(dst []byte, opening string, data []byte, terminal bool) []byte {
	dst = append(dst, opening...)
	out, ok := appendString(append(dst, `":`...), data, terminal)
	if ok {
		return out
	}
	return appendBase64String(append(out[:len(dst)], `_base64":`...), data)
}

func appendHeaders(dst []byte, headers []record.Header, terminal bool) []byte {
	dst = append(dst, '[')
	for i, h := range headers {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendField(dst, `{"key`, bytesOf(h.Key), terminal)
		dst = appendField(dst, `,"value`, h.Value, terminal)
		dst = append(dst, '}')
	}
	return append(dst, ']')
}
