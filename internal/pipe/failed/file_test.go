package failed

import (
	"path/filepath"
	"strings"
	"testing"

	"ksteady/internal/record"
)

func TestRecordsThatCannotBeSavedGoToTheFallback(t *testing.T) {
	var fallback strings.Builder
	told := 0
	f := &File{Path: filepath.Join(t.TempDir(), "no", "folder"), Fallback: &fallback, OnError: func(error) { told++ }}
	for range 2 {
		f.Save(record.Origin{}, []*record.Entry{{Record: record.Record{Value: []byte("kept")}, Outcome: record.Failed}})
	}
	if told != 1 || f.Saved != 0 || f.Spilled != 2 || strings.Count(fallback.String(), "kept") != 2 {
		t.Errorf("told %d times, %+v, fallback %q", told, f, fallback.String())
	}
}
