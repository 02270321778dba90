package format

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"ksteady/internal/record"
)

func TestABatchKeepsItsBytesWhileOthersAreRecycled(t *testing.T) {
	line := func(n int64) string { return fmt.Sprintf("%050d", n) }
	var input strings.Builder
	for n := range int64(40_000) {
		input.WriteString(line(n+1) + "\n")
	}
	// Short reads make several batches share a block.
	src := strings.NewReader(input.String())
	r := NewReader(readFunc(func(p []byte) (int, error) { return src.Read(p[:min(len(p), 20_000)]) }), "", ReadOptions{})
	check := func(b record.Batch) {
		for _, e := range b.Entries {
			if string(e.Value) != line(e.Line) {
				t.Fatalf("line %d is %q", e.Line, e.Value)
			}
		}
	}
	var kept []record.Batch
	for i := 0; ; i++ {
		b, err := r.Next(record.MaxBatch)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if check(b); i%7 == 0 {
			kept = append(kept, b)
		} else {
			b.Recycle()
		}
	}
	for _, b := range kept {
		check(b)
	}
}
