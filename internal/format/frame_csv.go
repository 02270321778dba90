package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"ksteady/internal/cell"
	"ksteady/internal/hint"
	"ksteady/internal/record"
)

// CSVOptions says how rows become records.
type CSVOptions struct {
	// Separator and HeaderLine are found in each file, unless they are set.
	Separator  string
	HeaderLine int64
	// Key, unless empty, names the column that has the keys. A row with nothing there is bad, unless KeyOptional is set.
	Key         string
	KeyOptional bool
	// Fields give their names and types to the columns that match them. Any other column is text.
	Fields []cell.Field
	Locale cell.Locale
	// KeepTotals takes a row of totals for one like any other.
	KeepTotals bool
	// OnTitle, where set, is told the line of a header that has text above it.
	OnTitle func(file string, headerLine int64)
}

const (
	// minRowLimit is how far a row is followed at least, so that one which is merely too large can be saved.
	minRowLimit = 16 << 20

	quoteHint    = `a cell that starts with a quote must end with one, and a quote inside it is written twice`
	encodingHint = "name the file's character set with {encoding}, such as windows-1252, or save it as CSV UTF-8"
)

// csvFramer makes a JSON object of each row.
type csvFramer struct {
	in   *source
	opts ReadOptions
	file string
	// layout is nil until the header has been passed. fields has an element for each of its columns.
	layout *CSVLayout
	rows   *rowReader
	fields []cell.Field
	key    int
	// count and unended are as in a delimitedFramer.
	count   int64
	unended bool
	// scanned is how many pending bytes are known to hold no complete row.
	scanned int
	// arena has room for values, and object is where each is put together.
	arena, object []byte
}

func (f *csvFramer) position(p *Position) { p.Line, p.Unended, p.CSV = f.count, f.unended, f.layout }

func (f *csvFramer) next(e *record.Entry) bool {
	in := f.in
	if in.err == nil && !bytes.ContainsAny(in.pending[f.scanned:], "\r\n") && f.layout != nil {
		return f.await(e)
	}
	if f.rows == nil {
		if err := f.begin(); err != nil {
			in.pending, in.err = nil, record.Refusal{Err: err}
			return false
		} else if f.rows == nil {
			return f.await(e)
		}
	}
	for {
		cells, size, err := f.rows.row(in.pending, in.ended())
		if size == 0 {
			return f.await(e)
		}
		raw, continued := in.take(size).data, f.unended
		e.Line = f.count + 1
		if continued {
			e.Line--
		}
		f.pass(raw)
		switch input := (frame{data: bytes.TrimRight(raw, "\r\n")}); {
		case continued && len(input.data) > 0:
			reject(e, input, errContinued)
		case err != nil:
			reject(e, input, hint.With(fmt.Errorf("a quote is out of place, in a row that ends on line %d", f.count), quoteHint))
		case cells == nil, len(cells) > 1 && slices.Equal(cells, f.layout.Columns): // files that were joined repeat their header
			continue
		default:
			if err := f.check(raw, cells); err != nil {
				reject(e, input, err)
			} else {
				f.fill(e, cells)
			}
		}
		return true
	}
}

// pass counts the lines of text that has been taken.
func (f *csvFramer) pass(text []byte) {
	if f.count += f.rows.lines(text); f.unended {
		f.count--
	}
	if f.scanned, f.unended = 0, text[len(text)-1] != f.layout.eol(); f.unended {
		f.count++
	}
}

// await is next where no row is complete.
func (f *csvFramer) await(e *record.Entry) bool {
	in := f.in
	if limit := max(in.hold, minRowLimit); in.err == nil && len(in.pending) > limit {
		in.err = hint.With(fmt.Errorf("the row on line %d goes on past %d MiB", f.count+1, limit>>20), quoteHint)
	}
	if f.scanned = len(in.pending); in.err == nil || in.ended() || !in.holding() || f.opts.Resume != nil {
		return false
	}
	e.Line, f.scanned = f.count+1, 0
	reject(e, in.takeAll(), cutShort(in.err))
	return true
}

// begin sets f.rows once the layout is known.
func (f *csvFramer) begin() error {
	if f.layout != nil {
		return f.adopt(f.layout)
	}
	in := f.in
	found, err := findLayout(in.pending, in.ended(), &f.opts.CSV)
	if found == nil && err == nil {
		return nil
	}
	var line int
	for text := range bytes.Lines(in.pending[:bytes.LastIndexAny(in.pending, "\r\n")+1]) {
		if line++; !f.decoded(text) {
			return f.undecoded(fmt.Sprint("line ", line))
		}
	}
	if err == nil {
		err = f.adopt(&found.CSVLayout)
	}
	if err == nil {
		err = f.checkLocale(found.body)
	}
	if err != nil {
		return err
	}
	if len(found.body) == 0 { // what a later run finds may show that this was a title
		f.layout, f.rows = nil, nil
		return nil
	}
	if f.pass(in.take(found.header.end).data); len(found.title) > 0 && f.opts.CSV.HeaderLine == 0 && f.opts.CSV.OnTitle != nil {
		f.opts.CSV.OnTitle(f.file, found.header.line)
	}
	return nil
}

// adopt matches the columns of a layout with the fields and the key.
func (f *csvFramer) adopt(layout *CSVLayout) error {
	o := &f.opts.CSV
	var names []string
	for _, field := range o.Fields {
		names = append(names, field.Name)
	}
	f.fields, f.key = make([]cell.Field, len(layout.Columns)), -1
	for i, column := range layout.Columns {
		f.fields[i].Name = column
		if j := cell.Match(column, names); j >= 0 && column != "" && cell.Match(names[j], layout.Columns) == i {
			f.fields[i] = o.Fields[j]
		}
	}
	if o.Key != "" {
		if f.key = cell.Match(o.Key, layout.Columns); f.key < 0 {
			return hint.With(fmt.Errorf("it has no column %q to take the keys from", o.Key), "its columns are %.200q", strings.Join(layout.Columns, ", "))
		}
	}
	// Where a comma is the decimal mark, most spreadsheets separate cells with something else.
	f.layout, f.rows, o.Locale.PointByDefault = layout, newRowReader(layout), layout.Separator == "," && !layout.DecimalComma
	return nil
}

// checkLocale finds a missing option before any row is sent, so that the whole file can be sent with it.
func (f *csvFramer) checkLocale(sample []sampleRow) error {
	for _, row := range sample {
		for i := 0; i < len(row.cells) && fits(f.layout.Columns, row.cells); i++ {
			_, err := f.opts.CSV.Locale.Read(&f.fields[i], row.cells[i])
			if errors.Is(err, cell.ErrDecimalComma) {
				f.layout.DecimalComma, f.opts.CSV.Locale.PointByDefault = true, false
				return f.checkLocale(sample)
			} else if _, ambiguous := errors.AsType[cell.AmbiguousError](err); ambiguous {
				return fmt.Errorf("line %d: %w", row.line, err)
			}
		}
	}
	return nil
}

// decoded reports whether text is in the character set that it was taken to be in.
func (f *csvFramer) decoded(text []byte) bool {
	return utf8.Valid(text) && !f.in.misread(text)
}

func (f *csvFramer) undecoded(what string) error {
	return hint.With(fmt.Errorf("%s is not %s", what, cmp.Or(f.opts.Charset.Name, "UTF-8")), encodingHint)
}

// check returns why a row can be no object.
func (f *csvFramer) check(raw []byte, cells []string) error {
	columns := f.layout.Columns
	if !fits(columns, cells) {
		return hint.With(fmt.Errorf("the header has %d cells, and this row has %d", len(columns), len(cells)), "a cell that holds %q or a line break needs quotes around it", f.layout.Separator)
	} else if !f.decoded(raw) {
		return f.undecoded("the row")
	}
	for i, text := range cells {
		if columns[i] == "" && isFilled(text) {
			return errors.New(nameless(i))
		}
	}
	return nil
}

// fill makes e the record of a row. A cell that does not fit its field stays a string, for the user to mend in the failed file.
func (f *csvFramer) fill(e *record.Entry, cells []string) {
	o, object := &f.opts.CSV, f.object[:0]
	object = append(object, '{')
	for i, text := range cells {
		field := &f.fields[i]
		value, err := o.Locale.Read(field, text)
		if err != nil {
			e.Refuse(err)
		}
		if field.Name == "" || value == (cell.Value{}) {
			continue
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		if object = append(appendLabel(object, field.Name, false), ':'); value.String {
			object = appendLabel(object, value.Text, false)
		} else {
			object = append(object, value.Text...)
		}
	}
	if object = append(object, '}'); !o.KeepTotals && isTotals(cells) {
		e.Refuse(errTotals)
	}
	if f.object, e.Value = object, f.keep(object); f.key >= 0 && isFilled(cells[f.key]) {
		e.Key = f.keep(bytesOf(cells[f.key]))
	} else if f.key >= 0 && !o.KeyOptional {
		e.Refuse(NoKey(o.Key))
	}
	applyOptions(e, &f.opts)
}

func (f *csvFramer) keep(data []byte) []byte {
	if len(data) > len(f.arena) {
		f.arena = make([]byte, max(len(data), blockSize))
	}
	kept := f.arena[:len(data):len(data)]
	f.arena = f.arena[copy(kept, data):]
	return kept
}

// NoKey is the error of a record that has nothing in the field for its key.
func NoKey(field string) error {
	return hint.With(fmt.Errorf("it has no %s to take the key from", field), "{key} KEY gives such records a key")
}
