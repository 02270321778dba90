package seek

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/text"
	"ksteady/internal/topology"
)

// File holds the offsets that a file has for one group.
type File struct {
	rows map[topology.TopicPartition]row
	// others has the rows of the other groups, in a file of several.
	others []row
	// undo is true where the rows are those of a move, turned round.
	undo bool
}

// row is one partition in a file. An offset of -1 is no commit.
type row struct {
	line  int
	group string
	topology.TopicPartition
	to int64
	// from is set in the output of a move, and so is topicID where its release wrote one.
	from    *int64
	topicID topology.TopicID
}

func (r row) blame(err error) error { return fmt.Errorf("line %d of the file: %w", r.line, err) }

// ReadOffsets reads the output of seek, of lag for named groups, or of kafka-consumer-groups,
// or a CSV file. The offsets may be another group's, but of several groups it takes this one.
func ReadOffsets(r io.Reader, group string) (*File, error) {
	content, err := io.ReadAll(text.NewReader(r))
	if err != nil {
		return nil, err
	}
	rows, groups, err := parse(string(content))
	if err != nil {
		return nil, hint.With(err, "it must be the output of seek, 'lag GROUP' or kafka-consumer-groups, or have rows of topic, partition and offset")
	}
	for _, r := range rows {
		if r.group != "" && !slices.Contains(groups, r.group) {
			groups = append(groups, r.group)
		}
	}
	named := len(groups) > 1 || slices.ContainsFunc(rows, func(r row) bool { return r.group != "" })
	f := &File{rows: make(map[topology.TopicPartition]row)}
	for _, r := range rows {
		switch first, twice := f.rows[r.TopicPartition]; {
		case r.group == "" && named:
			return nil, fmt.Errorf("line %d names no group, and other lines do", r.line)
		case len(groups) > 1 && r.group != group:
			f.others = append(f.others, r)
		case !twice:
			f.rows[r.TopicPartition] = r
		case first.to != r.to:
			return nil, fmt.Errorf("line %d gives %s %s, and line %d %s", first.line, r.TopicPartition, nameCommit(first.to), r.line, nameCommit(r.to))
		}
	}
	if len(f.rows) == 0 {
		return nil, fmt.Errorf("it is of several groups, and has no row of %s; line %d is of %s", group, rows[0].line, rows[0].group)
	}
	return f, nil
}

// Offsets returns those of the file, less the partitions for which it has none.
func (f *File) Offsets() inspect.Offsets {
	offsets := make(inspect.Offsets)
	for tp, r := range f.rows {
		if r.to >= 0 {
			offsets[tp] = r.to
		}
	}
	return offsets
}

// ReadMove reads either output of a move of that group, and returns the move that undoes it.
func ReadMove(r io.Reader, group string) (*File, error) {
	f, err := ReadOffsets(r, group)
	if err != nil {
		return nil, err
	}
	for _, r := range slices.SortedFunc(maps.Values(f.rows), func(a, b row) int { return a.line - b.line }) {
		switch {
		case r.from == nil:
			return nil, hint.With(fmt.Errorf("line %d is not the output of seek", r.line), "{from-file} sets the commits that it holds")
		case r.group != "" && r.group != group:
			return nil, fmt.Errorf("it is a move of another group, %s", r.group)
		}
		r.from, r.to = new(r.to), *r.from
		f.rows[r.TopicPartition] = r
	}
	f.undo = true
	return f, nil
}

var (
	lineEnd = regexp.MustCompile(`\r*\n|\r`)
	// remark matches comments, Markdown fences, and what the tools print beside their rows.
	remark = regexp.MustCompile(`^\s*(#( |$)|\x60{3}|(warning|hint|WARN|Note|member): |ksteady consume |.* (is blocked: |keeps rebalancing)|.* is stuck in \S+; this shows the record:)`)
	// jsonStart matches the start of JSON, and any lines ahead of it that cannot be part of an object.
	jsonStart = regexp.MustCompile(`^([^"{}\[]*\n)?[ \t]*(?:\[\s*)?\{`)
)

// parse returns at least one row, and the groups that the lines between the rows name.
func parse(content string) (rows []row, groups []string, err error) {
	lines := lineEnd.Split(ansi.Strip(content), -1)
	for i, line := range lines {
		if remark.MatchString(line) && !isHeading(line) {
			lines[i] = ""
		}
	}
	content = strings.Join(lines, "\n")
	if m := jsonStart.FindStringSubmatch(content); m != nil && !slices.ContainsFunc(strings.Split(m[1], "\n"), endsInRow.MatchString) {
		rows, err = parseJSON(content[len(m[1]):], 1+strings.Count(m[1], "\n"))
	} else {
		rows, groups, err = parseTables(lines)
	}
	if err == nil && len(rows) == 0 {
		err = errors.New("it names no partition")
	}
	return rows, groups, err
}

// column is what a cell of a table, or a field of an object, means.
type column int

const (
	unused column = iota
	groupColumn
	topicColumn
	partitionColumn
	offsetColumn
	fromColumn
	topicIDColumn
)

var topicName = regexp.MustCompile(`^[\w.-]+$`)

// parseRow makes a row of its cells. Without a topic, the partition is as lag prints it: orders/0.
func parseRow(cells map[column]string) (r row, err error) {
	topic, named := cells[topicColumn]
	partition := cells[partitionColumn]
	if !named {
		topic, partition, _ = strings.Cut(partition, "/")
	}
	number, err := parseWhole(partition, 31)
	switch {
	case !topicName.MatchString(topic):
		return r, fmt.Errorf("%.40q is not a topic", topic)
	case err != nil:
		return r, fmt.Errorf("%.40q is not a partition", partition)
	}
	r.group, r.TopicPartition = cells[groupColumn], topology.TopicPartition{Topic: topic, Partition: int32(number)}
	if r.to, err = parseOffset(cells[offsetColumn]); err != nil {
		return r, err
	}
	if from, has := cells[fromColumn]; has {
		r.from = new(int64)
		if *r.from, err = parseOffset(from); err != nil {
			return r, err
		}
	}
	if id := cells[topicIDColumn]; id != "" && id != none {
		err = r.topicID.UnmarshalText([]byte(id))
	}
	return r, err
}

// none is how the tables spell a cell that has no value.
const none = "-"

func parseOffset(text string) (int64, error) {
	if text == none || text == "-1" {
		return -1, nil
	}
	n, err := parseWhole(text, 63)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not an offset, which is digits alone, or - for no commit", text)
	}
	return int64(n), nil
}

// parseWhole also takes 5.0, as data frames write whole numbers. It refuses 5.000, which may be thousands.
func parseWhole(text string, bits int) (uint64, error) {
	return strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, bits)
}
