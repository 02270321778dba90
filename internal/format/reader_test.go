package format

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"ksteady/internal/record"

	"ksteady/internal/hint"
)

func TestPlainFramings(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	colons := []byte("::")
	le, be := binary.LittleEndian, binary.BigEndian
	for _, tt := range []struct {
		name, input string
		opts        ReadOptions
		want        []string
	}{
		{"nothing", "", ReadOptions{}, nil},
		{"as people save text", utf8BOM + "a\r\n\r\n \t\n b \nc", ReadOptions{}, []string{`1 "a"`, `4 " b "`, `5 "c"`}},
		{"CR alone ends no line", "a\rb\r", ReadOptions{}, []string{"1 bad a\rb"}},
		{"CR inside a line", "a\rb\n", ReadOptions{}, []string{`1 "a\rb"`}},
		{"UTF-16LE", asUTF16("\ufeffé😀\r\n\u0a0a", le), ReadOptions{}, []string{`1 "é😀"`, `2 "ਊ"`}},
		{"UTF-16BE", asUTF16("\ufeff\n\ufffd\n", be), ReadOptions{}, []string{"2 \"\ufffd\""}},
		{"half a UTF-16 character", "\xff\xfe\x00\xd8\n\x00a\x00\n\x00b", ReadOptions{}, []string{"1 \"\ufffd\"", `2 "a"`, "3 \"\ufffd\""}},
		{"a long line", long + "\nb\n", ReadOptions{}, []string{`1 "` + long + `"`, `2 "b"`}},
		{"the whole key delimiter", "a:b::c::d\nno:key\n::\n", ReadOptions{KeyDelimiter: colons}, []string{`1 "a:b"="c::d"`, `2 "no:key"`, `3 ""=""`}},
		{"empty is null", "k::\n::v\n", ReadOptions{KeyDelimiter: colons, EmptyIsNull: true}, []string{`1 "k"=null`, `2 "v"`}},
		{"the whole delimiter", "a:b::::c\r\n::", ReadOptions{Framing: Delimited, Delimiter: colons}, []string{`1 "a:b"`, `2 ""`, `3 "c\r\n"`}},
		{"delimited is exact", "\xff\xfe\r\n\n", ReadOptions{Framing: Delimited}, []string{`1 "\xff\xfe\r"`, `2 ""`}},
		{"whole", "\x1f\x8b\x08\n\x00\n", ReadOptions{Framing: Whole}, []string{`1 "\x1f\x8b\b\n\x00\n"`}},
		{"whole and empty", "", ReadOptions{Framing: Whole}, []string{`1 ""`}},
		{"prefixed", "\x00\x00\x00\x01\n\xff\xff\xff\xff\x00\x00\x00\x00", ReadOptions{Framing: LengthPrefixed}, []string{`1 "\n"`, `2 null`, `3 ""`}},
		{"truncated record", "\x00\x00\x00\x03ab", ReadOptions{Framing: LengthPrefixed}, []string{"1 bad \x00\x00\x00\x03ab"}},
		{"truncated length", "\x00\x00", ReadOptions{Framing: LengthPrefixed}, []string{"1 bad \x00\x00"}},
	} {
		t.Run(tt.name, func(t *testing.T) { wantEntries(t, tt.input, tt.opts, tt.want...) })
	}
}

func TestAnEndlessRecordEndsTheReading(t *testing.T) {
	block := []byte(strings.Repeat("x", blockSize))
	for framing, start := range map[Framing]string{Lines: "", Whole: "", LengthPrefixed: "\x7f", Envelopes: `{"value":"`} {
		endless := io.MultiReader(strings.NewReader(start), readFunc(func(p []byte) (int, error) { return copy(p, block), nil }))
		r := NewReader(endless, "", ReadOptions{Framing: framing, MaxSize: 1000})
		batch, err := r.Next(record.MaxBatch)
		if err != nil || len(batch.Entries) != 1 {
			t.Fatalf("framing %q: got %d entries and %v", framing, len(batch.Entries), err)
		}
		e := &batch.Entries[0]
		if kept, _ := io.Copy(io.Discard, e.Reject.Oversized.Input()); !errors.Is(e.Err, errEndless) || e.Reject.Oversized.Value != nil || kept > maxSpool+2*record.BlockSize {
			t.Errorf("framing %q: kept %d bytes, with %v", framing, kept, e.Err)
		}
		e.Release()
		if _, err := r.Next(record.MaxBatch); !errors.Is(err, errEndless) {
			t.Errorf("framing %q: reading went on with %v", framing, err)
		}
	}
}

func TestUnreadableInputIsNamed(t *testing.T) {
	for _, tt := range []struct {
		input, cause string
		framing      Framing
		entries      int
	}{
		{"\x1f\x8b\x08\x00\n", "gzip", Lines, 0},
		{"\x1f\x8b\x08\x00\n", "gzip", Envelopes, 0},
		{"PK\x03\x04", "zip", Lines, 0},
		{"a\x00\n\x00", "UTF-16 without", Lines, 0},
		{"\x00{\x00}", "UTF-16 without", Envelopes, 0},
		{"\xff\xfe\x00\x00a\x00\x00\x00", "UTF-32", Lines, 0},
		{"\xff\xff\xff\x00abc", "bad length", LengthPrefixed, 1},
		{`[{"value":1},`, "before its array", Envelopes, 1},
	} {
		entries, err := readAll(t, inPieces([]byte(tt.input), 1), ReadOptions{Framing: tt.framing})
		if len(entries) != tt.entries || err == nil || !strings.Contains(err.Error(), tt.cause) || hint.Of(err) == "" {
			t.Errorf("%q gave %q and %v, want an error about %s with a hint", tt.input, showAll(entries), err, tt.cause)
		}
	}
}

func TestTypedInputGoesAtOnce(t *testing.T) {
	for input, opts := range map[string]ReadOptions{
		"a\n":              {},
		"a\x00":            {Framing: Delimited, Delimiter: []byte{0}},
		"\xff\xff\xff\xff": {Framing: LengthPrefixed},
		`{"value":1}`:      envelopes,
		`[{"value":1},`:    envelopes,
		"{oops\n":          envelopes,
		"{\"value\":\"a\n": envelopes,
		"x\n":              envelopes,
	} {
		waiting := readFunc(func([]byte) (int, error) {
			t.Errorf("after %q the reader waited for more", input)
			return 0, io.EOF
		})
		if _, err := NewReader(io.MultiReader(strings.NewReader(input), waiting), "", opts).Next(record.MaxBatch); err != nil {
			t.Errorf("%q: %v", input, err)
		}
	}
}

// An interrupted source goes on a byte at a time until a record is complete.
func TestMidRecord(t *testing.T) {
	long := strings.Repeat("x", 1<<20) // would take minutes if rescanned
	for _, tt := range []struct {
		first, rest string
		opts        ReadOptions
	}{
		{long + "\r\n", "b\n", ReadOptions{}},
		{long[:5000] + "\n", "b\n", ReadOptions{MaxSize: 10}},
		{asUTF16("\ufeff😀a\n", binary.LittleEndian), "b\x00", ReadOptions{}},
		{"\x00\x10\x00\x00" + long, "\x00", ReadOptions{Framing: LengthPrefixed}},
		{"{\n\"value\":\"" + long + "\"\n}", "\n{", envelopes},
	} {
		var r *Reader
		src := strings.NewReader(tt.first + tt.rest)
		r = NewReader(readFunc(func(p []byte) (int, error) {
			if src.Len() < int(src.Size()) && !r.MidRecord() {
				return 0, io.EOF
			}
			return src.Read(p[:1])
		}), "", tt.opts)
		batch, err := r.Next(record.MaxBatch)
		if err != nil || len(batch.Entries) != 1 {
			t.Fatalf("%.20q gave %d entries and %v", tt.first, len(batch.Entries), err)
		}
		batch.Entries[0].Release()
		if _, err := r.Next(record.MaxBatch); !errors.Is(err, io.EOF) || src.Len() != len(tt.rest) {
			t.Errorf("%.20q: ended with %v and %d bytes unread", tt.first, err, src.Len())
		}
	}
}

func TestFailedSourceKeepsThePartialRecord(t *testing.T) {
	fault := errors.New("input/output error")
	for _, tt := range []struct {
		input   string
		framing Framing
		want    []string
	}{
		{"a\nhalf", Lines, []string{`1 "a"`, "2 bad half"}},
		{"a\n", Lines, []string{`1 "a"`}},
		{"half", Whole, []string{"1 bad half"}},
		{"", Whole, nil},
		{"\x00\x00\x00\x09half", LengthPrefixed, []string{"1 bad \x00\x00\x00\x09half"}},
		{"{\"value\":1}\n{\"val", Envelopes, []string{`1 "1"`, `2 bad {"val`}},
	} {
		src := io.MultiReader(strings.NewReader(tt.input), iotest.ErrReader(fault))
		entries, err := readAll(t, src, ReadOptions{Framing: tt.framing})
		if !errors.Is(err, fault) {
			t.Errorf("%q ended with %v", tt.input, err)
		}
		sameLines(t, showAll(entries), tt.want)
	}
}

func TestBatchesAreCapped(t *testing.T) {
	const n = 3 * record.MaxBatch
	if got := mustRead(t, strings.NewReader(strings.Repeat("a\n", n)), ReadOptions{}); len(got) != n {
		t.Errorf("got %d entries, want %d", len(got), n)
	}
}
