package dashboard

import (
	"fmt"
	"strconv"
	"strings"

	"ksteady/internal/health"
	"ksteady/internal/render"
	"ksteady/internal/topology"
)

// shade is how a partition looks on the map. Each has a mark as well as a
// colour.
type shade uint8

const (
	settled shade = iota
	displaced
	weakened
	failing
	changed
)

var shadeMarks = [...]string{settled: " ", displaced: "~", weakened: "!", failing: "×", changed: "*"}

func (t theme) shadeStyle(s shade) render.Style {
	return [...]render.Style{settled: t.Plain, displaced: t.Accent, weakened: t.Warn, failing: t.Bad, changed: t.Accent.Reverse(true)}[s]
}

func (s *scene) shade(tp topology.TopicPartition, p *topology.Partition) shade {
	trouble := s.TroubleOf(tp)
	_, lit := s.lit[tp]
	switch {
	case trouble != nil && trouble.Severity >= health.UnderMinimum:
		return failing
	case lit:
		return changed
	case trouble != nil:
		return weakened
	case len(p.Replicas) > 0 && p.Leader != p.Replicas[0]:
		return displaced
	}
	return settled
}

// stretch is the partitions of a topic that share a row of the map.
type stretch struct {
	topic *topology.Topic
	first int
}

// leaderMap shows each partition as the ID of its leader.
func (d *model) leaderMap(width int) panel {
	t, s := d.theme, d.scene()
	topics := d.topics()
	idWidth, nameWidth, most := 1, 0, 0
	for _, b := range s.Brokers {
		idWidth = max(idWidth, len(strconv.Itoa(int(b.ID))))
	}
	for _, topic := range topics {
		nameWidth, most = max(nameWidth, len(topic.Name)), max(most, len(topic.Partitions))
	}
	nameWidth = min(nameWidth, max(width/4, 8))
	numberWidth := len(strconv.Itoa(most))
	perRow := max((width-nameWidth-numberWidth-3)/(idWidth+2), 1)
	if most > perRow && perRow > 10 {
		perRow -= perRow % 2
	}

	var rows []stretch
	for _, topic := range topics {
		for first := 0; first < len(topic.Partitions); first += perRow {
			rows = append(rows, stretch{topic, first})
		}
	}
	litRows := make(map[topology.TopicPartition]bool)
	for tp := range s.lit {
		tp.Partition -= tp.Partition % int32(perRow)
		litRows[tp] = true
	}
	return panel{
		title: "Leaders", summary: d.mapSummary(len(topics)), legend: t.mapLegend(), rows: len(rows),
		open: func(i int) page { return d.topicPage(rows[i].topic.Name) },
		urgent: func(i int) bool {
			return litRows[topology.TopicPartition{Topic: rows[i].topic.Name, Partition: int32(rows[i].first)}]
		},
		row: func(i int) []string {
			r := rows[i]
			label := render.Pad(clipName(r.topic.Name, nameWidth), nameWidth+numberWidth+2)
			if r.first > 0 {
				label = t.Faint.Render(render.Pad(clipName(r.topic.Name, nameWidth)+"/"+strconv.Itoa(r.first), nameWidth+numberWidth+2))
			}
			return []string{label + d.cells(r, perRow, idWidth)}
		},
	}
}

// topics lists those that pass the filter, with the internal ones last.
func (d *model) topics() []*topology.Topic {
	var topics []*topology.Topic
	for _, last := range []bool{false, true} {
		for _, t := range d.scene().Snapshot.Topics {
			if internal(t) == last && d.matches(t.Name) {
				topics = append(topics, t)
			}
		}
	}
	return topics
}

func (d *model) cells(r stretch, count, idWidth int) string {
	var out strings.Builder
	for i := r.first; i < min(r.first+count, len(r.topic.Partitions)); i++ {
		p := &r.topic.Partitions[i]
		shade := d.scene().shade(topology.TopicPartition{Topic: r.topic.Name, Partition: p.ID}, p)
		cell := fmt.Sprintf("%*s%s", idWidth, leaderID(p), shadeMarks[shade])
		if shade != settled { // styling is most of the cost of a large map
			cell = d.theme.shadeStyle(shade).Render(cell)
		}
		out.WriteString(" " + cell)
	}
	return out.String()
}

func leaderID(p *topology.Partition) string {
	if p.Leader == topology.None {
		return "-"
	}
	return strconv.Itoa(int(p.Leader))
}

func (d *model) mapSummary(shown int) string {
	t, s := d.theme, d.scene()
	if d.filter != "" {
		return t.Accent.Render(render.Number(int64(shown)) + " of " + render.Count(len(s.Snapshot.Topics), "topic"))
	}
	if len(s.Snapshot.Topics) == 0 {
		return t.Faint.Render("no topics")
	}
	return ""
}

func (t theme) mapLegend() string {
	entry := func(s shade, meaning string) string {
		return t.shadeStyle(s).Render(shadeMarks[s]) + " " + t.Faint.Render(meaning)
	}
	return strings.Join([]string{entry(changed, "changed"), entry(displaced, "not preferred"), entry(weakened, "at risk"), entry(failing, "failing")}, "  ")
}
