package compat

import (
	"path/filepath"
	"strings"
	"testing"

	"ksteady/internal/sandbox"
)

func TestReleasedMovesAreRepeatedAndUndone(t *testing.T) {
	for _, name := range []string{"moved.txt", "moved.jsonl"} {
		t.Run(name, func(t *testing.T) {
			r, file := newRig(t, sandbox.Options{}), filepath.Join("..", "4de4bda", name)
			r.run(0, "produce orders -p 0", "a\nb\nc\n")
			r.run(0, "consume orders -g old -e", "")
			r.run(0, "produce orders -p 0", strings.Repeat("a\n", 7))
			r.run(0, "produce orders -p 1", strings.Repeat("a\n", 7))
			expectJSON(t, r.run(0, "seek old -J --from-file "+file, "").Out.Lines(), lines(t, second, "moved.jsonl")...)
			expectJSON(t, r.run(0, "seek old -J --undo "+file, "").Out.Lines(),
				`{"group":"old","topic":"orders","partition":0,"from":7,"to":3}`,
				`{"group":"old","topic":"orders","partition":1,"from":7,"to":null}`)
		})
	}
}
