package format

import (
	"testing"
	"time"

	"ksteady/internal/record"

	"ksteady/internal/hint"
)

var order = record.Record{
	Topic: "orders", Partition: 1, Offset: 42, Timestamp: time.UnixMilli(1766620800007),
	Key: []byte("k\""), Value: []byte("\xff\x00\x80"),
	Headers: []record.Header{{Key: "a", Value: []byte("1")}, {Key: "b", Value: nil}},
}

func template(t testing.TB, text string, terminal bool) Format {
	t.Helper()
	format, err := ParseTemplate(text, terminal)
	if err != nil {
		t.Fatal(err)
	}
	return format
}

func TestTemplates(t *testing.T) {
	for _, tt := range []struct {
		text   string
		record record.Record
		want   string
	}{
		{`%t [%p] %o %T: %k=%s %v\n`, order, "orders [1] 42 1766620800007: k\"=\xff\x00\x80 \xff\x00\x80\n"},
		{`%K %S %R %h 100%%`, order, "2 3 \x00\x00\x00\x03 a=1,b=NULL 100%"},
		{`%k%s%h|%K %S %R %T %T{rfc3339} %s{json}`, record.Record{}, "|-1 -1 \xff\xff\xff\xff -1 - null"},
		{`%s{hex} %v{base64} %h{hex} %T{rfc3339}`, order, "ff0080 /wCA a=31,b=NULL 2025-12-25T00:00:00.007Z"},
		{`%t{json} %k{json} %s{json} %h{json}`, order, `"orders" "k\"" {"base64":"/wCA"} [{"key":"a","value":"1"},{"key":"b","value":null}]`},
		{`%k{%p} %o{hex} %k{hex`, order, `k"{1} 42{hex} k"{hex`},
		{`\t\r\x1ea\0\033\65\\\"\x25s\`, order, "\t\r\x1ea\x00\x1bA\\\"%s\\"},
	} {
		if got := string(template(t, tt.text, false)(nil, &tt.record)); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.text, got, tt.want)
		}
	}
	for _, text := range []string{"%z", "50%", "%é", "%z{json}", `\xg`} {
		if _, err := ParseTemplate(text, false); hint.Of(err) == "" {
			t.Errorf("%s: got %v, want an error with a hint", text, err)
		}
	}
}

func TestTerminalOutput(t *testing.T) {
	r := record.Record{Key: []byte("\xc2"), Value: []byte("\x9b\x1b[2J\r\x7f\u009b\u202e é\t\n")}
	const shown = `\x9b\x1b[2J\x0d\x7f\u009b\u202e é` + "\t\n"
	sameLines(t, []string{
		string(Plain([]byte{}, []byte("\x1e"), true)(nil, &r)),
		string(Plain(nil, newline, false)(nil, &r)),
		string(template(t, `\033[1m%R%s`, true)(nil, &r)),
		string(Envelope(true)(nil, &record.Record{Value: r.Value[1:]})),
	}, []string{
		`\xc2` + shown + "\x1e",
		string(r.Value) + "\n",
		"\x1b[1m" + `\x00\x00\x00\x11` + shown,
		`{"topic":"","partition":0,"offset":0,"timestamp":-1,"key":null,"value":"\u001b[2J\r\u007f\u009b\u202e é\t\n","headers":[]}` + "\n",
	})
}

func TestPrefixedKeys(t *testing.T) {
	var out []byte
	key := []byte(":")
	for _, r := range []record.Record{{Key: []byte("k"), Value: []byte("a:b")}, {Value: []byte("v")}, {}, {Value: []byte("a:b")}} {
		out = Prefixed(key)(out, &r)
	}
	wantEntries(t, string(out), ReadOptions{Framing: LengthPrefixed, KeyDelimiter: key}, `1 "k"="a:b"`, `2 "v"`, "3 null", `4 ""="a:b"`)
}

func TestWritingDoesNotAllocate(t *testing.T) {
	buf, entry := make([]byte, 0, 4096), record.Entry{Record: order, Outcome: record.Delivered}
	for name, format := range map[string]Format{
		"envelope": Envelope(true),
		"plain":    Plain(newline, newline, true),
		"prefixed": Prefixed(newline),
		"template": template(t, "%t%p%o%T%k%s%K%S%R%h%s{json}%s{hex}%s{base64}%h{json}%T{rfc3339}", true),
		"receipt": func(dst []byte, _ *record.Record) []byte {
			return AppendReceipt(dst, record.Origin{File: "file"}, &entry)
		},
	} {
		if n := testing.AllocsPerRun(10, func() { format(buf, &order) }); n > 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func TestUnescape(t *testing.T) {
	for text, want := range map[string]string{"": "", "::": "::", `\0`: "\x00", `\r\n\t`: "\r\n\t", `\x1e1`: "\x1e1", `\\n`: `\n`, `\`: `\`, `\036`: "\x1e"} {
		if got, err := Unescape(text); err != nil || got == nil || string(got) != want {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
	for _, text := range []string{`\q`, `\x`, `\999`} {
		if _, err := Unescape(text); hint.Of(err) == "" {
			t.Errorf("%s: got %v, want an error with a hint", text, err)
		}
	}
}
