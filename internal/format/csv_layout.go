package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"ksteady/internal/hint"
)

// CSVLayout is what the beginning of a CSV file says about the rest. Its JSON is stored in checkpoints.
type CSVLayout struct {
	Separator string `json:"separator"`
	// Padded is true where a space follows each separator, and CR where lines end in CR alone.
	Padded bool `json:"padded,omitempty"`
	CR     bool `json:"cr,omitempty"`
	// DecimalComma is true where a number has one, although commas separate the cells.
	DecimalComma bool `json:"decimal_comma,omitempty"`
	// Columns has "" for a column that the header does not name.
	Columns []string `json:"columns"`
}

func (l *CSVLayout) eol() byte {
	if l.CR {
		return '\r'
	}
	return '\n'
}

// The layout is judged by at most sampleRows rows after any line that is named as the header.
const sampleRows = 100

var (
	separators = []string{",", ";", "\t", "|"}
	sepLine    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^"?(?i:sep)=([^"\r\n])"?[,;\t]*(?:\r?\n|\r)`) })
	// dataText matches numbers, dates and times.
	dataText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*[-+]?\d[\d.,:/ TZ+-]*$`) })
)

const headerHint = "the first row must name the columns; {header-line} N says which line does"

// sampleRow is a row that is not empty. It has no cells where it cannot be parsed.
type sampleRow struct {
	cells []string
	// line is its first, and end the offset after it.
	line int64
	end  int
	// filled counts its cells that are not empty, of which first is the first.
	filled, first int
	// gap is true where an empty row follows.
	gap bool
}

func (r *sampleRow) hasData() bool { return slices.ContainsFunc(r.cells, dataText().MatchString) }

// reading is the beginning of a file, as it looks with one separator.
type reading struct {
	CSVLayout
	title  []sampleRow
	header sampleRow
	body   []sampleRow
	// misfits counts the rows of the body that are not as wide as the header.
	misfits int
	// doubtful is true where a row of the title could be a header that is too short.
	doubtful bool
}

// findLayout returns the best reading of text. That is nil where text has no row, or more of it is needed.
func findLayout(text []byte, ended bool, opts *CSVOptions) (*reading, error) {
	afterCR := bytes.TrimLeft(text[max(bytes.IndexAny(text, "\r\n"), 0):], "\r")
	cr := bytes.IndexByte(text, '\r') >= 0 && !bytes.HasPrefix(afterCR, newline) && (len(afterCR) > 0 || ended)
	candidates, start := separators, 0
	if m := sepLine().FindSubmatch(text); m != nil {
		candidates, start = []string{string(m[1])}, len(m[0])
	}
	if opts.Separator != "" {
		candidates = []string{opts.Separator}
	}
	var readings []*reading
	for _, separator := range candidates {
		if r := readWith(CSVLayout{Separator: separator, CR: cr}, text, start, ended, opts.HeaderLine); r != nil {
			readings = append(readings, r)
		}
	}
	if len(readings) == 0 {
		if ended && opts.HeaderLine > 0 && !isBlank(text) {
			return nil, fmt.Errorf("no row starts on line %d, which is to be the header", opts.HeaderLine)
		}
		return nil, nil
	}
	slices.SortStableFunc(readings, (*reading).compare)
	best := readings[0]
	// Until a row of several cells fits the header, all so far may be a title.
	if confirmed := len(best.body) > best.misfits && (len(best.header.cells) > 1 || opts.HeaderLine > 0); !confirmed && !ended && len(best.body) < sampleRows/2 {
		return nil, nil
	}
	if len(readings) > 1 && len(best.header.cells) > 1 && best.compare(readings[1]) == 0 {
		return nil, hint.With(fmt.Errorf("its cells could be separated by %q or by %q", best.Separator, readings[1].Separator), "say which with {separator}")
	}
	return best, best.check(opts.HeaderLine > 0)
}

// compare puts the likelier reading first.
func (r *reading) compare(other *reading) int {
	against := func(r *reading) (n int) {
		for _, unlikely := range []bool{len(r.header.cells) < 2, r.misfits > 0 && r.misfits == len(r.body), r.header.hasData(), r.header.cells == nil} {
			if n *= 2; unlikely {
				n++
			}
		}
		return n
	}
	return cmp.Or(cmp.Compare(against(r), against(other)), cmp.Compare(r.misfits, other.misfits), cmp.Compare(r.header.line, other.header.line))
}

// readWith returns nil where it finds no header.
func readWith(layout CSVLayout, text []byte, start int, ended bool, headerLine int64) *reading {
	rows := sampleOf(&layout, text, start, ended, headerLine)
	r := &reading{CSVLayout: layout}
	at := slices.IndexFunc(rows, func(row sampleRow) bool { return row.line == headerLine })
	if headerLine == 0 {
		at, r.doubtful = titleOf(rows)
	}
	if at < 0 || at == len(rows) {
		return nil
	}
	r.title, r.header, r.body = rows[:at], rows[at], rows[at+1:]
	if cells := r.header.cells; !r.Padded && r.Separator != "\t" && len(cells) > 1 && !slices.ContainsFunc(cells[1:], func(name string) bool { return !strings.HasPrefix(name, " ") }) {
		layout.Padded = true
		return readWith(layout, text, start, ended, headerLine)
	}
	for _, name := range r.header.cells {
		r.Columns = append(r.Columns, strings.TrimSpace(name))
	}
	for _, row := range r.body {
		if !fits(r.Columns, row.cells) {
			r.misfits++
		}
	}
	return r
}

// fits reports whether a row is as wide as the header, but for nameless columns at the end of that.
func fits(columns, cells []string) bool {
	return len(cells) <= len(columns) && !slices.ContainsFunc(columns[len(cells):], isFilled)
}

func sampleOf(layout *CSVLayout, text []byte, at int, ended bool, headerLine int64) (rows []sampleRow) {
	reader := newRowReader(layout)
	for line, counted := 1+reader.lines(text[:at]), 0; counted < sampleRows; {
		cells, size, err := reader.row(text[at:], ended)
		if size == 0 {
			break
		}
		row := sampleRow{cells: slices.Clone(cells), line: line, end: at + size, first: slices.IndexFunc(cells, isFilled)}
		for _, cell := range cells {
			if isFilled(cell) {
				row.filled++
			}
		}
		if cells != nil || err != nil {
			if rows = append(rows, row); line >= headerLine {
				counted++
			}
		} else if len(rows) > 0 {
			rows[len(rows)-1].gap = true
		}
		line, at = line+reader.lines(text[at:row.end]), row.end
	}
	return rows
}

// titleOf counts the rows above the table, which have much less in them than it has.
func titleOf(rows []sampleRow) (n int, doubtful bool) {
	// The table has the commonest width. Its fullest row says which columns it uses.
	var table sampleRow
	widths, width := make(map[int]int), 0
	for _, row := range rows {
		if widths[len(row.cells)]++; widths[len(row.cells)] >= widths[width] {
			width = len(row.cells)
		}
	}
	for _, row := range rows {
		if len(row.cells) == width && row.filled > table.filled {
			table = row
		}
	}
	for ; table.filled > 1 && rows[n].line < table.line; n++ {
		row := rows[n]
		apart := slices.ContainsFunc(rows[n:], func(r sampleRow) bool { return r.gap && r.line < table.line })
		switch left := row.first <= table.first; {
		case row.filled <= 1 && (left || table.filled > 2):
		case left && 2*row.filled <= table.filled, apart && (len(row.cells) != width || left && row.filled == 2), strings.HasPrefix(row.cells[0], "#") && len(row.cells) != width:
			doubtful = true
		default:
			return n, doubtful
		}
	}
	return n, doubtful
}

// check refuses a header that cannot name the members of an object and, unless the user has
// chosen it, one that may be none.
func (r *reading) check(chosen bool) error {
	h := &r.header
	switch {
	case h.cells == nil:
		return hint.With(fmt.Errorf("the header on line %d has a quote out of place", h.line), quoteHint)
	case chosen:
	case dataText().MatchString(h.cells[h.first]), h.hasData() && (r.doubtful || h.gap || len(r.body) > 0 && r.body[0].filled >= h.filled && !r.body[0].hasData()):
		return hint.With(fmt.Errorf("line %d looks like data, and not like a header: %.60q", h.line, strings.Join(h.cells, r.Separator)), headerHint)
	case r.shortHeader() != nil:
		return hint.With(fmt.Errorf("line %d could be a title, or a header with fewer cells than its rows", r.shortHeader().line), "{header-line} N says which line is the header")
	case h.gap && len(r.body) > 1 && r.body[0].filled >= h.filled && !r.body[0].hasData() && r.body[1].hasData():
		return hint.With(fmt.Errorf("line %d could be a title, or the header", h.line), "{header-line} N says which line is the header")
	case r.mayBeOneColumn():
		return hint.With(fmt.Errorf("line %d could be a title, or the header of a single column", r.title[0].line), "{header-line} N says which line is the header, and {separator} what divides the cells")
	}
	for i, name := range r.Columns {
		if name != "" && slices.Contains(r.Columns[:i], name) {
			return hint.With(fmt.Errorf("the header on line %d has two columns named %.40q", h.line, name), "rename one; if that line is no header, {header-line} N says which is")
		}
		if name == "" && slices.ContainsFunc(r.body, func(row sampleRow) bool { return len(row.cells) == len(r.Columns) && isFilled(row.cells[i]) }) {
			return hint.With(errors.New(nameless(i)+fmt.Sprintf(" on line %d", h.line)), "give it a name; if that line is no header, {header-line} N says which is")
		}
	}
	return nil
}

// mayBeOneColumn reports whether the title could be the name of a column whose cells have the separator in them.
func (r *reading) mayBeOneColumn() bool {
	if len(r.title) != 1 || len(r.title[0].cells) != 1 || r.title[0].gap {
		return false
	}
	name := r.title[0].cells[0]
	return r.Padded || !strings.ContainsAny(name, " #") && (name == strings.ToLower(name) || !slices.ContainsFunc(r.body, func(row sampleRow) bool { return row.hasData() }))
}

// shortHeader returns a row of the title that has several cells, is no comment, and has no empty row between it and the table.
func (r *reading) shortHeader() *sampleRow {
	for _, row := range slices.Backward(r.title) {
		if row.gap {
			break
		} else if row.filled > 1 && !strings.HasPrefix(row.cells[0], "#") {
			return &row
		}
	}
	return nil
}

func nameless(column int) string {
	return fmt.Sprintf("column %d has a value, and no name in the header", column+1)
}
