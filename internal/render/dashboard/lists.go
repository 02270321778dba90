package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"ksteady/internal/event"
	"ksteady/internal/health"
	"ksteady/internal/render"
	"ksteady/internal/topology"
)

func (d *model) trouble(width int) panel {
	t, s := d.theme, d.scene()
	none := "none"
	if s.Stale != nil {
		none = "none when last seen"
	}
	troubles := d.troubleRows()
	return panel{
		title: "Trouble", summary: cmp.Or(d.troubleSummary(), t.Faint.Render(none)), rows: len(troubles),
		open: func(i int) page { return d.topicPage(troubles[i].Topic) },
		row: func(i int) []string {
			trouble := troubles[i]
			p, name := s.Snapshot.Partition(trouble.TopicPartition), partitionName(trouble.TopicPartition, width)
			if trouble.more > 0 {
				name += t.Faint.Render(fmt.Sprintf(" +%d", trouble.more))
			}
			return []string{
				name, d.severity(trouble.Trouble),
				fmt.Sprintf("%d/%d", trouble.InSync, len(p.Replicas)) + t.Faint.Render(fmt.Sprintf(" in sync, min %d", trouble.Needs)),
				d.lacking(p),
			}
		},
	}
}

// troubleRow is a partition, which may stand for more of its topic.
type troubleRow struct {
	*health.Trouble
	more int
}

// troubleRows gives an internal topic one row, for its worst partition. Those rows follow
// the user's own, except that whatever refuses writes comes before all that does not.
func (d *model) troubleRows() []troubleRow {
	s := d.scene()
	own, folded := make([]troubleRow, 0, len(s.Troubles)), []troubleRow(nil)
	var topic *topology.Topic
	rowOf := make(map[*topology.Topic]int)
	for _, trouble := range s.Troubles {
		if d.filter != "" && !d.matches(trouble.String()) {
			continue
		}
		if topic == nil || topic.Name != trouble.Topic {
			topic = s.Snapshot.Topic(trouble.Topic)
		}
		if !internal(topic) {
			own = append(own, troubleRow{Trouble: trouble})
		} else if i, listed := rowOf[topic]; listed {
			folded[i].more++
		} else {
			rowOf[topic], folded = len(folded), append(folded, troubleRow{Trouble: trouble})
		}
	}
	failing := func(rows []troubleRow) int {
		return sort.Search(len(rows), func(i int) bool { return rows[i].Severity < health.UnderMinimum })
	}
	n := failing(folded)
	return append(slices.Insert(own, failing(own), folded[:n]...), folded[n:]...)
}

// internal also knows the topics of ksteady and of Kafka's companions, such as _schemas, which metadata does not mark.
func internal(t *topology.Topic) bool {
	return t.Internal || strings.HasPrefix(t.Name, "_") || t.Name == topology.RollTopic
}

// troubleSummary ignores the filter, which must not hide that something is wrong.
func (d *model) troubleSummary() string {
	var counts [health.Offline + 1]int
	for _, trouble := range d.scene().Troubles {
		counts[trouble.Severity]++
	}
	var parts []string
	for severity := health.Offline; severity > health.Fine; severity-- {
		parts = append(parts, d.theme.tally(counts[severity], severity.String(), severityTone(severity)))
	}
	return d.theme.series(parts...)
}

func partitionName(tp topology.TopicPartition, width int) string {
	return clipName(tp.Topic, max(width/4, 8)) + "/" + strconv.Itoa(int(tp.Partition))
}

func severityTone(s health.Severity) render.Tone {
	switch {
	case s >= health.UnderMinimum:
		return render.Bad
	case s >= health.UnderReplicated:
		return render.Warn
	}
	return render.Neutral
}

func (d *model) severity(trouble *health.Trouble) string {
	return d.theme.Style(severityTone(trouble.Severity)).Render(trouble.Severity.String()) + " " + d.theme.Faint.Render(d.since(trouble.Since))
}

// lacking names the brokers that a partition waits for.
func (d *model) lacking(p *topology.Partition) string {
	s := d.scene()
	missing := slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool {
		_, listed := s.Snapshot.Broker(id)
		return listed && s.Survey.Silent[id] == nil && slices.Contains(p.ISR, id)
	})
	var parts []string
	if r := p.Reassignment; r != nil {
		missing = topology.Without(missing, r.Adding)
		parts = append(parts, d.theme.Faint.Render("moving to ")+topology.IDs(topology.Without(p.Replicas, r.Removing)))
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		parts = append(parts, d.theme.Faint.Render("lacks ")+topology.IDs(missing))
	}
	return d.theme.series(parts...)
}

func (d *model) feed(width int) panel {
	t, lines := d.theme, d.matching(d.scene().feed)
	p := panel{
		title: "Events", rows: len(lines),
		open: func(i int) page { return d.linePage(lines[i]) },
		row: func(i int) []string {
			l := lines[i]
			return []string{t.Faint.Render(l.Time.Local().Format(time.TimeOnly)), t.Style(l.Tone).Render(fitEvent(l.Text, width-len(time.TimeOnly)-2))}
		},
	}
	switch all := len(d.scene().feed); {
	case all == 0:
		p.summary = t.Faint.Render("none yet")
	case d.filter != "":
		p.summary = t.Accent.Render(fmt.Sprintf("%d of %d", len(lines), all))
	default:
		p.summary = t.Faint.Render("newest first")
	}
	return p
}

func (d *model) matching(lines []render.Line) []render.Line {
	if d.filter == "" {
		return lines
	}
	return slices.DeleteFunc(slices.Clone(lines), func(l render.Line) bool { return !d.matches(l.Text) })
}

func offset(n int64) string {
	if n < 0 {
		return "?"
	}
	return render.Number(n)
}

func (d *model) probe(width int) panel {
	t, p := d.theme, d.scene().probe
	count := func(n int64, text string, ifAny render.Tone) string {
		if n == 0 {
			return t.Faint.Render(text)
		}
		return t.Style(ifAny).Render(text)
	}
	latency := func(name string, l event.Latency) string {
		return t.Faint.Render(name+" ") + millis(l.P50) + t.Faint.Render("/") + millis(l.P99) + t.Faint.Render("/") + millis(l.Max)
	}
	return panel{
		title: "Probe " + clipName(p.Topic, max(width/4, 8)), legend: t.Faint.Render("p50/p99/max"), rows: len(p.Brokers),
		summary: t.series(render.Number(p.Sent)+" sent", count(p.Lost, render.Number(p.Lost)+" lost", render.Bad), count(p.Duplicated, render.Number(p.Duplicated)+" duplicated", render.Bad)),
		urgent:  func(i int) bool { return p.Brokers[i].Stalls > 0 },
		row: func(i int) []string {
			b := p.Brokers[i]
			return []string{
				t.Bold.Render(strconv.Itoa(int(b.Broker))), latency("write", b.Write), latency("end to end", b.EndToEnd),
				count(b.Stalls, render.Count(b.Stalls, "stall"), render.Warn),
			}
		},
	}
}

func millis(ms float64) string {
	if ms < 10 {
		return fmt.Sprintf("%.1fms", ms)
	}
	return render.Duration(time.Duration(ms * float64(time.Millisecond)))
}

// fitEvent keeps the first of several reasons, which is the worst. A single one ends in
// what happened, which matters more than to what.
func fitEvent(text string, width int) string {
	if first, _, several := strings.Cut(text, "; "); several && ansi.StringWidth(first) < width {
		return clip(text, width)
	}
	return abridge(text, width, width*2/5)
}
