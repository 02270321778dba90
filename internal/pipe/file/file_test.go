package file

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ksteady/internal/client"
	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/record"
	"ksteady/internal/stream"
)

func TestFilesAreReadInTurn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "first")
	source := &Source{Names: []string{path, stream.Stdin}, Stdin: strings.NewReader("c\n")}
	var got []string
	note := func(_ context.Context, b *record.Batch) error {
		for _, e := range b.Entries {
			got = append(got, b.Place(&e)+" "+string(e.Value))
		}
		return nil
	}
	p := pipe.Pipe{Source: source, Stages: []pipe.Stage{note}, Sink: &Output{To: io.Discard, Format: format.Envelope(false)}, Account: new(pipe.Account)}
	err := errors.Join(os.WriteFile(path, []byte("a\nb"), 0o600), source.Check(false), p.Run(client.Signals{Stop: t.Context(), Abort: t.Context()}))
	if want := []string{path + ":1 a", path + ":2 b", "line 1 c"}; err != nil || source.Place() != "" || !slices.Equal(got, want) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestInputIsCheckedBeforeAnyIsRead(t *testing.T) {
	for path, want := range map[string]string{t.TempDir(): "it is a folder", filepath.Join(t.TempDir(), "missing"): "cannot read"} {
		if err := (&Source{Names: []string{path}}).Check(false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

// fullDisk takes so many writes, and fails the rest.
type fullDisk struct {
	bytes.Buffer
	writes int
}

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.writes--; d.writes < 0 {
		return 0, io.ErrShortWrite
	}
	return d.Buffer.Write(p)
}

func TestAFlushAnswersForTheWritesBeforeIt(t *testing.T) {
	for writes := range 5 {
		disk, want := &fullDisk{writes: writes}, new(bytes.Buffer)
		p := newPrinter(format.Plain(nil, nil, false), true, func(piece []byte) error {
			_, err := disk.Write(piece)
			return err
		})
		for i := range byte(4) {
			value := bytes.Repeat([]byte{i}, fileBytes)
			if want.Write(value); p.Write(&record.Batch{Entries: []record.Entry{{Record: record.Record{Value: value}}}}) != nil {
				break
			}
		}
		if _, err := p.flush(); (err == nil) != (writes == 4) || !bytes.Equal(disk.Bytes(), want.Bytes()[:writes*fileBytes]) {
			t.Errorf("with room for %d writes: %v, and %d bytes out", writes, err, disk.Len())
		}
	}
}

func TestTheLayoutsOfVersion1AreRead(t *testing.T) {
	for flags, want := range map[string]Layout{
		``:                                      {},
		`--json=false --delimiter '\n'`:         {},
		`--json --decode value --key-type long`: {Style: Envelopes, Decoded: "value", KeyType: record.Long},
		`--format '%k'\''s --json %s\n'`:        {Style: Templated, Template: `%k's --json %s\n`},
		`--length-prefixed --key-delimiter :`:   {Style: LengthPrefixed, KeyDelimiter: []byte(":")},
		`--delimiter '\0' --value-type string`:  {Delimiter: []byte{0}},
	} {
		if got, err := layoutOfV1(flags); err != nil || got.String() != want.String() {
			t.Errorf("%s: got %s and %v, want %s", flags, got, err, want)
		}
	}
}

func TestTheJournalProvesOnlyWhatWasWritten(t *testing.T) {
	j, written := &journal{path: filepath.Join(t.TempDir(), "journal")}, bytes.Repeat([]byte("0123456789"), 1000)
	defer j.close()
	if err := errors.Join(j.trim(), j.add(0, written[:10]), j.trim(), j.add(10, written[10:5000]), j.trim(), j.add(5000, written[5000:])); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		content []byte
		want    proof
	}{
		"all": {written, ours}, "cut short at a page": {written[:2*pageSize], ours}, "up to a write": {written[:5000], ours},
		"more": {append(slices.Clone(written), 'x'), foreign}, "other bytes": {bytes.ReplaceAll(written, []byte("90"), []byte("09")), foreign},
		"cut short anywhere": {written[:6000], torn}, "other bytes, cut short": {bytes.ReplaceAll(written[:6000], []byte("90"), []byte("09")), foreign},
	} {
		if got := j.proves(bytes.NewReader(c.content), 10, int64(len(c.content))); got != c.want {
			t.Errorf("%s: got %d", name, got)
		}
	}
}
