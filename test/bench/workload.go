package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// workload is a set of keyed records, as lines and as envelopes.
type workload struct {
	name string
	// size counts a record's key and value together.
	size, records int
	// lines and envelopes are paths.
	lines, envelopes string
}

const keySize = 10

// write makes the input files. Values are random letters, the same in each run.
func (w *workload) write(dir string) error {
	w.lines, w.envelopes = filepath.Join(dir, "lines"), filepath.Join(dir, "envelopes")
	for path, format := range map[string]string{w.lines: "%0*d:%s\n", w.envelopes: `{"key":"%0*d","value":"%s"}` + "\n"} {
		f, err := os.Create(path)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := w.generate(f, format); err != nil {
			return err
		}
	}
	return nil
}

func (w *workload) generate(to io.Writer, format string) error {
	random, letters := rand.New(rand.NewPCG(1, 2)), make([]byte, 1<<20+w.size)
	for i := range letters {
		letters[i] = 'a' + byte(random.IntN(26))
	}
	out := bufio.NewWriterSize(to, 1<<20)
	for i := range w.records {
		if _, err := fmt.Fprintf(out, format, keySize, i, letters[random.IntN(1<<20):][:w.size-keySize]); err != nil {
			return err
		}
	}
	return out.Flush()
}

// lineCounter counts the lines written to it.
type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}
