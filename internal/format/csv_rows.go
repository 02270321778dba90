package format

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// errMore says that a row goes on past what has been read.
var errMore = errors.New("the row is not complete")

// rowReader has encoding/csv read one row at a time from text that may still be arriving.
type rowReader struct {
	csv      *csv.Reader
	buffered *bufio.Reader
	eol      byte

	// text is being read, and nothing follows it where ended is true. Read has given out
	// at bytes of it, from a line that stops at lineEnd.
	text        []byte
	ended       bool
	at, lineEnd int
}

func newRowReader(l *CSVLayout) *rowReader {
	r := &rowReader{eol: l.eol()}
	r.buffered = bufio.NewReader(r)
	r.csv = csv.NewReader(r.buffered)
	r.csv.Comma, _ = utf8.DecodeRuneInString(l.Separator)
	r.csv.FieldsPerRecord, r.csv.ReuseRecord, r.csv.TrimLeadingSpace = -1, true, l.Padded
	return r
}

// Read gives out no more than a line, so that nothing is read past a row.
func (r *rowReader) Read(p []byte) (int, error) {
	if r.at == r.lineEnd {
		switch i := bytes.IndexByte(r.text[r.at:], r.eol); {
		case i >= 0:
			r.lineEnd += i + 1
		case !r.ended:
			return 0, errMore
		case r.at == len(r.text):
			return 0, io.EOF
		default:
			r.lineEnd = len(r.text)
		}
	}
	n := copy(p, r.text[r.at:r.lineEnd])
	if r.at += n; p[n-1] == r.eol {
		p[n-1] = '\n'
	}
	return n, nil
}

// row returns the cells of the first row of text, which are valid until the next call, and its
// size. An empty row has no cells. With errMore the size is 0.
func (r *rowReader) row(text []byte, ended bool) (cells []string, size int, err error) {
	line, _, complete := bytes.Cut(text, []byte{r.eol})
	if len(text) == 0 || !complete && !ended {
		return nil, 0, errMore
	} else if len(bytes.Trim(line, spaces+"\x1a")) == 0 { // DOS ends a file with Ctrl-Z
		return nil, min(len(line)+1, len(text)), nil
	}
	cells, size, err = r.parse(text, ended, false)
	// A quote inside a cell, as in 5" pipe, is text. A lazy reader would run on through later rows, so it gets only this one.
	if errors.Is(err, csv.ErrBareQuote) {
		whole := append(bytes.TrimSuffix(bytes.Clone(text[:size]), []byte{r.eol}), r.eol)
		if lazy, _, lazyErr := r.parse(whole, false, true); lazyErr == nil {
			cells, err = lazy, nil
		}
	}
	switch {
	case errors.Is(err, errMore):
		return nil, 0, err
	case err != nil:
		return nil, size, err
	case !slices.ContainsFunc(cells, isFilled):
		return nil, size, nil
	}
	cells[len(cells)-1] = strings.TrimSuffix(cells[len(cells)-1], "\r") // of lines that were converted to CRLF twice
	return cells, size, nil
}

func (r *rowReader) parse(text []byte, ended, lazy bool) (cells []string, size int, err error) {
	r.text, r.ended, r.at, r.lineEnd, r.csv.LazyQuotes = text, ended, 0, 0, lazy
	r.buffered.Reset(r)
	cells, err = r.csv.Read()
	return cells, r.at - r.buffered.Buffered(), err
}

// lines counts those that end in text.
func (r *rowReader) lines(text []byte) int64 { return int64(bytes.Count(text, []byte{r.eol})) }

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }
