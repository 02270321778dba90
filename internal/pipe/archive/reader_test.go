package archive

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client/consume"
	"ksteady/internal/event"
	"ksteady/internal/record"
)

func at(millis int64) consume.Position {
	return consume.Position{Kind: consume.AtTime, Time: time.UnixMilli(millis)}
}

func TestARangeFetchesOnlyItsSegments(t *testing.T) {
	offset := func(n int64) consume.Position { return consume.Position{Kind: consume.AtOffset, N: n} }
	for name, codec := range map[string]kgo.CompressionCodec{"plain": kgo.NoCompression(), "zstd": kgo.ZstdCompression()} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, map[string]string{"retention.ms": "-1"}, kgo.ProducerBatchCompression(codec))
			for _, times := range [][]int64{{10, 11}, {20, 21}, {30, 15}, {40, 41}} {
				r.batch(0, times...)
			}
			s := r.folder()
			r.mustBackup(s)
			var fetched atomic.Int32
			l := r.selectAll(r.open(watched{s, func(_, name string) error {
				if strings.Contains(name, ".log") {
					fetched.Add(1)
				}
				return nil
			}}))
			// The header of a compressed batch does not have its lowest time.
			unknown := map[string]int32{"zstd": 1}[name]
			for _, c := range []struct {
				opts     consume.Options
				times    string
				segments int32
			}{
				{consume.Options{Start: offset(3), End: offset(5)}, "21 30", 2},
				{consume.Options{Start: consume.Position{Kind: consume.BeforeEnd, N: 1}}, "41", 1},
				{consume.Options{Start: at(22)}, "30 40 41", 2},
				{consume.Options{End: at(16)}, "10 11 15", 2 + 2*unknown},
				{consume.Options{End: at(16), WaiveLate: true}, "10 11", 1},
			} {
				var times []string
				for _, value := range r.read(l, c.opts)[0] {
					times = append(times, value[strings.Index(value, "@")+1:])
				}
				equal(t, "times", strings.Join(times, " "), c.times)
				equal(t, "segments for "+c.times, fetched.Swap(0), c.segments)
			}
		})
	}
}

func TestALogThatStartsWithinABatch(t *testing.T) {
	r := newRig(t, nil)
	now := time.Now().UnixMilli()
	r.batch(0, now, now, now)
	_, err := kadm.NewClient(r.kafka).DeleteRecords(t.Context(), kadm.Offsets{"t": {0: {Topic: "t", At: 2}}})
	must(t, err)
	s := r.folder()
	equal(t, "saved", r.mustBackup(s).Written, 1)
	equal(t, "records", r.readAll(s)[0], r.written[0][2:])
	r.expectTidy(s)
}

func TestAReaderOutlivesTheIndexesOfItsManifest(t *testing.T) {
	r := newRig(t, nil)
	s := r.folder()
	r.batches(2)
	r.mustBackup(s)
	opened, before := r.open(s), maps.Clone(r.written)
	r.batches(4)
	r.mustBackup(s)
	equal(t, "records", r.read(r.selectAll(opened), consume.Options{}), before)
}

func TestNamesNeverLeadOutside(t *testing.T) {
	r := newRig(t, nil)
	s, outside := r.folder(), r.folder()
	r.batches(1)
	r.mustBackup(s)
	l := r.selectAll(r.open(s))
	seg := &l.topics["t"].logs[0].segments[0]
	inside, moved := filepath.Join(s.String(), seg.Name), filepath.Join(outside.String(), filepath.Base(seg.Name))
	must(t, os.Rename(inside, moved))
	must(t, os.Symlink(moved, inside))
	relative, err := filepath.Rel(s.String(), moved)
	must(t, err)
	for _, seg.Name = range []string{seg.Name, moved, relative} {
		var gaps []event.Gap
		reader, err := l.Open(t.Context(), consume.Options{OnMissing: func(g event.Gap) { gaps = append(gaps, g) }})
		must(t, err)
		err = reader.Run(r.signals(), consume.Each(func(*record.Record) error { return fmt.Errorf("%s was read", seg.Name) }))
		named := slices.ContainsFunc(gaps, func(g event.Gap) bool { return g.File == seg.Name })
		if !named && (err == nil || !strings.Contains(err.Error(), "escapes")) {
			t.Errorf("%s: %v", seg.Name, err)
		}
	}
}
