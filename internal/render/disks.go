package render

import (
	"fmt"
	"slices"
	"strconv"

	"ksteady/internal/topology"
)

// DiskTable draws a disk, and a line for each of its first topics. One more line sums up those past most.
func (t Theme) DiskTable(d topology.Disk, most int) string {
	title := fmt.Sprintf("broker %d", d.Broker)
	if d.Err != nil {
		return t.Bold.Render(title) + ": " + t.Bad.Render(Safe(d.Err.Error())) + "\n"
	}
	text := fmt.Sprintf("%s: %s used", t.Bold.Render(title), Size(d.Used))
	if d.Total > 0 {
		text += fmt.Sprintf(", %s free of %s", Size(d.Free), Size(d.Total))
	}
	text += ", in " + Safe(d.Path) + "\n"
	topics := d.Topics
	if len(topics)-1 > most {
		rest := topology.DiskTopic{Name: fmt.Sprintf("(%d others)", len(topics)-most)}
		for _, topic := range topics[most:] {
			rest.Partitions, rest.Bytes, rest.Rate = append(rest.Partitions, topic.Partitions...), rest.Bytes+topic.Bytes, rest.Rate.Add(topic.Rate)
		}
		topics = append(slices.Clone(topics[:most]), rest)
	}
	var rows [][]string
	for _, topic := range topics {
		records, bytes := perSecond(topic.Rate)
		rows = append(rows, []string{Safe(topic.Name), strconv.Itoa(len(topic.Partitions)), Size(topic.Bytes), records, bytes})
	}
	if len(rows) == 0 {
		return text
	}
	return text + t.table([]string{"TOPIC", ">REPLICAS", ">SIZE", ">RECORDS/S", ">BYTES/S"}, rows)
}

// DiskLine is the JSON form of a disk. What is not known is null.
type DiskLine struct {
	Broker int32           `json:"broker"`
	Path   string          `json:"path,omitempty"`
	Used   *int64          `json:"used_bytes"`
	Free   *int64          `json:"free_bytes"`
	Total  *int64          `json:"total_bytes"`
	Topics []DiskTopicLine `json:"topics"`
	Error  string          `json:"error,omitempty"`
}

// DiskTopicLine is the JSON form of a topic's replicas on one disk.
type DiskTopicLine struct {
	Topic      string  `json:"topic"`
	Partitions []int32 `json:"partitions"`
	Bytes      int64   `json:"bytes"`
	*RateFields
}

// DiskLineOf returns the JSON form of a disk.
func DiskLineOf(d topology.Disk) DiskLine {
	line := DiskLine{Broker: d.Broker, Path: d.Path, Topics: []DiskTopicLine{}}
	if d.Err != nil {
		line.Error = d.Err.Error()
		return line
	}
	line.Used, line.Free, line.Total = &d.Used, orNull(d.Free), orNull(d.Total)
	for _, t := range d.Topics {
		line.Topics = append(line.Topics, DiskTopicLine{t.Name, t.Partitions, t.Bytes, rateFields(t.Rate)})
	}
	return line
}
