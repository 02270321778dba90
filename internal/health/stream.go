package health

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"ksteady/internal/event"
	"ksteady/internal/hint"

	"ksteady/internal/text"
)

// Line is one line of a watch's JSON stream: an event, with more for a verdict
// or the summary.
type Line struct {
	event.Event
	Condition string `json:"condition,omitempty"`
	*Verdict
	*Report
}

// ErrCutShort ends a stream whose last line is incomplete, as after kill -9.
var ErrCutShort = errors.New("its last line is cut short")

// ReadStream yields the lines of a saved stream, the first being its snapshot,
// and stops at the first error. It reads UTF-16 too, which is what PowerShell
// saves.
func ReadStream(r io.Reader) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		in := bufio.NewReader(text.NewReader(r))
		started := false
		for number, end := 1, false; !end; number++ {
			text, err := in.ReadBytes('\n')
			if end = errors.Is(err, io.EOF); err != nil && !end {
				yield(Line{}, err)
				return
			}
			if len(bytes.TrimSpace(text)) == 0 {
				continue
			}
			line, err := parseLine(text, started)
			if err != nil {
				if err = fmt.Errorf("line %d: %w", number, err); end && started {
					err = ErrCutShort
				}
				yield(line, hint.With(err, "{replay} takes what 'ksteady watch-metadata -J' has printed"))
				return
			}
			if started = true; !yield(line, nil) {
				return
			}
		}
		if !started {
			yield(Line{}, errors.New("it is empty"))
		}
	}
}

func parseLine(text []byte, started bool) (line Line, err error) {
	switch err = json.Unmarshal(text, &line); {
	case err != nil:
		return line, fmt.Errorf("not an event: %w", err)
	case line.Kind == "" || line.Time.IsZero() || slices.Contains(line.Topics, nil):
		return line, errors.New("not an event")
	case !started && line.Kind != event.Snapshotted:
		return line, errors.New("the stream does not start with a snapshot")
	}
	return line, nil
}
