package record

import "strconv"

// Envelope returns the format that writes a record as one line of JSON, from
// which the Envelopes framing reads the same record. With terminal, every
// character that a terminal would act on is escaped.
func Envelope(terminal bool) Format {
	return func(dst []byte, r *Record) []byte {
		dst = appendLabel(append(dst, `{"topic":`...), r.Topic, terminal)
		dst = strconv.AppendInt(append(dst, `,"partition":`...), int64(r.Partition), 10)
		dst = strconv.AppendInt(append(dst, `,"offset":`...), r.Offset, 10)
		dst = strconv.AppendInt(append(dst, `,"timestamp":`...), r.millis(), 10)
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

// noTimestamp is Kafka's timestamp for a record that has none.
const noTimestamp = -1

func (r *Record) millis() int64 {
	if r.Timestamp.IsZero() {
		return noTimestamp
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

func appendHeaders(dst []byte, headers []Header, terminal bool) []byte {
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
