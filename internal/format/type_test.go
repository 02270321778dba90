package format

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"ksteady/internal/record"

	"pgregory.net/rapid"
)

func TestTypesBothWays(t *testing.T) {
	for _, tt := range []struct {
		t                record.Type
		text, bytes      string
		embedded, alsoAs string
	}{
		{record.Short, "-2", "fffe", "-2", " -2\r"},
		{record.Int, "2147483647", "7fffffff", "2147483647", "+2147483647"},
		{record.Long, "1234", "00000000000004d2", "1234", "01234"},
		{record.Long, "9007199254740993", "0020000000000001", `"9007199254740993"`, ""},
		{record.Long, "-9223372036854775808", "8000000000000000", `"-9223372036854775808"`, ""},
		{record.Float, "0.1", "3dcccccd", "0.1", "1e-1"},
		{record.Float, "NaN", "7fc00000", `"NaN"`, "nan"},
		{record.Float, "NaN:ffc00000", "ffc00000", `"NaN:ffc00000"`, ""},
		{record.Double, "-0", "8000000000000000", "-0", "-0.0"},
		{record.Double, "1e+21", "444b1ae4d6e2ef50", "1e+21", "1.0E21"},
		{record.Double, "-Infinity", "fff0000000000000", `"-Infinity"`, ""},
		{record.UUID, "123e4567-e89b-12d3-a456-426614174000", hex.EncodeToString([]byte("123e4567-e89b-12d3-a456-426614174000")), `"123e4567-e89b-12d3-a456-426614174000"`, "123E4567-E89B-12D3-A456-426614174000"},
		{record.Hex, "0012", "0012", `"0012"`, "0x00 12"},
		{record.Hex, "", "", `""`, ""},
		{record.Base64, "+/8=", "fbff", `"+/8="`, "-_8"},
		{record.JSON, `"a b"`, "2261206222", `"a b"`, " \"a b\"\n"},
		{record.JSON, `null`, "6e756c6c", `null`, ""},
	} {
		for _, text := range []string{tt.text, tt.alsoAs} {
			if data, err := AppendBytes(tt.t, nil, []byte(text)); (text != "" || tt.text == "") && (err != nil || hex.EncodeToString(data) != tt.bytes) {
				t.Errorf("%s %q: got %x, %v; want %s", tt.t, text, data, err, tt.bytes)
			}
		}
		r := record.Record{}
		r.Value, _ = hex.DecodeString(tt.bytes)
		if err := (&Converter{Value: tt.t}).Decode(&r); err != nil || string(r.Value) != tt.text {
			t.Errorf("%s %s: got %q, %v; want %q", tt.t, tt.bytes, r.Value, err, tt.text)
		}
		if got, want := string(Envelope(false)(nil, &r)), `"value":`+tt.embedded+`,"value_type":"`+string(tt.t)+`",`; !strings.Contains(got, want) {
			t.Errorf("got %s, want %s in it", got, want)
		}
	}
}

func TestTextThatMissesItsType(t *testing.T) {
	for _, tt := range []struct {
		t           record.Type
		text, cause string
	}{
		{record.Short, "32768", "out of the range"},
		{record.Long, "1.5", "not a whole number"},
		{record.Int, "", "not a whole number"},
		{record.Float, "1e39", "out of the range"},
		{record.Double, "1,5", "not a number"},
		{record.UUID, "123e4567e89b12d3a456426614174000", "not a UUID"},
		{record.Hex, "abc", "not hex"},
		{record.Base64, "a", "not base64"},
		{record.JSON, `{"a":1} x`, "expected the end"},
		{record.JSON, "1\x00", "expected the end"},
		{record.JSON, "\"\xff\"", "not UTF-8"},
	} {
		e := record.Entry{Record: record.Record{Partition: record.AnyPartition, Value: []byte(tt.text)}}
		if e.Err = (&Converter{Value: tt.t}).Encode(&e); e.Err == nil || !strings.Contains(e.Err.Error(), tt.cause) {
			t.Fatalf("%s %q: got %v, want %q", tt.t, tt.text, e.Err, tt.cause)
		}
		e.Outcome = record.Failed
		again := mustRead(t, saveAll(t, []record.Entry{e}), envelopes)[0]
		if err := new(Converter).Encode(&again); err == nil || err.Error() != e.Err.Error() {
			t.Errorf("%s %q: from the failed file, got %v", tt.t, tt.text, err)
		}
	}
}

func TestTypedEnvelopesGiveBackTheBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		types := rapid.SampledFrom(record.Types)
		part := rapid.OneOf(
			rapid.Just[[]byte](nil), rapid.SliceOfN(rapid.Byte(), 0, 9), rapid.SliceOfN(rapid.SampledFrom([]byte{0x7f, 0xff, 0}), 4, 8),
			rapid.SampledFrom([][]byte{[]byte("123E4567-E89B-12D3-A456-426614174000"), []byte(`{"payload":"x","encoding":"text"}`), []byte(`"\ud83d"`), []byte("null")}),
		)
		c := Converter{Key: types.Draw(t, "key type"), Value: types.Draw(t, "value type")}
		want := record.Record{Timestamp: time.UnixMilli(5), Key: part.Draw(t, "key"), Value: part.Draw(t, "value")}
		r := want.Clone()
		_ = c.Decode(&r) // what does not fit stays as it is
		got := mustRead(t, bytes.NewReader(Envelope(rapid.Bool().Draw(t, "terminal"))(nil, &r)), envelopes)[0]
		if c.Key == record.JSON && r.Documents.Key.Present() {
			want.Key = r.Key // less its white space
		}
		if c.Value == record.JSON && r.Documents.Value.Present() {
			want.Value = r.Value
		}
		if err := new(Converter).Encode(&got); err != nil || got.Err != nil || show(&got.Record) != show(&want) {
			t.Fatalf("got %s, %v, %v; want %s", show(&got.Record), err, got.Err, show(&want))
		}
	})
}

func TestDocumentLayouts(t *testing.T) {
	for _, tt := range []struct {
		name, input string
		want        []string
	}{
		{"lines", "{}\r\n\r\n12\n\"a\"\nnull\n[1,2]\n345", []string{`1 "{}"`, `3 "12"`, `4 "\"a\""`, `5 "null"`, `6 "[1,2]"`, `7 "345"`}},
		{"pretty", "{\n \"a\": 1\n}\n[\n 1\n]\n", []string{`1 "{\n \"a\": 1\n}"`, `4 "[\n 1\n]"`}},
		{"an array of objects", "[\n{\"a\":[]},\n12,\"x\"\n]", []string{`2 "{\"a\":[]}"`, `3 "12"`, `3 "\"x\""`}},
		{"broken lines", "{\"a\":\n{}\n1 2\n\"a\",\"b\"\n[INFO] hi\n3", []string{`1 bad {"a":`, `2 "{}"`, "3 bad 1 2", `4 bad "a","b"`, "5 bad [INFO] hi", `6 "3"`}},
	} {
		t.Run(tt.name, func(t *testing.T) { wantEntries(t, tt.input, ReadOptions{Framing: JSONDocuments}, tt.want...) })
	}
}
