package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"ksteady/internal/record"
)

// FuzzJSON holds the scanner to what encoding/json makes of the same text.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`"a\u00e9\ud83d\ude00\n"`, `{ "a" : [1.5e-3, true, null, " "] }`, `-0`, `"\ud800"`, `[01]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if len(text) >= maxDepth {
			t.Skip()
		}
		c := cursor{text: text}
		c.value()
		c.peek()
		valid := c.err == nil && c.pos == len(text)
		if valid != json.Valid(text) {
			t.Fatalf("valid is %v: %v", valid, c.err)
		}
		if !valid {
			return
		}

		var compact bytes.Buffer
		if err := json.Compact(&compact, text); err != nil {
			t.Fatal(err)
		}
		want := compact.Bytes()
		e := mustRead(t, bytes.NewReader(fmt.Appendf(nil, `{"value":%s}`, text)), envelopes)[0]
		switch want[0] {
		case 'n':
			want = nil
		case '"':
			var s string
			if err := json.Unmarshal(text, &s); err != nil {
				t.Fatal(err)
			}
			if strings.ContainsRune(s, utf8.RuneError) && (e.Err != nil || !utf8.Valid(text)) {
				return // encoding/json replaced what we refuse or keep
			}
			want = []byte(s)
		}
		if e.Err != nil || quote(e.Value) != quote(want) {
			t.Fatalf("got %s and %v, want %s", quote(e.Value), e.Err, quote(want))
		}
	})
}

var framings = []Framing{Lines, Delimited, Whole, LengthPrefixed, Envelopes}

func numberOf(f Framing) uint8 { return uint8(slices.Index(framings, f)) }

// FuzzReader checks that read boundaries never matter, and that whatever is
// read comes back from a failed file.
func FuzzReader(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00:\x00\r\x00\n\x00"), numberOf(Lines))
	f.Add([]byte("a:b::c"), numberOf(Delimited))
	f.Add([]byte("a:b"), numberOf(Whole))
	f.Add([]byte("\x00\x00\x00\x01a\xff\xff\xff\xff"), numberOf(LengthPrefixed))
	f.Add([]byte("[{\"value\":1},\n {\"key\":\n  x\n },{\"payload\":\"\\n\",\"headers\":[\"a\",null]}]"), numberOf(Envelopes))
	f.Add([]byte("{\"input\":\"x\"}\n{\"value\":\n{\"value_base64\":\"/w==\",\"ts\":1}\n"), numberOf(Envelopes))
	f.Fuzz(func(t *testing.T, data []byte, framing uint8) {
		opts := ReadOptions{Framing: framings[int(framing)%len(framings)], Delimiter: []byte("::"), KeyDelimiter: []byte(":")}
		entries, err := readAll(t, bytes.NewReader(data), opts)
		if err != nil && opts.Framing == LengthPrefixed {
			return // what is saved after a bad length is whatever had been read
		}
		slow, slowErr := readAll(t, inPieces(data, 1), opts)
		sameLines(t, append(showAll(slow), fmt.Sprint(slowErr)), append(showAll(entries), fmt.Sprint(err)))

		for i := range entries {
			entries[i].Line = int64(i + 1)
		}
		sameLines(t, showAll(mustRead(t, saveAll(t, entries), envelopes)), showAll(entries))
	})
}

// FuzzTemplate checks that no template lets a record drive a terminal.
func FuzzTemplate(f *testing.F) {
	f.Add(`%k %s{json} %h %R %T{rfc3339}\x41%%`, []byte("\x1b\xc2\x9b\u202e"))
	f.Fuzz(func(t *testing.T, text string, data []byte) {
		_, _ = Unescape(text) // must not panic
		format, err := ParseTemplate(text, true)
		if err != nil {
			return
		}
		printable := func(out []byte) bool {
			return utf8.Valid(out) && !bytes.ContainsFunc(out, func(r rune) bool { return isControl(r) && r != '\n' && r != '\t' })
		}
		r := record.Record{Topic: string(data), Key: data, Value: data, Headers: []record.Header{{Key: string(data), Value: data}}}
		if out := format(nil, &r); !printable(out) && printable(format(nil, &order)) && printable(format(nil, &record.Record{})) {
			t.Fatalf("wrote %q", out)
		}
		if out := Envelope(true)(nil, &r); !printable(out) || !json.Valid(out) {
			t.Fatalf("wrote %q", out)
		}
	})
}
