package format

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"ksteady/internal/record"
)

// Each benchmark's operation is one keyed record with a 100-byte value.
var (
	textRecord = benchRecord(strings.Repeat("0123456789", 10))
	jsonRecord = benchRecord(`{"id":1234567,"customer":"c-00042","status":"paid","total":129.95,"currency":"EUR","note":"express"}`)
)

func benchRecord(value string) *record.Record {
	return &record.Record{Topic: "orders", Partition: 3, Offset: 1234567, Timestamp: time.UnixMilli(1766620800000), Key: []byte("key-1234"), Value: []byte(value)}
}

func BenchmarkRead(b *testing.B) {
	key := []byte(":")
	for _, bb := range []struct {
		name string
		one  []byte
		opts ReadOptions
	}{
		{"lines", Plain(key, newline, false)(nil, textRecord), ReadOptions{KeyDelimiter: key}},
		{"prefixed", Prefixed(nil)(nil, textRecord), ReadOptions{Framing: LengthPrefixed}},
		{"envelopes", Envelope(false)(nil, textRecord), envelopes},
		{"envelopes of JSON", Envelope(false)(nil, jsonRecord), envelopes},
	} {
		b.Run(bb.name, func(b *testing.B) {
			b.ReportAllocs()
			data := bytes.Repeat(bb.one, 4096)
			src := bytes.NewReader(data)
			r := NewReader(readFunc(func(p []byte) (int, error) {
				if src.Len() == 0 {
					_, _ = src.Seek(0, io.SeekStart)
				}
				return src.Read(p)
			}), "", bb.opts)
			for n := 0; n < b.N; {
				batch, err := r.Next(record.MaxBatch)
				if err != nil {
					b.Fatal(err)
				}
				n += len(batch.Entries)
			}
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	for _, bb := range []struct {
		name   string
		format Format
		record *record.Record
	}{
		{"plain", Plain(nil, newline, false), textRecord},
		{"template", template(b, `%t %p %o %k %s\n`, false), textRecord},
		{"envelope", Envelope(false), textRecord},
		{"envelope of JSON", Envelope(false), jsonRecord},
	} {
		b.Run(bb.name, func(b *testing.B) {
			b.ReportAllocs()
			var buf []byte
			for b.Loop() {
				buf = bb.format(buf[:0], bb.record)
			}
		})
	}
}
