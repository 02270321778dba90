package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"ksteady/internal/record"
)

func TestMain(m *testing.M) {
	// A fixed seed keeps runs repeatable; -rapid.seed=0 picks a random one.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// failer is what *testing.T and *rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// readAll returns every entry, and the closing error unless it is io.EOF.
func readAll(t failer, src io.Reader, opts ReadOptions) ([]record.Entry, error) {
	t.Helper()
	var all []record.Entry
	for r := NewReader(src, "", opts); ; {
		batch, err := r.Next(record.MaxBatch)
		if n := len(batch.Entries); (err == nil) != (n > 0) || n > record.MaxBatch {
			t.Fatalf("Next gave %d entries and the error %v", n, err)
		}
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return all, err
		}
		all = append(all, batch.Entries...)
	}
}

func mustRead(t failer, src io.Reader, opts ReadOptions) []record.Entry {
	t.Helper()
	entries, err := readAll(t, src, opts)
	if err != nil {
		t.Fatalf("reading: %v", err)
	}
	return entries
}

func quote(data []byte) string {
	if data == nil {
		return "null"
	}
	return fmt.Sprintf("%q", data)
}

// show spells out all that is set in r, without using the code under test.
func show(r *record.Record) string {
	s := quote(r.Value)
	if r.Key != nil {
		s = quote(r.Key) + "=" + s
	}
	for _, h := range r.Headers {
		s += fmt.Sprintf(" %q:%s", h.Key, quote(h.Value))
	}
	if r.Topic != "" || r.Partition != record.AnyPartition {
		s += fmt.Sprintf(" %s/%d", r.Topic, r.Partition)
	}
	if !r.Timestamp.IsZero() {
		s += fmt.Sprintf(" @%d", r.Timestamp.UnixMilli())
	}
	return s
}

func showAll(entries []record.Entry) []string {
	var lines []string
	for _, e := range entries {
		switch {
		case e.Reject != nil:
			lines = append(lines, fmt.Sprintf("%d bad %s", e.Line, e.Reject.Input))
		case e.Outcome == record.Failed:
			lines = append(lines, fmt.Sprintf("%d failed %s", e.Line, show(&e.Record)))
		default:
			lines = append(lines, fmt.Sprintf("%d %s", e.Line, show(&e.Record)))
		}
	}
	return lines
}

func sameLines(t failer, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got\n\t%.2000s\nwant\n\t%.2000s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// wantEntries reads input both at once and a byte at a time.
func wantEntries(t *testing.T, input string, opts ReadOptions, want ...string) {
	t.Helper()
	sameLines(t, showAll(mustRead(t, iotest.DataErrReader(strings.NewReader(input)), opts)), want)
	sameLines(t, showAll(mustRead(t, iotest.OneByteReader(strings.NewReader(input)), opts)), want)
}

type readFunc func(p []byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

// inPieces hands over data in reads of the given sizes, in turn.
func inPieces(data []byte, sizes ...int) io.Reader {
	src, turn := bytes.NewReader(data), 0
	return readFunc(func(p []byte) (int, error) {
		turn++
		return src.Read(p[:min(len(p), sizes[turn%len(sizes)])])
	})
}

func asUTF16(s string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

// saveAll returns the failed file for entries.
func saveAll(t failer, entries []record.Entry) *bytes.Buffer {
	t.Helper()
	var saved bytes.Buffer
	for _, e := range entries {
		if err := WriteFailed(&saved, record.Origin{}, &e); err != nil {
			t.Fatalf("saving: %v", err)
		}
		e.Release()
	}
	return &saved
}

var envelopes = ReadOptions{Framing: Envelopes}
