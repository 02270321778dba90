//go:build kafka

package e2e

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"ksteady/test/proc"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.1000s\nwant %.1000s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// says checks for some text on the standard error of a process.
func says(t *testing.T, p *proc.Process, want string) {
	t.Helper()
	if !strings.Contains(p.Err.String(), want) {
		t.Errorf("%q did not say %q", p.Args[1:], want)
	}
}

// inOrder compares lines, and shows where they part.
func inOrder(t *testing.T, what string, got, want []string) {
	t.Helper()
	if slices.Equal(got, want) {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	from := func(lines []string) []string { return lines[at:min(at+5, len(lines))] }
	t.Errorf("%s: got %d lines, want %d; from line %d:\n got %.200q\nwant %.200q", what, len(got), len(want), at+1, from(got), from(want))
}

// inAnyOrder compares lines that come from several partitions.
func inAnyOrder(t *testing.T, what string, got, want []string) {
	t.Helper()
	inOrder(t, what+", sorted", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}
