package render

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"ksteady/internal/topology"
)

// The screen of a topic keeps to 80 columns, and leaves room in 24 rows for the command and the prompt.
const (
	statsWidth = 80
	labelWidth = 12
	// StatsRows is how many hot keys fit, beside as many classes of sizes.
	StatsRows = 5
	// sparkWidth is the most bars in a line of them.
	sparkWidth = 60
)

// statsScreen draws the figures of one topic.
type statsScreen struct {
	Theme
	*topology.TopicStats
}

// Stats draws a topic's figures on one screen, if it has no more than StatsRows keys to show.
func (t Theme) Stats(stats *topology.TopicStats) string {
	s := statsScreen{t, stats}
	title := t.Bold.Render(Safe(s.Topic)) + ": " + Count(s.Records, "record") + ", " + Size(s.Bytes)
	if !s.Complete {
		title += t.Warn.Render(" (incomplete)")
	}
	if s.Records == 0 {
		return title + "\n"
	}
	if len(s.Estimated) > 0 {
		title += t.Faint.Render("   ~ marks an estimate")
	}
	lines := []string{title, ""}
	section := func(label string, rows ...string) {
		for _, row := range slices.DeleteFunc(rows, func(row string) bool { return row == "" }) {
			lines, label = append(lines, ansi.Truncate(t.Faint.Render(Pad(label, labelWidth))+row, statsWidth, "…")), ""
		}
	}
	section("Time", s.time()...)
	section("Partitions", s.partitions()...)
	section("Values", s.values(), shares(s.Formats))
	section("Keys", s.keys(), shares(s.KeyFormats))
	section("Placement", s.partitioner(), s.splitKeys())
	section("Batches", fmt.Sprintf("%s, on average %s and %s as stored", Number(s.Batches.Count),
		Count((s.Batches.Records+s.Batches.Count/2)/max(s.Batches.Count, 1), "record"), Size(s.Batches.Bytes/max(s.Batches.Count, 1))))
	section("Codecs", shares(s.Codecs))
	return strings.Join(slices.Concat(lines, beside(s.sizes(), s.hotKeys())), "\n") + "\n"
}

// about marks a number where its figure is an estimate.
func (s statsScreen) about(figure topology.Figure, text string) string {
	if slices.Contains(s.Estimated, figure) {
		return "~" + text
	}
	return text
}

func (s statsScreen) time() []string {
	t := s.Time
	if t == nil {
		return []string{"no record has a timestamp"}
	}
	span := time.UnixMilli(t.Oldest).Format(time.DateTime) + " to " + time.UnixMilli(t.Newest).Format(time.DateTime+" MST")
	if len(t.Counts) == 1 {
		return []string{span}
	}
	step := Age(millis(min(t.Step, int64(math.MaxInt64/time.Millisecond))))
	if t.Step < 1000 {
		step = Duration(millis(t.Step))
	}
	return []string{span, s.Accent.Render(spark(t.Counts)), "a bar is " + step + ", and the highest " + Count(slices.Max(t.Counts), "record")}
}

func (s statsScreen) partitions() []string {
	if len(s.Partitions) == 1 {
		return []string{"1"}
	}
	byRecords := func(a, b topology.PartitionStats) int { return cmp.Compare(a.Records, b.Records) }
	least, most := slices.MinFunc(s.Partitions, byRecords), slices.MaxFunc(s.Partitions, byRecords)
	skew, tone := fmt.Sprintf("partition %d has %.1f times the mean", most.Partition, s.Skew), Neutral
	if s.Skew < 1.05 {
		skew = "evenly filled"
	} else if s.Skew >= 1.5 {
		tone = Warn
	}
	var bars []int64
	for group := range slices.Chunk(s.Partitions, (len(s.Partitions)+sparkWidth-1)/sparkWidth) {
		bars = append(bars, slices.MaxFunc(group, byRecords).Records)
	}
	counts, line := fmt.Sprintf("%s, with %s to %s each", Number(int64(len(s.Partitions))), Number(least.Records), Count(most.Records, "record")), s.Accent.Render(spark(bars))
	if skew = s.Style(tone).Render(skew); len(bars) > sparkWidth/2 {
		return []string{Number(int64(len(s.Partitions))) + "; " + skew, line}
	}
	return []string{counts, line + "  " + skew}
}

func (s statsScreen) values() string {
	tombstones := Count(s.Tombstones, "tombstone")
	v := s.ValueSize
	if v == nil {
		return tombstones
	}
	return fmt.Sprintf("median %s, p99 %s, largest %s; %s", s.about(topology.ValueSize, Size(v.P50)), s.about(topology.ValueSize, Size(v.P99)), Size(v.Max), tombstones)
}

func (s statsScreen) keys() string {
	if s.NullKeys == s.Records {
		return "all null"
	}
	return s.about(topology.DistinctKeys, Number(s.DistinctKeys)) + " distinct; " + Count(s.NullKeys, "record") + " without one"
}

var partitionerUsers = map[string]string{"murmur2": "murmur2 (Java)", "crc32": "crc32 (librdkafka)", "fnv1a": "fnv1a (Sarama)"}

func (s statsScreen) partitioner() string {
	names := largestFirst(s.PartitionerFit)
	switch {
	case len(names) == 0:
		return ""
	case s.Partitioner == nil && s.PartitionerFit[names[0]] < 0.01:
		return s.Warn.Render("no partitioner fits all keys")
	case s.Partitioner == nil:
		best := s.about(topology.PartitionerFit, fmt.Sprintf("%.0f%%", min(s.PartitionerFit[names[0]]*100, 99)))
		return s.Warn.Render("no partitioner fits all keys") + "; " + partitionerUsers[names[0]] + " fits " + best
	case s.PartitionerFit[names[1]] == 1:
		return "too few keys to tell the partitioner"
	}
	return partitionerUsers[*s.Partitioner] + " fits every key"
}

func (s statsScreen) splitKeys() string {
	switch {
	case len(s.PartitionerFit) == 0:
		return ""
	case len(s.SplitExamples) == 0 && slices.Contains(s.Estimated, topology.SplitKeys):
		return "no key of a sample is in two partitions"
	case len(s.SplitExamples) == 0:
		return "no key is in two partitions"
	}
	example := s.SplitExamples[0]
	return s.Warn.Render(s.about(topology.SplitKeys, Count(s.SplitKeys, "key"))+" in several partitions") +
		fmt.Sprintf(": %s is in %d and %d", keyText(example.KeyLabel, 16), example.Partitions[0], example.Partitions[1])
}

// sizes joins neighbouring classes until they fit.
func (s statsScreen) sizes() []string {
	if s.ValueSize == nil {
		return nil
	}
	var classes []topology.SizeClass
	var most int64
	for group := range slices.Chunk(s.ValueSize.Histogram, (len(s.ValueSize.Histogram)+StatsRows-1)/StatsRows) {
		class := topology.SizeClass{To: min(group[len(group)-1].To, s.ValueSize.Max)}
		for _, c := range group {
			class.Count += c.Count
		}
		classes, most = append(classes, class), max(most, class.Count)
	}
	var rows [][]string
	for _, c := range classes {
		rows = append(rows, []string{Size(c.To), Number(c.Count), s.Accent.Render(bar(c.Count, most, 8))})
	}
	return s.lines([]string{">VALUES UP TO", ">RECORDS", ""}, rows)
}

func (s statsScreen) hotKeys() []string {
	var rows [][]string
	for _, k := range s.TopKeys {
		if k.Count > 1 {
			rows = append(rows, []string{keyText(k.KeyLabel, 16), s.about(topology.TopKeys, Number(k.Count)), percent(k.Count, s.Records)})
		}
	}
	switch {
	case len(rows) > 0:
		return s.lines([]string{"HOT KEYS", ">RECORDS", ">SHARE"}, rows)
	case s.DistinctKeys == 0:
		return nil
	case slices.Contains(s.Estimated, topology.TopKeys):
		return []string{s.Faint.Render("HOT KEYS"), "none stands out"}
	}
	return []string{s.Faint.Render("HOT KEYS"), "no key comes twice"}
}

func (t Theme) lines(heading []string, rows [][]string) []string {
	return strings.Split(strings.TrimSuffix(t.table(heading, rows), "\n"), "\n")
}

// beside puts two tables side by side, below an empty line.
func beside(left, right []string) []string {
	if len(left) == 0 {
		left, right = right, nil
	}
	rows := make([][]string, max(len(left), len(right)))
	for i := range rows {
		rows[i] = make([]string, 2)
	}
	for i, line := range left {
		rows[i][0] = line + "  "
	}
	for i, line := range right {
		rows[i][1] = line
	}
	lines := append([]string{""}, Align(rows)...)
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return lines
}

func keyText(k topology.KeyLabel, width int) string {
	text := fmt.Sprintf("0x%x", k.Binary)
	if k.Key != nil {
		text = cmp.Or(Safe(*k.Key), `""`)
	}
	// Long keys more often differ at their ends than in the middle.
	if over := ansi.StringWidth(text) - width; over > 0 && !k.Truncated {
		return ansi.Truncate(text, width/2, "…") + ansi.TruncateLeft(text, over+width/2, "")
	}
	return ansi.Truncate(text, width, "…")
}

func largestFirst[N cmp.Ordered](m map[string]N) []string {
	return slices.SortedFunc(maps.Keys(m), func(a, b string) int { return cmp.Or(cmp.Compare(m[b], m[a]), cmp.Compare(a, b)) })
}

// shares lists the largest of some counts, as many as fit a line.
func shares(counts map[string]int64) (line string) {
	var total int64
	for _, n := range counts {
		total += n
	}
	names := largestFirst(counts)
	for i, name := range names {
		share := name + " " + percent(counts[name], total)
		if i > 0 && len(line)+len(share) > statsWidth-labelWidth-len(", , and 1000 more") {
			return fmt.Sprintf("%s, and %d more", line, len(names)-i)
		}
		line = strings.TrimPrefix(line+", "+share, ", ")
	}
	return line
}

// percent never rounds to all or to none.
func percent(n, total int64) string {
	switch share := 100 * float64(n) / float64(total); {
	case n > 0 && share < 0.1:
		return "<0.1%"
	case n < total && share > 99.9:
		return ">99.9%"
	default:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", share), ".0") + "%"
	}
}

// spark draws a bar for each count. Only zero is a dot.
func spark(counts []int64) string {
	levels, most := []rune("·▁▂▃▄▅▆▇█"), float64(max(slices.Max(counts), 1))
	var bars []rune
	for _, n := range counts {
		bars = append(bars, levels[int(math.Ceil(8*float64(n)/most))])
	}
	return string(bars)
}

// bar is as long as width for most, and empty only for zero.
func bar(n, most int64, width int) string {
	eighths := int(math.Ceil(float64(8*width) * float64(n) / float64(most)))
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
