package seek

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"ksteady/internal/client/inspect"
	"ksteady/internal/hint"
	"ksteady/internal/topology"

	"ksteady/internal/text"
)

// entry is one line of a file of offsets. An offset of -1 is no commit.
type entry struct {
	group string
	topology.TopicPartition
	to int64
	// from is set in the output of a move.
	from *int64
}

// ReadOffsets reads the JSON of lag, either output of seek, or the CSV of
// kafka-consumer-groups --export. Of a file with several groups it takes that one.
// It leaves out the partitions that have no commit.
func ReadOffsets(r io.Reader, group string) (inspect.Offsets, error) {
	entries, err := readEntries(r, group)
	offsets := make(inspect.Offsets)
	for _, e := range entries {
		if e.to >= 0 {
			offsets[e.TopicPartition] = e.to
		}
	}
	if err == nil && len(offsets) == 0 {
		err = errors.New("it has no commit")
	}
	return offsets, err
}

// ReadMove reads either output of a move of that group, and returns the commits before and after it.
func ReadMove(r io.Reader, group string) (before, after inspect.Offsets, err error) {
	entries, err := readEntries(r, group)
	before, after = make(inspect.Offsets), make(inspect.Offsets)
	for _, e := range entries {
		switch {
		case e.from == nil:
			return nil, nil, hint.With(errors.New("it is not the output of seek"), "{from-file} sets the commits that it holds")
		case e.group != "" && e.group != group:
			return nil, nil, fmt.Errorf("it is a move of another group, %s", e.group)
		}
		before[e.TopicPartition], after[e.TopicPartition] = *e.from, e.to
	}
	return before, after, err
}

func readEntries(r io.Reader, group string) (entries []entry, err error) {
	text, err := io.ReadAll(text.NewReader(r))
	switch text = bytes.TrimSpace([]byte(ansi.Strip(string(text)))); {
	case err != nil:
		return nil, err
	case len(text) == 0:
		return nil, errors.New("it is empty")
	case text[0] == '{' || text[0] == '[':
		entries, err = parseJSON(text)
	case slices.Equal(strings.Fields(strings.SplitN(string(text), "\n", 2)[0]), strings.Fields(topology.MoveHeading)):
		entries, err = parseTable(string(text))
	default:
		entries, err = parseCSV(text)
	}
	if err != nil {
		return nil, hint.With(err, "it must be the output of seek or of 'lag GROUP -J', or the CSV of kafka-consumer-groups --export")
	}
	if slices.ContainsFunc(entries, func(e entry) bool { return e.group != entries[0].group }) {
		if entries = slices.DeleteFunc(entries, func(e entry) bool { return e.group != group }); len(entries) == 0 {
			return nil, fmt.Errorf("it is of several groups, and %s is not among them", group)
		}
	}
	seen := make(map[topology.TopicPartition]int64)
	for _, e := range entries {
		if to, twice := seen[e.TopicPartition]; twice && to != e.to {
			return nil, fmt.Errorf("it gives %s two offsets, %d and %d", e.TopicPartition, to, e.to)
		}
		seen[e.TopicPartition] = e.to
	}
	if len(entries) == 0 {
		return nil, errors.New("it names no partition")
	}
	return entries, nil
}

// field is an offset in JSON, which tells null from absent.
type field struct {
	present bool
	offset  int64
}

func (f *field) UnmarshalJSON(data []byte) (err error) {
	if f.present, f.offset = true, -1; string(data) != "null" {
		f.offset, err = parseOffset(strings.Trim(string(data), `"`))
	}
	return err
}

// parseOffset takes "-" and "-1" for no commit.
func parseOffset(text string) (int64, error) {
	if text == "-" || text == "-1" {
		return -1, nil
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not an offset", text)
	}
	return int64(n), nil
}

func parseJSON(text []byte) (entries []entry, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if text[0] == '[' {
		_, _ = decoder.Token() // that bracket
	}
	for decoder.More() {
		var line struct {
			Group, Topic        string
			Partition           *int32
			From, To, Committed field
		}
		if err := decoder.Decode(&line); err != nil {
			return nil, fmt.Errorf("object %d: %w", len(entries)+1, err)
		}
		if line.Topic == "" || line.Partition == nil || *line.Partition < 0 || line.To.present == line.Committed.present {
			return nil, fmt.Errorf(`object %d needs "topic", "partition", and one of "committed" and "to"`, len(entries)+1)
		}
		e := entry{group: line.Group, TopicPartition: topology.TopicPartition{Topic: line.Topic, Partition: *line.Partition}, to: line.To.offset}
		if line.Committed.present {
			e.to = line.Committed.offset
		} else if line.From.present {
			e.from = &line.From.offset
		}
		entries = append(entries, e)
	}
	if rest := string(bytes.TrimSpace(text[decoder.InputOffset():])); text[0] == '[' && rest != "]" || text[0] == '{' && rest != "" {
		return nil, fmt.Errorf("it is cut short, or has something else, after object %d", len(entries))
	}
	return entries, nil
}

func parseEntry(topic, partition, to string) (e entry, err error) {
	n, err := strconv.ParseUint(partition, 10, 31)
	if err != nil || topic == "" {
		return e, fmt.Errorf("%.40q and %.40q are not a topic and a partition", topic, partition)
	}
	e.TopicPartition = topology.TopicPartition{Topic: topic, Partition: int32(n)}
	e.to, err = parseOffset(to)
	return e, err
}

// parseTable reads from the right, since a group's name can hold spaces.
func parseTable(text string) (entries []entry, err error) {
	for i, line := range strings.Split(text, "\n")[1:] {
		cells := strings.Fields(line)
		n := len(cells) - 4
		if len(cells) == 0 {
			continue
		} else if n < 1 {
			return nil, fmt.Errorf("line %d has too few columns", i+2)
		}
		e, err := parseEntry(cells[n], cells[n+1], cells[n+3])
		from, fromErr := parseOffset(cells[n+2])
		if err = cmp.Or(err, fromErr); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+2, err)
		}
		e.group, e.from = strings.Join(cells[:n], " "), &from
		entries = append(entries, e)
	}
	return entries, nil
}

// parseCSV reads topic, partition and offset, which for several groups follow the group.
// A spreadsheet may have added a heading, or saved it with another separator.
func parseCSV(text []byte) (entries []entry, err error) {
	reader := csv.NewReader(bytes.NewReader(text))
	if i := bytes.IndexAny(text, ",;\t"); i >= 0 {
		reader.Comma = rune(text[i])
	}
	for reader.FieldsPerRecord = -1; ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		line, _ := reader.FieldPos(0)
		n := len(cells) - 3
		switch {
		case len(cells) == 0:
			continue
		case n != 0 && n != 1:
			return nil, fmt.Errorf("line %d has %d columns, and not a topic, a partition and an offset", line, len(cells))
		case len(entries) == 0 && strings.EqualFold(cells[n], "topic") && strings.EqualFold(cells[n+1], "partition"):
			continue
		}
		e, err := parseEntry(cells[n], cells[n+1], cells[n+2])
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		e.group = strings.Join(cells[:n], "")
		entries = append(entries, e)
	}
}
