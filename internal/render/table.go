package render

import (
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Align joins the cells of each row into columns, of which some may be flush right. A
// column that is empty takes no room, and the last cell of a row widens none but those.
func Align(table [][]string, right ...int) []string {
	var widths []int
	for _, row := range table {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if i < len(row)-1 || slices.Contains(right, i) {
				widths[i] = max(widths[i], ansi.StringWidth(cell))
			}
		}
	}
	lines := make([]string, len(table))
	for n, row := range table {
		for i, cell := range row {
			if slices.Contains(right, i) {
				cell = strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)) + cell
			}
			if i < len(row)-1 && widths[i] > 0 {
				cell = Pad(cell, widths[i]+2)
			}
			lines[n] += cell
		}
	}
	return lines
}

// Pad adds spaces after text until it takes so many columns.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

// blank is a cell whose value is not known, or does not apply.
const blank = "-"

// table draws rows under a heading, in which a name that starts with ">" is flush right.
// A column whose cells are all empty is left out, and in any other but the last an empty cell is
// blank. Nothing is cut off, so that names can be copied.
func (t Theme) table(heading []string, rows [][]string) string {
	var right []int
	names := make([]string, len(heading))
	for i, name := range heading {
		name, flush := strings.CutPrefix(name, ">")
		if flush {
			right = append(right, i)
		}
		if slices.ContainsFunc(rows, func(row []string) bool { return row[i] != "" }) {
			names[i] = t.Faint.Render(name)
			for _, row := range rows {
				if row[i] == "" && i < len(heading)-1 {
					row[i] = blank
				}
			}
		}
	}
	var out strings.Builder
	for _, line := range Align(append([][]string{names}, rows...), right...) {
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}

// known writes a number, unless it is negative.
func known(n int64, write func(int64) string) string {
	if n < 0 {
		return blank
	}
	return write(n)
}

// offset has no separators, so that it can be pasted into a command.
func offset(n int64) string { return strconv.FormatInt(n, 10) }
