package shell

import (
	"fmt"
	"strings"
	"testing"
)

func TestLastLine(t *testing.T) {
	var last LastLine
	fmt.Fprint(&last, "first\nsec")
	fmt.Fprint(&last, "ond\r\n \n")
	if got := last.Take() + "|" + last.Take(); got != "second|" {
		t.Errorf("got %q", got)
	}
	// The cut falls inside a character.
	fmt.Fprint(&last, strings.Repeat("界", maxLastLine))
	if got := last.Take(); got != strings.Repeat("界", maxLastLine/3) {
		t.Errorf("of a long line it kept %q", got)
	}
}
