package format

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"ksteady/internal/cell"
	"ksteady/internal/record"
	"ksteady/internal/text"
)

// csvValues returns a line for each entry, and at last any error.
func csvValues(src io.Reader, opts ReadOptions) (out string) {
	opts.Framing = CSV
	for r := NewReader(src, "", opts); ; {
		batch, err := r.Next(100)
		if errors.Is(err, io.EOF) {
			return out
		} else if err != nil {
			return out + err.Error()
		}
		for _, e := range batch.Entries {
			if e.Err != nil {
				out += fmt.Sprintf("%d: %v\n", e.Line, e.Err)
			} else {
				out += string(e.Value) + "\n"
			}
		}
	}
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const want = `{"id":"01","a":"1,5","b":"x\ny"}` + "\n" + `{"id":"2","a":"2,5","b":"5\" é"}` + "\n"
	const semicolons = "id;a;b\n01;1,5;\"x\ny\"\n2;2,5;5\" é\n"
	for name, input := range map[string]string{
		"commas":         "id,a,b\n01,\"1,5\",\"x\ny\"\n2,\"2,5\",\"5\"\" é\"",
		"padded":         "id, a, b\n01, \"1,5\", \"x\ny\"\n2, \"2,5\", 5\" é\n",
		"semicolons":     semicolons,
		"tabs":           strings.ReplaceAll(semicolons, ";", "\t"),
		"sep line":       "\ufeffsep=~\r\n" + strings.ReplaceAll(semicolons, ";", "~"),
		"CRLF":           strings.ReplaceAll(semicolons, "\n", "\r\n") + "\x1a",
		"CR":             strings.ReplaceAll(semicolons, "\n", "\r"),
		"title":          "Sales, March\n\n" + semicolons,
		"padded title":   ";;\nSales;;\nExported;today;\n;;\n" + semicolons + ";;\n \n",
		"empty columns":  ";id;a;b;;\n;01;1,5;\"x\ny\";;\n;2;2,5;5\" é\n",
		"header repeats": strings.Replace(semicolons, "\n2", "\nid;a;b\n2", 1),
	} {
		if got := csvValues(strings.NewReader(input), ReadOptions{}); got != want {
			t.Errorf("%s:\n%s", name, got)
		}
		if got := csvValues(iotest.OneByteReader(strings.NewReader(input)), ReadOptions{}); got != want {
			t.Errorf("%s, a byte at a time:\n%s", name, got)
		}
	}
}

func TestCSVThatIsOddOrWrong(t *testing.T) {
	for input, want := range map[string]string{
		"name\nAnn\n\nname\n":                          `{"name":"Ann"}` + "\n" + `{"name":"name"}` + "\n",
		"land,2025\nDE,1\n":                            `{"land":"DE","2025":"1"}` + "\n",
		"a,b\n":                                        "",
		"a,b,c\n1,2\n":                                 "2: the header has 3 cells, and this row has 2\n",
		"a,b\n1,2\n3,\"x\n4,5\n":                       `{"a":"1","b":"2"}` + "\n3: a quote is out of place, in a row that ends on line 4\n",
		"a,b\n1,2,3,4\n5,6,7,8\n":                      `line 2 looks like data, and not like a header: "1,2,3,4"`,
		"price\n1,5\n2,5\n":                            `line 2 looks like data, and not like a header: "1,5"`,
		"name\nLee, Ann\nDoe, Jo\n":                    "line 1 could be a title, or the header of a single column",
		",a,b\n0,x,y\n1,z,w\n":                         "column 1 has a value, and no name in the header on line 1",
		"name,city\nAnn,Lee,Rome,IT\nJo,Doe,Oslo,NO\n": "line 1 could be a title, or a header with fewer cells than its rows",
		"tags\nred;blue\ngreen;pink\nblack;white\n":    "line 1 could be a title, or the header of a single column",
		"Customer,Acme\n,\nid,amount\n1,10\n2,20\n":    "line 1 could be a title, or the header",
		"a,a\n1,2\n":                                   `the header on line 1 has two columns named "a"`,
		"Saved,2026-01-01\n\nid,a\n1,x\n":              `line 1 looks like data, and not like a header: "Saved,2026-01-01"`,
		"Saved,2026-01-01\nid,a\n1,x\n":                `line 1 looks like data, and not like a header: "Saved,2026-01-01"`,
	} {
		if got := csvValues(strings.NewReader(input), ReadOptions{}); got != want {
			t.Errorf("%q:\n%s", input, got)
		}
	}
}

func TestCSVTotalsAreNoRecord(t *testing.T) {
	for row, totals := range map[string]bool{
		"Total;;3": true, ";Grand Total:;1.234,50 €": true, "Summe;2;$3": true, "合計;;3": true, "Total; $-  ; $30.00 ": true, "East Total;;3:30": true,
		"Total;Paris;3": false, "Total;FR001;3": false, "total;2;3": false, "Totality;;3": false, "Total;;": false, "7;Total;3": false,
	} {
		input := "name;city;amount\nAnn;Rome;1\nJo;Oslo;2\n" + row + "\n"
		if got := csvValues(strings.NewReader(input), ReadOptions{}); strings.HasSuffix(got, "4: "+errTotals.Error()+"\n") != totals {
			t.Errorf("%s:\n%s", row, got)
		}
		if got := csvValues(strings.NewReader(input), ReadOptions{CSV: CSVOptions{KeepTotals: true}}); strings.Count(got, "{") != 3 {
			t.Errorf("%s, waived:\n%s", row, got)
		}
	}
}

// A job may be killed after any row, and goes on from a position that has been through JSON.
func TestCSVResumesAfterEveryRow(t *testing.T) {
	const table, want = "表;\r\nid;名\r\n1;\"能\r\nソ\"\r\n\r\n2\r\n3;表", `3 {"id":"1","名":"能\nソ"},6 ,7 {"id":"3","名":"表"},`
	for _, c := range []struct{ savedAs, mark, named string }{
		{"utf-8", "", "utf-8"}, {"shift_jis", "", "shift_jis"}, {"gb18030", "", "gb18030"}, {"utf-16be", "", "utf-16be"},
		{"utf-16le", "\ufeff", "utf-8"}, {"utf-8", "\ufeff", "shift_jis"},
	} {
		file, got := c.mark+table, ""
		if saved, _ := text.ParseCharset(c.savedAs); saved.Encoding != nil {
			file, _ = saved.NewEncoder().String(file)
		}
		named, err := text.ParseCharset(c.named)
		for at := new(Position); err == nil; {
			r := NewReader(strings.NewReader(file[at.Offset:]), "", ReadOptions{Framing: CSV, Charset: named, Resume: at})
			batch, readErr := r.Next(1)
			if err = readErr; err == nil {
				got += fmt.Sprintf("%d %s,", batch.Entries[0].Line, batch.Entries[0].Value)
				stored, _ := json.Marshal(r.Position())
				at = new(Position)
				err = json.Unmarshal(stored, at)
			}
		}
		if got != want || !errors.Is(err, io.EOF) {
			t.Errorf("%+v: %s %v", c, got, err)
		}
	}
}

func TestCSVNumbersAreNotGuessed(t *testing.T) {
	opts := ReadOptions{CSV: CSVOptions{Fields: []cell.Field{{Name: "n", Kind: cell.Number, Exact: true}}}}
	for rows, want := range map[string]string{
		"a,2.500\nb,1.5\n":     `{"id":"a","n":2.500}` + "\n" + `{"id":"b","n":1.5}` + "\n",
		"a,\"1,5\"\n":          `{"id":"a","n":1.5}` + "\n",
		"a,2.500\nb,\"1,5\"\n": `line 2: n: "2.500" could be 2.500 or 2500`,
		"a,1.23E+15\n":         `2: n: "1.23E+15" may have lost digits` + "\n",
	} {
		if got := csvValues(strings.NewReader("id,n\n"+rows), opts); got != want {
			t.Errorf("%q:\n%s", rows, got)
		}
	}
}

func TestCSVStartsNoFormulaWhereverItIsSplit(t *testing.T) {
	for _, c := range [][3]string{
		{",", "x;=1+1", `"x;'=1+1"`}, {",", "x\t @a()\n\"=b", "\"x\t' @a()\n'\"\"=b\""}, {",", "a;b", `"a;b"`},
		{",", `["x;=1",-2]`, `"[""x;'=1"",-2]"`}, {";", "x;=1+1", `"x;=1+1"`}, {"|", "=a|b", `"'=a|b"`},
	} {
		_, rows := Columns{NewColumn("@offset"), NewColumn("@value")}.CSV(c[0], false, false)
		if got := string(rows(nil, &record.Record{Value: []byte(c[1])})); got != "0"+c[0]+c[2]+"\n" {
			t.Errorf("%q gives %q", c, got)
		}
	}
}

func TestCSVCellsStayText(t *testing.T) {
	_, row := Columns{NewColumn("a", "a")}.CSV(",", false, false)
	for value, want := range map[string]string{
		`"x;=1+1;@SUM(A1)"`:  `"x;'=1+1;'@SUM(A1)"`,
		`["x;=1;"]`:          `"[""x;'=1;""]"`,
		`"1;-2;@ann;q=1"`:    `"1;-2;@ann;q=1"`,
		`"\u003d1 \ud83d\/"`: "'=1 \ufffd/",
	} {
		if got := row(nil, &record.Record{Value: []byte(`{"a":` + value + `}`)}); string(got) != want+"\n" {
			t.Errorf("%s gives %s", value, got)
		}
	}
}

func TestBytesOutsideTheCharsetAreRefused(t *testing.T) {
	charset, _ := text.ParseCharset("shift_jis")
	for _, framing := range []Framing{Lines, Envelopes, JSONDocuments} {
		input := strings.NewReader("{\"value\":\"\x83 \"}\n{\"value\":\"\x83\x5c\\ufffd\"}\n")
		batch, err := NewReader(input, "", ReadOptions{Framing: framing, Charset: charset}).Next(2)
		if e := batch.Entries; err != nil || len(e) != 2 || fmt.Sprint(e[0].Err) != "the record is not Shift_JIS" || e[1].Err != nil {
			t.Errorf("%q: %+v, %v", framing, e, err)
		}
	}
}
