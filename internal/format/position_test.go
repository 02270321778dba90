package format

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"ksteady/internal/record"
)

// A reader that is replaced after every batch must give what one reader does.
func TestReadingResumesAtEveryPosition(t *testing.T) {
	const lines = "a:é\r\n\n  \nb:😀\r\nc"
	const array = "[\n  {\"value\":\"😀\"},\n  {\"key\":\n    oops\n  },\n  {\"value\":\"b\"}\n]\n{\"value\":\"c\"}\nstray\n"
	for name, c := range map[string]struct {
		input string
		opts  ReadOptions
	}{
		"lines":            {utf8BOM + lines, ReadOptions{KeyDelimiter: []byte(":")}},
		"UTF-16":           {asUTF16(utf8BOM+lines, binary.LittleEndian), ReadOptions{}},
		"big-endian":       {asUTF16(utf8BOM+array, binary.BigEndian), ReadOptions{Framing: Envelopes}},
		"envelopes":        {array, ReadOptions{Framing: Envelopes}},
		"delimited":        {"a::::b::c", ReadOptions{Framing: Delimited, Delimiter: []byte("::")}},
		"too large":        {"a\n" + strings.Repeat("x", 50) + "\nb\n", ReadOptions{MaxSize: 10}},
		"length-prefixed":  {"\x00\x00\x00\x01a\xff\xff\xff\xff\x00\x00\x00\x00", ReadOptions{Framing: LengthPrefixed}},
		"whole":            {"a\nb", ReadOptions{Framing: Whole}},
		"whole, and empty": {"", ReadOptions{Framing: Whole}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, piece := range []int{1, 3, 1 << 10} {
				want := showAll(mustRead(t, inPieces([]byte(c.input), piece), c.opts))
				var got []record.Entry
				for at := (Position{}); ; {
					opts := c.opts
					opts.Resume = &at
					r := NewReader(inPieces([]byte(c.input[at.Offset:]), piece), "", opts)
					batch, err := r.Next(1)
					stored, _ := json.Marshal(r.Position())
					if at = (Position{}); json.Unmarshal(stored, &at) != nil || err != nil && !errors.Is(err, io.EOF) {
						t.Fatal(err, string(stored))
					}
					if got = append(got, batch.Entries...); err != nil {
						if at.Offset != int64(len(c.input)) {
							t.Errorf("it ends at %d of %d bytes", at.Offset, len(c.input))
						}
						break
					}
				}
				sameLines(t, showAll(got), want)
			}
		})
	}
}
