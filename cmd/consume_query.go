package cmd

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"ksteady/internal/client/consume"
	"ksteady/internal/filter"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/jq"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/render"
	"ksteady/internal/stream"
)

// sortOrder is the value of consume's --sort.
type sortOrder string

const sortByTime sortOrder = "time"

// query is the flags of consume that say what to print of the records, and in which order.
type query struct {
	jq        *jq.Program
	columns   format.Columns
	csv       bool
	separator string
	sort      sortOrder
	// header comes before the rows of CSV.
	header []byte
	// shaping are the stages for the filter and the columns.
	shaping []pipe.Stage
}

// registerJQ adds --jq to a command, which does something with the results.
func registerJQ(cmd *cobra.Command, program **jq.Program, does string) {
	cmd.Flags().Var(parsed(program, "FILTER", func(text string) (*jq.Program, error) {
		if *program != nil {
			return nil, errors.New("there is a filter already; join the two with |")
		}
		return jq.Compile(text)
	}), "jq", "run a jq filter on each envelope, whose .key and .value are parsed where they are JSON, and "+does+" the results")
}

func (q *query) registerQuery(cmd *cobra.Command) {
	f := cmd.Flags()
	registerJQ(cmd, &q.jq, "print")
	f.Var(parsed(&q.columns, "LIST", func(text string) (format.Columns, error) { return filter.AppendColumns(q.columns, text) }),
		"fields", "print only these, as JSON: paths as in --where, and @key, @value, @headers, @topic, @partition, @offset, @timestamp")
	f.BoolVar(&q.csv, "csv", false, "print the --fields as CSV, with a header")
	f.Var(parsed(&q.separator, "CHAR", parseSeparator), "separator", "with --csv, what divides the cells (default: a comma)")
	choice(cmd, f, &q.sort, "sort", "", "merge the partitions and topics of a read that ends, keeping each one's order", sortByTime)
}

func (o *consumeOptions) checkQuery(cmd *cobra.Command) error {
	c := &o.consumer
	if o.csv && o.columns == nil {
		return hint.With(errors.New("--csv needs --fields, which are its columns"), "write them as in --fields @timestamp,@key,customer.id")
	}
	c.ByTime = o.sort == sortByTime && o.tail == 0 // the newest records are in that order as it is
	return cmp.Or(
		atMostOne(cmd, "fields", "format", "pretty", "length-prefixed", "delimiter"),
		atMostOne(cmd, "fields", "key-delimiter"),
		atMostOne(cmd, "csv", "json"), atMostOne(cmd, "csv", "exec"),
		needs(cmd, o.csv, "--csv", "separator"),
		atMostOne(cmd, "sort", "group", "share-group", "latest", "append-to"),
		needs(cmd, c.End.Kind != consume.Unset || o.tail > 0 || o.archive.location != "", "a read that ends: add -e or --until", "sort"),
	)
}

// checkOutput sets the format, and the stages that go with it.
func (a *app) checkOutput(o *consumeOptions) (err error) {
	terminal := o.prints() && render.IsTerminal(a.stdout)
	switch {
	case o.csv:
		o.header, o.format = o.columns.CSV(cmp.Or(o.separator, ","), terminal, o.appendTo != "" || stream.IsFile(a.stdout))
	case o.columns != nil:
		o.format = o.columns.JSON(terminal)
	default:
		o.format, err = a.outputFormat(o)
	}
	if o.jq == nil {
		if o.columns != nil {
			o.shaping = []pipe.Stage{stage.Require(o.columns.Check)}
		}
		return err
	}
	// A format that shows more than a value takes the results for envelopes.
	run := &stage.JQ{Program: o.jq}
	if o.columns != nil || o.template != "" || o.pretty || o.prefixed || o.keyDelimiter != nil {
		o.shaping, o.format = []pipe.Stage{run.PrintRecords(o.format, o.columns.Check)}, format.Plain(nil, nil, false)
		return err
	}
	style := jq.Style{Delimiter: o.delimiter, Quoted: o.envelopes, Terminal: terminal}
	if style.Delimiter == nil {
		style.Delimiter = []byte("\n")
	}
	o.shaping, o.format = []pipe.Stage{run.Print(style)}, format.Plain(nil, nil, false)
	return err
}

// sifts reports whether a stage may leave records out.
func (o *consumeOptions) sifts() bool { return !o.filter.Empty() || o.shaping != nil }
