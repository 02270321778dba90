package format

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"ksteady/internal/record"

	"pgregory.net/rapid"
)

var (
	anyBytes = rapid.OneOf(
		rapid.SampledFrom([][]byte{nil, {}, []byte("null"), []byte(`{"value":"\"}` + "\r\n")}),
		rapid.SliceOf(rapid.Byte()),
		rapid.Map(rapid.String(), func(s string) []byte { return []byte(s) }),
	)
	anyHeader = rapid.Custom(func(t *rapid.T) record.Header {
		return record.Header{Key: string(anyBytes.Draw(t, "name")), Value: anyBytes.Draw(t, "value")}
	})
	anyRecords = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) record.Record {
		r := record.Record{
			Topic:     rapid.SampledFrom([]string{"", "orders", "a.b-c"}).Draw(t, "topic"),
			Partition: rapid.Int32Min(record.AnyPartition).Draw(t, "partition"),
			Key:       anyBytes.Draw(t, "key"),
			Value:     anyBytes.Draw(t, "value"),
			Headers:   rapid.SliceOfN(anyHeader, 0, 3).Draw(t, "headers"),
		}
		r.Timestamp = time.UnixMilli(rapid.Int64Range(record.NoTimestamp, math.MaxInt64).Draw(t, "timestamp"))
		return r
	}), 0, 8)
)

// wantBack reads data in pieces of any size, and again by way of a failed file.
func wantBack(t *rapid.T, data []byte, opts ReadOptions, records []record.Record) {
	var want []string
	for _, r := range records {
		want = append(want, show(&r))
	}
	check := func(entries []record.Entry) {
		var got []string
		for _, e := range entries {
			if e.Err != nil {
				t.Fatalf("line %d: %v", e.Line, e.Err)
			}
			got = append(got, show(&e.Record))
		}
		sameLines(t, got, want)
	}
	sizes := rapid.SliceOfN(rapid.IntRange(1, 500), 1, 5).Draw(t, "reads")
	check(mustRead(t, inPieces(data, sizes...), opts))

	opts.MaxSize = rapid.IntRange(1, 20).Draw(t, "limit")
	check(mustRead(t, saveAll(t, mustRead(t, inPieces(data, sizes...), opts)), envelopes))
}

func formatAll(format Format, records []record.Record) (out []byte) {
	for _, r := range records {
		out = format(out, &r)
	}
	return out
}

func TestEnvelopesAreLossless(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := anyRecords.Draw(t, "records")
		data := formatAll(Envelope(rapid.Bool().Draw(t, "terminal")), records)
		if rapid.Bool().Draw(t, "as a pretty array") {
			var pretty bytes.Buffer
			array := "[" + string(bytes.ReplaceAll(bytes.TrimSpace(data), newline, []byte(","))) + "]"
			if err := json.Indent(&pretty, []byte(array), "", "  "); err != nil {
				t.Fatalf("%s: %v", array, err)
			}
			data = pretty.Bytes()
		}
		if rapid.Bool().Draw(t, "as UTF-16") {
			data = []byte(asUTF16("\ufeff"+string(data), binary.BigEndian))
		}
		wantBack(t, data, envelopes, records)
	})
}

func TestLengthPrefixesKeepValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var records []record.Record
		for _, value := range rapid.SliceOf(anyBytes).Draw(t, "values") {
			records = append(records, record.Record{Partition: record.AnyPartition, Value: value})
		}
		wantBack(t, formatAll(Prefixed(nil), records), ReadOptions{Framing: LengthPrefixed}, records)
	})
}

func TestDelimitersKeepKeysAndValues(t *testing.T) {
	opts := ReadOptions{Framing: Delimited, Delimiter: []byte("\x00\n\x01"), KeyDelimiter: []byte("=>")}
	part := anyBytes.Filter(func(b []byte) bool {
		return b != nil && !bytes.Contains(b, opts.Delimiter) && !bytes.Contains(b, opts.KeyDelimiter)
	})
	rapid.Check(t, func(t *rapid.T) {
		var records []record.Record
		for pair := range slices.Chunk(rapid.SliceOf(part).Draw(t, "parts"), 2) {
			records = append(records, record.Record{Partition: record.AnyPartition, Key: pair[0], Value: pair[len(pair)-1]})
		}
		wantBack(t, formatAll(Plain(opts.KeyDelimiter, opts.Delimiter, false), records), opts, records)
	})
}

func TestWholeKeepsAValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := append([]byte{}, anyBytes.Draw(t, "value")...)
		wantBack(t, value, ReadOptions{Framing: Whole}, []record.Record{{Partition: record.AnyPartition, Value: value}})
	})
}
