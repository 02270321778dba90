package format

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"ksteady/internal/record"
)

func sample(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// The samples stand for files that users have kept. Add to them; never edit them.
func TestEnvelopeSample(t *testing.T) {
	text := sample(t, "envelopes.jsonl")
	wantEntries(t, text, envelopes,
		`1 "k"="v" "h":null orders/1 @1766620800000`,
		`2 "{\"name\":\"Zoë\"}\n" orders/0 @0`,
		`3 ""=null "h":"" "h":"null" orders/0 @-1`,
		`4 "\xff"="\xff\x00\x80" "\xfe":"\x80" blobs/2 @1`)

	var written []byte
	for i, e := range mustRead(t, strings.NewReader(text), envelopes) {
		e.Offset = []int64{42, 0, 1, 7}[i]
		written = Envelope(false)(written, &e.Record)
	}
	sameLines(t, []string{string(written)}, []string{text})
}

func TestFailedFileSample(t *testing.T) {
	text := sample(t, "failed.jsonl")
	wantEntries(t, text, envelopes, `1 "k"="v"`, `2 "\xff\x00\x80" "h":"1" orders/0 @5`, "3 bad {oops", "4 bad \x00\x00\x00\x09\xff")

	var written bytes.Buffer
	for i, e := range mustRead(t, strings.NewReader(text), envelopes) {
		e.Outcome = []record.Outcome{record.Unknown, record.Failed, record.Failed, record.Failed}[i]
		e.Err = errors.New([]string{"no answer", "refused", "invalid JSON", "cut short"}[i])
		if err := WriteFailed(&written, record.Origin{File: []string{"", "in.json", "in.json", ""}[i]}, &e); err != nil {
			t.Fatal(err)
		}
	}
	sameLines(t, []string{written.String()}, []string{text})
}

func TestReceipts(t *testing.T) {
	delivered := record.Entry{Record: record.Record{Topic: "t", Partition: 1, Offset: 2, Timestamp: time.Now()}, Line: 3, Outcome: record.Delivered}
	unknown := record.Entry{Line: 4, Outcome: record.Unknown, Err: errors.New("no \x1b answer")}
	sameLines(t, []string{string(AppendReceipt(nil, record.Origin{}, &delivered)), string(AppendReceipt(nil, record.Origin{File: "a\xff"}, &unknown))}, []string{
		`{"line":3,"outcome":"delivered","topic":"t","partition":1,"offset":2}` + "\n",
		`{"file":"a\\xff","line":4,"outcome":"unknown","error":"no \u001b answer"}` + "\n",
	})
}

func TestOversizedRecordIsSavedWhole(t *testing.T) {
	text, binary := strings.Repeat("é€😀", 40_000), strings.Repeat("x", 200_000)+"\xff"
	key := []byte("::")
	for _, tt := range []struct {
		name, input string
		opts        ReadOptions
		want        record.Record
	}{
		{"line", "k::" + text + "\r\nnext\n", ReadOptions{KeyDelimiter: key}, record.Record{Key: []byte("k"), Value: []byte(text)}},
		{"key", binary[:blockSize-1] + "::\nnext", ReadOptions{KeyDelimiter: key, EmptyIsNull: true}, record.Record{Key: []byte(binary[:blockSize-1])}},
		{"delimited", binary + "--next", ReadOptions{Framing: Delimited, Delimiter: []byte("--")}, record.Record{Value: []byte(binary)}},
		{"prefixed", "\x00\x03\x0d\x41" + binary + "\x00\x00\x00\x04next", ReadOptions{Framing: LengthPrefixed}, record.Record{Value: []byte(binary)}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tt.opts.MaxSize, tt.want.Partition = 1000, record.AnyPartition
			entries := mustRead(t, strings.NewReader(tt.input), tt.opts)
			sameLines(t, showAll(entries), []string{"1 bad ", `2 "next"`})
			if err := entries[0].Err; !errors.Is(err, record.ErrTooLarge) || !strings.Contains(err.Error(), "limit is 1000") {
				t.Errorf("got the error %v", err)
			}
			_, closed := io.Pipe()
			closed.Close()
			if WriteFailed(closed, record.Origin{}, &entries[0]) == nil {
				t.Error("a failed write went unreported")
			}
			sameLines(t, showAll(mustRead(t, saveAll(t, entries[:1]), envelopes)), []string{"1 " + show(&tt.want)})
		})
	}
}

func TestOversizedEnvelopeIsSavedAsInput(t *testing.T) {
	big := "{\n\"value\":\"" + strings.Repeat("x", 300_000) + "\"\n}"
	entries := mustRead(t, strings.NewReader(big+"\n{\"value\":1}"), ReadOptions{Framing: Envelopes, MaxSize: 10})
	sameLines(t, showAll(entries), []string{"1 bad ", `4 "1"`})
	sameLines(t, showAll(mustRead(t, saveAll(t, entries[:1]), envelopes)), []string{"1 bad " + big})
}

func TestRecordThatCannotBeSpooledIsNeverResent(t *testing.T) {
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, filepath.Join(t.TempDir(), "missing"))
	}
	long := strings.Repeat("x", 3*record.BlockSize)
	entries := mustRead(t, strings.NewReader(long+"\nnext"), ReadOptions{MaxSize: 10})
	if err := entries[0].Err; !strings.Contains(err.Error(), "only its first 65536 bytes are kept") {
		t.Errorf("got the error %v", err)
	}
	sameLines(t, showAll(mustRead(t, saveAll(t, entries), envelopes)), []string{"1 bad " + long[:blockSize], `2 "next"`})
}

func TestMemoryIsBounded(t *testing.T) {
	const size = 24 << 20
	for _, framing := range []Framing{Lines, Delimited, Whole, LengthPrefixed, Envelopes} {
		var stats runtime.MemStats
		endless := readFunc(func(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("x"), len(p))), nil })
		measure := readFunc(func([]byte) (int, error) {
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return 0, io.EOF
		})
		src := io.MultiReader(strings.NewReader(`{"value":"`), io.LimitReader(endless, size), measure)
		entries := mustRead(t, src, ReadOptions{Framing: framing, MaxSize: 1 << 20})
		if len(entries) != 1 || entries[0].Outcome != record.Failed || stats.HeapAlloc > size/2 {
			t.Errorf("framing %q: %d entries, with %d bytes held", framing, len(entries), stats.HeapAlloc)
		}
		entries[0].Release()
	}
}
