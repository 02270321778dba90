package schema

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A fieldError is a fault at a place inside a document.
type fieldError struct {
	steps []string // innermost first
	cause error
}

func (e *fieldError) Unwrap() error { return e.cause }

func (e *fieldError) Error() string {
	const maxPath = 200
	var path strings.Builder
	for _, step := range slices.Backward(e.steps) {
		path.WriteString(step)
	}
	return fmt.Sprintf("field %s: %v", clip(strings.TrimPrefix(path.String(), "."), maxPath), e.cause)
}

func inField(name string, err error) error { return within("."+name, err) }
func inItem(index int, err error) error    { return within("["+strconv.Itoa(index)+"]", err) }

func within(step string, err error) error {
	if e, ok := errors.AsType[*fieldError](err); ok {
		e.steps = append(e.steps, step)
		return e
	}
	return &fieldError{[]string{step}, err}
}

// depthOf returns how far inside a document err lies.
func depthOf(err error) int {
	if e, ok := errors.AsType[*fieldError](err); ok {
		return len(e.steps)
	}
	return 0
}

// A mismatch is a JSON value of another kind than the schema has there.
type mismatch struct {
	want  string
	found string
}

func (m *mismatch) Error() string { return "expected " + m.want + ", found " + clip(m.found, 40) }

// atOffset returns err as a fault of the innermost member or item of v that
// holds the byte at offset.
func atOffset(v gjson.Result, offset int, err error) error {
	if !v.IsObject() && !v.IsArray() {
		return err
	}
	index := 0
	v.ForEach(func(name, inner gjson.Result) bool {
		if offset >= inner.Index+len(inner.Raw) {
			index++
			return true
		}
		if v.IsArray() && offset >= inner.Index {
			err = inItem(index, atOffset(inner, offset, err))
		} else if v.IsObject() && offset >= name.Index {
			err = inField(name.Str, atOffset(inner, offset, err))
		}
		return false
	})
	return err
}

// clip keeps a message to one short line, whatever it quotes.
func clip(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return strings.Join(strings.Fields(text), " ")
}
