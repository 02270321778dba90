package shell

import (
	"bytes"
	"strings"
)

// maxLastLine is how much of a command's stderr a LastLine keeps.
const maxLastLine = 500

// LastLine is a writer that keeps the end of what a command says.
type LastLine struct{ tail []byte }

func (l *LastLine) Write(p []byte) (int, error) {
	l.tail = append(l.tail, p[max(len(p)-maxLastLine, 0):]...)
	l.tail = append(l.tail[:0], l.tail[max(len(l.tail)-maxLastLine, 0):]...)
	return len(p), nil
}

// Take returns the last line that is not blank, and forgets it.
func (l *LastLine) Take() string {
	text := bytes.TrimSpace(l.tail)
	l.tail = l.tail[:0]
	return strings.ToValidUTF8(string(text[bytes.LastIndexByte(text, '\n')+1:]), "")
}
