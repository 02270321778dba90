package seek

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// number is the text of a JSON number as a table would have it. It is empty where the field is absent.
type number string

func (n *number) UnmarshalJSON(data []byte) error {
	if *n = number(strings.Trim(string(data), `"`)); string(data) == "null" {
		*n = none
	}
	return nil
}

// object is a line of seek -J, or of lag GROUP -J.
type object struct {
	Group, Topic                   string
	TopicID                        string `json:"topic_id"`
	Partition, From, To, Committed number
}

func (o object) row() (row, error) {
	if o.Topic == "" || o.Partition == "" || (o.To == "") == (o.Committed == "") {
		return row{}, errors.New(`it needs "topic", "partition", and one of "committed" and "to"`)
	}
	cells := map[column]string{
		groupColumn: o.Group, topicColumn: o.Topic, topicIDColumn: o.TopicID,
		partitionColumn: string(o.Partition), offsetColumn: string(o.To + o.Committed),
	}
	if o.From != "" && o.To != "" {
		cells[fromColumn] = string(o.From)
	}
	return parseRow(cells)
}

// parseJSON reads objects, one after another or in an array, that start at a line of the file.
func parseJSON(content string, line int) (rows []row, err error) {
	decoder, end := json.NewDecoder(strings.NewReader(content)), ""
	if strings.HasPrefix(strings.TrimSpace(content), "[") {
		_, _ = decoder.Token() // that bracket
		end = "]"
	}
	counted := 0
	// advance brings line to the next value.
	advance := func() {
		next := len(content) - len(strings.TrimLeft(content[decoder.InputOffset():], ", \t\n"))
		line, counted = line+strings.Count(content[counted:next], "\n"), next
	}
	for advance(); decoder.More(); advance() {
		var o object
		var r row
		if err = decoder.Decode(&o); err == nil {
			r, err = o.row()
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		r.line = line
		rows = append(rows, r)
	}
	if strings.TrimSpace(content[counted:]) != end {
		return nil, fmt.Errorf("line %d: the JSON is cut short, or something else follows it", line)
	}
	return rows, nil
}
