package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"ksteady/internal/topology"
)

func TestStatsOfAHugeTopicFitOneScreen(t *testing.T) {
	const many = 9_000_000_000
	key := topology.KeyLabel{Key: new("\x1b[2J\n" + strings.Repeat("表", 60))}
	s := topology.TopicStats{
		Topic: "orders", Records: 2 * many, Bytes: 100 * many, DistinctKeys: many, SplitKeys: many, Skew: 2,
		Estimated:      []topology.Figure{topology.DistinctKeys, topology.TopKeys, topology.ValueSize, topology.SplitKeys},
		TopKeys:        slices.Repeat([]topology.KeyCount{{KeyLabel: key, Count: many}}, StatsRows),
		SplitExamples:  []topology.SplitKey{{KeyLabel: key}},
		Time:           &topology.Timeline{Step: 1 << 58, Counts: slices.Repeat([]int64{many}, 60)},
		ValueSize:      &topology.Sizes{Max: 1 << 30, Histogram: slices.Repeat([]topology.SizeClass{{To: 1 << 29, Count: many / 31}}, 31)},
		Partitions:     slices.Repeat([]topology.PartitionStats{{Records: many}}, 4000),
		PartitionerFit: map[string]float64{"crc32": 0.5, "murmur2": 0.1},
		Formats:        map[string]int64{}, KeyFormats: map[string]int64{"text": 1}, Codecs: map[string]int64{"zstd": 1},
	}
	for id := range 1000 {
		s.Formats[fmt.Sprint("schema ", id)] = many
	}
	screen := NewTheme(io.Discard, ColorNever).Stats(&s)
	lines := strings.Split(screen, "\n")
	if len(lines) > 23 || strings.Contains(screen, "\x1b") || slices.ContainsFunc(lines, func(line string) bool { return ansi.StringWidth(line) > 80 }) {
		t.Error("\n" + screen)
	}
}
