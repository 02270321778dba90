package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"ksteady/internal/cell"
	"ksteady/internal/filter"
	"ksteady/internal/format"
	"ksteady/internal/pipe"
	"ksteady/internal/schema"
	"ksteady/internal/text"
)

// registerCSV adds the flags for tables, and those that they share with other text.
func (o *produceOptions) registerCSV(cmd *cobra.Command) {
	f, c := cmd.Flags(), &o.input.Format.CSV
	f.BoolVar(&o.csv, "csv", false, "read CSV: each row becomes a JSON object that the header names")
	f.StringVar(&o.keyPath, "key-field", "", "take the key from this column of a CSV row, or this `PATH` in a JSON value")
	f.Var(parsed(&o.input.Format.Charset, "NAME", text.ParseCharset), "encoding", "the character set of input that is not Unicode, such as windows-1252")
	f.Var(parsed(&c.Separator, "CHAR", parseSeparator), "separator", "with --csv, what divides the cells (default: found in the file)")
	f.Var(parsed(&c.HeaderLine, "N", parseLimit), "header-line", "with --csv, the line that names the columns (default: found in the file)")
	choice(cmd, f, &c.Locale.Decimal, "decimal", "", "with --csv and a schema, the mark before a fraction", cell.Point, cell.Comma)
	choice(cmd, f, &c.Locale.DateOrder, "date-order", "", "with --csv and a schema, how to read 01/02/2026", cell.DayFirst, cell.MonthFirst)
	f.Var(parsed(&c.Locale.Zone, "ZONE", time.LoadLocation), "time-zone", "with --csv and a schema, the zone of times that name none, such as UTC or Europe/Berlin")
	completeFlag(cmd, "encoding", cobra.FixedCompletions([]string{"windows-1252", "windows-1250", "windows-1251", "macintosh", "shift_jis", "gbk"}, cobra.ShellCompDirectiveNoFileComp))
}

func parseSeparator(text string) (string, error) {
	separator, err := format.Unescape(text)
	if err == nil && (!utf8.Valid(separator) || utf8.RuneCount(separator) != 1 || strings.ContainsAny(string(separator), "\"\r\n\x00\ufffd")) {
		err = errors.New(`write one character, such as ';' or '\t'`)
	}
	return string(separator), err
}

func (a *app) checkCSV(cmd *cobra.Command, o *produceOptions) error {
	err := cmp.Or(
		notEmpty(cmd, "key-field", "time-zone"),
		atMostOne(cmd, "csv", "delimiter", "whole", "length-prefixed", "json"),
		atMostOne(cmd, "key-delimiter", "csv"),
		atMostOne(cmd, "key-delimiter", "key-field"),
		atMostOne(cmd, "csv", "tombstones"),
		atMostOne(cmd, "csv", "value-type"),
		atMostOne(cmd, "encoding", "delimiter", "whole", "length-prefixed"),
		needs(cmd, o.csv, "--csv", "separator", "header-line"),
		needs(cmd, o.csv && o.schemas.value.ref != schema.Ref{}, "--csv and --value-schema, without which cells stay strings", "decimal", "date-order", "time-zone"),
	)
	c := &o.input.Format.CSV
	c.Key, c.KeyOptional = o.keyPath, o.route.Key != nil
	c.OnTitle = func(file string, line int64) {
		a.console.Note(fmt.Sprintf("the header of %s is on line %d; what is above it is not sent", cmp.Or(file, "the input"), line))
	}
	if err == nil && o.keyPath != "" && !o.csv {
		if o.keyField, err = filter.ParseField(o.keyPath); err != nil {
			err = fmt.Errorf("--key-field: %w", err)
		}
	}
	return err
}

// typeColumns gives the columns the types of a schema, if there is one, and has the files judged again with those.
func (o *produceOptions) typeColumns(s *schema.Schema) error {
	if !o.csv || s == nil {
		return nil
	}
	o.input.Format.CSV.Fields = s.Fields()
	if _, err := o.input.Vet(); err != nil {
		return codedError{err, exitUsage}
	}
	return nil
}

// csvSettings leaves out the separator and the header, which a checkpoint keeps for each file.
func (o *produceOptions) csvSettings() pipe.Settings {
	l := &o.input.Format.CSV.Locale
	return pipe.Settings{
		"key field": when(o.keyPath != "", strconv.Quote(o.keyPath)), "character set": o.input.Format.Charset.Name,
		"decimal mark": string(l.Decimal), "order of dates": string(l.DateOrder), "time zone": when(l.Zone != nil, l.Zone.String()),
	}
}
