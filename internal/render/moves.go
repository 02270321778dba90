package render

import "ksteady/internal/topology"

// MoveTable draws a line for each partition of a move. seek reads it again, by its heading.
func (t Theme) MoveTable(group string, moves []topology.Move) string {
	var rows [][]string
	for _, m := range moves {
		id := blank
		if m.TopicID != (topology.TopicID{}) {
			id = m.TopicID.String()
		}
		rows = append(rows, []string{Safe(group), Safe(m.Topic), offset(int64(m.Partition)), known(m.From, offset), known(m.To, offset), t.Faint.Render(id)})
	}
	return t.table([]string{"GROUP", "TOPIC", ">PARTITION", ">FROM", ">TO", "TOPIC-ID"}, rows)
}

// MoveLine is the JSON form of a move, where null is no commit.
type MoveLine struct {
	Group string `json:"group"`
	topology.TopicPartition
	From    *int64           `json:"from"`
	To      *int64           `json:"to"`
	TopicID topology.TopicID `json:"topic_id,omitzero"`
}

// MoveLineOf returns the JSON form of a move.
func MoveLineOf(group string, m topology.Move) MoveLine {
	return MoveLine{group, m.TopicPartition, orNull(m.From), orNull(m.To), m.TopicID}
}
