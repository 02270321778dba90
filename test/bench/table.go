package main

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// table is a heading and its rows, all of one length.
type table [][]string

// String renders Markdown that also lines up as plain text. The first column
// names the rows, and the others hold figures, so they are set to the right.
func (t table) String() string {
	widths := make([]int, len(t[0]))
	for _, row := range t {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for n, row := range t {
		fmt.Fprintf(&text, "| %-*s |", widths[0], row[0])
		for i := 1; i < len(row); i++ {
			fmt.Fprintf(&text, " %*s |", widths[i], row[i])
		}
		if n == 0 {
			text.WriteString("\n|" + strings.Repeat("-", widths[0]+2) + "|")
			for _, width := range widths[1:] {
				text.WriteString(strings.Repeat("-", width+1) + ":|")
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}
