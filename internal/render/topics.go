package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"ksteady/internal/topology"
)

// ago writes how long before now a record's timestamp is.
func ago(now time.Time) func(int64) string {
	return func(ms int64) string {
		d := now.Sub(time.UnixMilli(ms))
		if d < -time.Minute {
			return "in " + Age(-d)
		}
		return Age(d)
	}
}

func keeps(t *topology.TopicHolding) string {
	var limits []string
	if strings.Contains(t.Cleanup, "compact") {
		limits = append(limits, "compact")
	}
	if t.Deletes() {
		if t.RetentionMillis >= 0 {
			limits = append(limits, Age(millis(min(t.RetentionMillis, int64(math.MaxInt64/time.Millisecond)))))
		}
		if t.RetentionBytes >= 0 {
			limits = append(limits, Size(t.RetentionBytes))
		}
	}
	switch {
	case t.Cleanup == "":
		return blank
	case len(limits) == 0:
		return "for ever"
	}
	return strings.Join(limits, ", ")
}

// perSecond writes the two cells of a rate, which are empty where none was measured.
func perSecond(r *topology.Rate) (records, bytes string) {
	if r == nil {
		return "", ""
	}
	if records = known(int64(math.Round(r.Records)), Number); r.Records > 0 && r.Records < 10 {
		records = strconv.FormatFloat(r.Records, 'f', 1, 64)
	}
	return records, known(int64(math.Round(r.Bytes)), Size)
}

// unlessRated empties a cell whose room a rate takes, so that the table fits 80 columns.
func unlessRated(rate, cell string) string {
	if rate != "" {
		return ""
	}
	return cell
}

// TopicTable draws a line for each topic.
func (t Theme) TopicTable(topics []topology.TopicHolding, now time.Time) string {
	var rows [][]string
	var partitions []topology.Holding
	for i := range topics {
		topic := &topics[i]
		offsets, size, oldest, newest := topic.Sum()
		records, bytes := perSecond(topic.Rate())
		rows = append(rows, []string{
			Safe(topic.Name), strconv.Itoa(len(topic.Partitions)), strconv.Itoa(topic.Replicas), unlessRated(records, known(offsets, Number)), known(size, Size),
			unlessRated(records, known(oldest, ago(now))), unlessRated(records, known(newest, ago(now))), records, bytes, keeps(topic),
		})
		partitions = append(partitions, topic.Partitions...)
	}
	return t.table([]string{"TOPIC", ">PARTS", ">RF", ">OFFSETS", ">SIZE", ">OLDEST", ">NEWEST", ">RECORDS/S", ">BYTES/S", "KEEPS"}, rows) + t.openTransactions(partitions)
}

// PartitionTable draws a line for each partition. With at it has their offsets at that time.
func (t Theme) PartitionTable(partitions []topology.Holding, now time.Time, at bool) string {
	var rows [][]string
	for _, p := range partitions {
		records, bytes := perSecond(p.Rate)
		row := []string{
			Safe(p.String()), known(int64(p.Leader), offset), known(p.Start, offset), "", known(p.End, offset),
			known(p.Bytes, Size), unlessRated(records, known(p.Oldest, ago(now))), unlessRated(records, known(p.Newest, ago(now))), records, bytes,
		}
		if at {
			row[3] = known(p.OffsetAt, offset)
		}
		rows = append(rows, row)
	}
	return t.table([]string{"PARTITION", ">LEADER", ">START", ">AT", ">END", ">SIZE", ">OLDEST", ">NEWEST", ">RECORDS/S", ">BYTES/S"}, rows) + t.openTransactions(partitions)
}

func (t Theme) openTransactions(partitions []topology.Holding) (text string) {
	for _, sentence := range heldBack(partitions) {
		text += t.Warn.Render(sentence) + "\n"
	}
	if text != "" {
		text = "\n" + text
	}
	return text
}

// heldBack gives a sentence for each producer that holds readers back.
func heldBack(partitions []topology.Holding) (sentences []string) {
	var order []int64
	held := make(map[int64][]topology.Holding)
	for _, p := range partitions {
		if p.Open == nil {
			continue
		}
		id := *cmp.Or(p.Open.ProducerID, new(int64(-1)))
		if held[id] == nil {
			order = append(order, id)
		}
		held[id] = append(held[id], p)
	}
	for _, id := range order {
		var partitions []topology.TopicPartition
		for _, p := range held[id] {
			partitions = append(partitions, p.TopicPartition)
		}
		slices.SortFunc(partitions, topology.TopicPartition.Compare)
		open := held[id][0].Open
		line := transactionName(open) + " has held the readers of " + topology.Name(partitions)
		if len(partitions) == 1 {
			line += " at offset " + offset(open.Offset)
		}
		if open.AgeMillis != nil {
			line += " for " + LagAge(open.AgeMillis)
		}
		sentences = append(sentences, Safe(line))
	}
	return sentences
}

func transactionName(open *topology.OpenTransaction) string {
	switch {
	case open.ProducerID == nil:
		return "an open transaction"
	case open.TransactionalID == "":
		return fmt.Sprintf("a transaction of producer %d", *open.ProducerID)
	}
	return fmt.Sprintf("the transaction of %s (producer %d)", open.TransactionalID, *open.ProducerID)
}

// RateFields is the JSON form of a rate. A line has them only where one was measured.
type RateFields struct {
	RecordsPerSecond *float64 `json:"records_per_second"`
	BytesPerSecond   *float64 `json:"bytes_per_second"`
}

func rateFields(r *topology.Rate) *RateFields {
	if r == nil {
		return nil
	}
	rounded := func(n float64) *float64 { return orNull(math.Round(n*1000) / 1000) }
	return &RateFields{rounded(r.Records), rounded(r.Bytes)}
}

// TopicLine is the JSON form of a topic. What is not known is null.
type TopicLine struct {
	Topic            string  `json:"topic"`
	Partitions       int     `json:"partitions"`
	Replicas         int     `json:"replicas"`
	Offsets          *int64  `json:"offsets"`
	Bytes            *int64  `json:"bytes"`
	Oldest           *int64  `json:"oldest"`
	Newest           *int64  `json:"newest"`
	Cleanup          *string `json:"cleanup_policy"`
	RetentionMillis  *int64  `json:"retention_ms"`
	RetentionBytes   *int64  `json:"retention_bytes"`
	OpenTransactions int     `json:"open_transactions,omitempty"`
	*RateFields
}

// TopicLineOf returns the JSON form of a topic.
func TopicLineOf(t *topology.TopicHolding) TopicLine {
	offsets, bytes, oldest, newest := t.Sum()
	line := TopicLine{Topic: t.Name, Partitions: len(t.Partitions), Replicas: t.Replicas, Offsets: orNull(offsets), Bytes: orNull(bytes), Oldest: orNull(oldest), Newest: orNull(newest)}
	if line.RateFields = rateFields(t.Rate()); t.Cleanup != "" {
		line.Cleanup, line.RetentionMillis, line.RetentionBytes = &t.Cleanup, &t.RetentionMillis, &t.RetentionBytes
	}
	for _, p := range t.Partitions {
		if p.Open != nil {
			line.OpenTransactions++
		}
	}
	return line
}

// PartitionLine is the JSON form of a partition. What is not known is null.
type PartitionLine struct {
	topology.TopicPartition
	Leader   *int64                    `json:"leader"`
	Start    *int64                    `json:"start"`
	Stable   *int64                    `json:"stable"`
	End      *int64                    `json:"end"`
	Bytes    *int64                    `json:"bytes"`
	Oldest   *int64                    `json:"oldest"`
	Newest   *int64                    `json:"newest"`
	OffsetAt *int64                    `json:"offset_at,omitempty"`
	Open     *topology.OpenTransaction `json:"open_transaction,omitempty"`
	*RateFields
}

// PartitionLineOf returns the JSON form of a partition.
func PartitionLineOf(p topology.Holding) PartitionLine {
	return PartitionLine{
		p.TopicPartition, orNull(int64(p.Leader)), orNull(p.Start), orNull(p.Stable), orNull(p.End),
		orNull(p.Bytes), orNull(p.Oldest), orNull(p.Newest), orNull(p.OffsetAt), p.Open, rateFields(p.Rate),
	}
}
