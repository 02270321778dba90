package seek

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// columnNames has the headings of seek, lag and kafka-consumer-groups, as normalName spells them.
var columnNames = map[string]column{
	"group": groupColumn, "groupid": groupColumn, "consumergroup": groupColumn,
	"topic": topicColumn, "topicid": topicIDColumn, "partition": partitionColumn, "from": fromColumn,
	"to": offsetColumn, "offset": offsetColumn, "committed": offsetColumn, "currentoffset": offsetColumn, "newoffset": offsetColumn,
}

// freeText has the last columns of those tables, whose cells can be empty or hold spaces.
var freeText = []string{"member", "client", "status", "consumerid", "host", "clientid"}

var (
	notLetter = regexp.MustCompile(`[^a-z]`)
	// noCells matches an empty row, or a rule.
	noCells = regexp.MustCompile(`^[\s\pZ,;|"=+:-]*$`)
	// lagTitle matches the line above each table of lag, and groupNotice what kafka-consumer-groups says of a group.
	lagTitle    = regexp.MustCompile(`^[\s"]*group (.+): (?:\w+, [\d,]+ members?, lag|not read)`)
	groupNotice = regexp.MustCompile(`^[\s"]*(?:Warning: |Error: )?Consumer group '(.+)' (?:has no active members|is rebalancing|does not exist)`)
	// endsInRow matches a line with a number where a row has its partition or its offset.
	endsInRow = regexp.MustCompile(`[\s,;|]"?\d+"?([\s,;|]+[^\s,;|]+)?[\s,;|]*$`)
)

func normalName(cell string) string { return notLetter.ReplaceAllString(strings.ToLower(cell), "") }

// spaces is the separator of a table whose columns are aligned.
const spaces = ' '

func separatorOf(line string) rune {
	// Tabs that come in runs align the columns, as spaces do.
	if line = strings.TrimSpace(line); strings.ContainsAny(line, ",;|") || !strings.Contains(line, "\t\t") {
		if i := strings.IndexAny(line, ",;|\t"); i >= 0 {
			return rune(line[i])
		}
	}
	return spaces
}

// split returns the cells of a line, up to the last that holds something.
func split(line string, separator rune) ([]string, error) {
	if separator == spaces {
		return strings.Fields(line), nil
	}
	reader := csv.NewReader(strings.NewReader(strings.Trim(line, " ")))
	reader.Comma, reader.TrimLeadingSpace = separator, separator != '\t'
	cells, err := reader.Read()
	if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, malformed.Err
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells, nil
}

// heading says how to read the rows of a table.
type heading struct {
	separator rune
	columns   []column
	// fixed counts the columns before any free text.
	fixed int
}

// headingOf returns nil for a line that is no heading.
func headingOf(line string) *heading {
	h := &heading{separator: separatorOf(line)}
	names, _ := split(line, h.separator)
	for i, name := range names {
		if h.columns = append(h.columns, columnNames[normalName(name)]); !slices.Contains(freeText, normalName(name)) {
			h.fixed = i + 1
		}
	}
	switch {
	case h.count(partitionColumn) == 0, h.count(topicColumn)+h.count(offsetColumn) == 0, endsInRow.MatchString(line):
		return nil
	case h.separator == spaces && h.columns[0] == unused: // a sentence
		return nil
	}
	return h
}

func (h *heading) count(c column) (n int) {
	for _, other := range h.columns {
		if other == c {
			n++
		}
	}
	return n
}

func (h *heading) check() error {
	if h.count(offsetColumn) == 0 {
		return errors.New("the heading has no column OFFSET, COMMITTED, CURRENT-OFFSET, NEW-OFFSET or TO")
	}
	if slices.ContainsFunc(h.columns, func(c column) bool { return c != unused && h.count(c) > 1 }) {
		return errors.New("the heading has two columns for the same thing, such as the offset to move to")
	}
	return nil
}

// errUnassigned is of the row that kafka-consumer-groups prints for a member without partitions.
var errUnassigned = errors.New("it is of no partition")

// impliedBy returns the heading of a row that has none: a topic, a partition and an offset, which may follow a group.
func impliedBy(line string) *heading {
	separator, columns := separatorOf(line), []column{groupColumn, topicColumn, partitionColumn, offsetColumn}
	if cells, _ := split(line, separator); len(cells) != len(columns) {
		columns = columns[1:]
	}
	return &heading{separator, columns, len(columns)}
}

func (h *heading) row(line string) (row, error) {
	cells, err := split(line, h.separator)
	if err != nil {
		return row{}, err
	}
	extra, open := len(cells)-h.fixed, h.fixed < len(h.columns)
	switch {
	case h.separator != spaces && len(cells) <= len(h.columns) && len(cells) > slices.Index(h.columns, offsetColumn):
		return h.parse(cells)
	case h.separator != spaces || extra < 0 || extra > 0 && !open && h.columns[0] != groupColumn:
		return row{}, fmt.Errorf("it should have %d columns, and has %d", len(h.columns), len(cells))
	case h.columns[0] != groupColumn:
		return h.parse(cells)
	}
	// A group's name can hold spaces too. It takes the words that no column is left for.
	withGroupOf := func(words int) (row, error) {
		return h.parse(append([]string{strings.Join(cells[:words], " ")}, cells[words:]...))
	}
	words := 1 + max(len(cells)-len(h.columns), 0)
	for fewer := 1; open && fewer < words; fewer++ {
		if r, err := withGroupOf(fewer); err == nil || errors.Is(err, errUnassigned) {
			return r, err
		}
	}
	return withGroupOf(words)
}

func (h *heading) parse(cells []string) (row, error) {
	byColumn := make(map[column]string)
	for i, c := range h.columns {
		if byColumn[c] = ""; i < len(cells) {
			byColumn[c] = cells[i]
		}
	}
	if byColumn[topicColumn] == none && byColumn[partitionColumn] == none {
		return row{}, errUnassigned
	}
	return parseRow(byColumn)
}

// isTitle reports whether a line ahead of the first row can be passed over. Where no heading
// follows it, it must look neither like a damaged row nor like a heading in other words.
func isTitle(line string, below []string) bool {
	if slices.ContainsFunc(below, isHeading) {
		_, err := impliedBy(line).row(line)
		return err != nil
	}
	separator := separatorOf(line)
	if i := slices.IndexFunc(below, endsInRow.MatchString); i >= 0 {
		separator = separatorOf(below[i])
	}
	cells, _ := split(line, separator)
	return len(cells) < 3 && !endsInRow.MatchString(line)
}

func isHeading(line string) bool { return headingOf(line) != nil }

// parseTables reads CSV, or tables with aligned columns. It also returns the groups that are
// named between them. A line that cannot be read is an error, unless it is a title.
func parseTables(lines []string) (rows []row, groups []string, err error) {
	var h *heading
	var group string
	top := slices.IndexFunc(lines, isHeading)
	if top >= 0 { // sorting a table puts rows above its heading
		h = headingOf(lines[top])
	}
	for i, line := range lines {
		title, notice := lagTitle.FindStringSubmatch(line), groupNotice.FindStringSubmatch(line)
		switch next := headingOf(line); {
		case noCells.MatchString(line):
		case title != nil:
			group, groups = title[1], append(groups, title[1])
		case notice != nil:
			groups = append(groups, notice[1])
		case next != nil:
			h, err = next, next.check()
		default:
			var r row
			if r, err = cmp.Or(h, impliedBy(line)).row(line); err == nil {
				r.line, r.group = i+1, cmp.Or(r.group, group)
				rows = append(rows, r)
			} else if errors.Is(err, errUnassigned) || len(rows) == 0 && (top < 0 || i < top) && isTitle(line, lines[i+1:]) {
				err = nil
			}
		}
		if err != nil {
			return nil, nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return rows, slices.Compact(slices.Sorted(slices.Values(groups))), nil
}
