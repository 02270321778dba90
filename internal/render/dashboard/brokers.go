package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ksteady/internal/health"
	"ksteady/internal/render"
)

// From these widths the brokers have room for more columns.
const (
	roomForBars    = 100
	roomForDetail  = 150
	roomForAddress = 125
	roomForCounts  = 58
)

// stateWidth holds "◐ catching up 10s", so that the columns do not shift.
const stateWidth = 17

func (d *model) brokers(width int) panel {
	t, s := d.theme, d.scene()
	racked := slices.ContainsFunc(s.Brokers, func(b health.BrokerStatus) bool { return b.Rack != "" })
	columns := []struct {
		name  string
		shown bool
		cell  func(b health.BrokerStatus) string
	}{
		{"id", true, d.brokerID},
		{"address", width >= roomForAddress, func(b health.BrokerStatus) string { return t.Faint.Render(clipName(address(b), 28)) }},
		{"rack", racked && width >= roomForCounts, func(b health.BrokerStatus) string { return clipName(b.Rack, width/7) }},
		{"state", true, func(b health.BrokerStatus) string { return render.Pad(d.brokerState(b), stateWidth) }},
		{"leads", width >= roomForCounts, func(b health.BrokerStatus) string { return t.ratio(b.Leaders, b.Preferred, width) }},
		{"in sync", width >= roomForCounts, func(b health.BrokerStatus) string { return t.ratio(b.InSync, b.Replicas, width) }},
		{"may stop", true, func(b health.BrokerStatus) string { return t.mayStop(b, width) }},
	}
	p := panel{
		title: "Brokers", summary: d.brokerSummary(), rows: len(s.Brokers),
		urgent: func(i int) bool { return s.Brokers[i].State != health.Up },
		open:   func(i int) page { return d.brokerPage(s.Brokers[i].ID) },
		row: func(i int) (cells []string) {
			for _, c := range columns {
				if c.shown {
					cells = append(cells, c.cell(s.Brokers[i]))
				}
			}
			return cells
		},
	}
	for _, c := range columns {
		if c.shown {
			p.heading = append(p.heading, c.name)
		}
	}
	return p
}

func (d *model) brokerSummary() string {
	t, s := d.theme, d.scene()
	states, stoppable := make(map[health.BrokerState]int), 0
	for _, b := range s.Brokers {
		if states[b.State]++; b.State != health.Down && b.Stop.Result == health.Yes {
			stoppable++
		}
	}
	var parts []string
	if s.Stale != nil {
		parts = append(parts, t.Warn.Render("as last seen"))
	}
	for _, state := range []health.BrokerState{health.Up, health.Down, health.Silent, health.Behind, health.Stopping, health.CatchingUp} {
		_, tone := stateLook(state)
		parts = append(parts, t.tally(states[state], string(state), tone))
	}
	if s.Snapshot.Controller >= 0 {
		parts = append(parts, t.Accent.Render("★")+t.Faint.Render(fmt.Sprintf(" controller %d", s.Snapshot.Controller)))
	}
	if len(s.Brokers) > 5 {
		parts = append(parts, t.Faint.Render(fmt.Sprintf("%d may stop", stoppable)))
	}
	return t.series(parts...)
}

func (d *model) brokerID(b health.BrokerStatus) string {
	id := d.theme.Bold.Render(strconv.Itoa(int(b.ID)))
	if b.ID == d.scene().Snapshot.Controller {
		return id + d.theme.Accent.Render(" ★")
	}
	return id + "  "
}

func address(b health.BrokerStatus) string {
	if b.Host == "" {
		return ""
	}
	return b.Addr()
}

func stateLook(state health.BrokerState) (glyph string, _ render.Tone) {
	switch state {
	case health.Up:
		return "●", render.Good
	case health.CatchingUp, health.Stopping, health.Behind:
		return "◐", render.Warn
	default:
		return "○", render.Bad
	}
}

func (d *model) brokerState(b health.BrokerStatus) string {
	glyph, tone := stateLook(b.State)
	ink := d.theme.Style(tone)
	if d.scene().Stale != nil {
		glyph, ink = "?", d.theme.Faint
	}
	return ink.Render(glyph+" "+string(b.State)) + " " + d.theme.Faint.Render(d.since(b.Since))
}

// ratio draws have against should, with a bar where the panel is wide.
func (t theme) ratio(have, should, width int) string {
	const barCells = 8
	ink, total := t.Plain, strconv.Itoa(should)
	if have < should {
		ink = t.Warn
	} else if have > should {
		ink = t.Accent
	}
	text := ink.Render(fmt.Sprintf("%*d", len(total), have)) + t.Faint.Render("/"+total)
	if width < roomForBars {
		return text
	}
	filled := min(have, should) * barCells / max(should, 1)
	if have == should {
		ink = t.Good
	}
	return ink.Render(strings.Repeat("━", filled)) + t.Faint.Render(strings.Repeat("╌", barCells-filled)) + " " + text
}

func (t theme) mayStop(b health.BrokerStatus, width int) string {
	switch {
	case b.State == health.Down:
		return t.Faint.Render("-")
	case len(b.Stop.Checks) == 0:
		return t.result(b.Stop.Result)
	}
	why := obstacle(b.Stop.Checks[0])
	if width >= roomForDetail {
		why = abridge(render.Safe(b.Stop.Checks[0].Detail), width*2/5, width/8)
	}
	if more := len(b.Stop.Checks) - 1; more > 0 {
		why += t.Faint.Render(fmt.Sprintf(" +%d", more))
	}
	return t.result(b.Stop.Result) + " " + why
}

func (t theme) result(r health.Result) string {
	switch r {
	case health.Yes:
		return t.Good.Render("✓ yes")
	case health.No:
		return t.Bad.Render("✗ no:")
	default:
		return t.Warn.Render("? unsure:")
	}
}

// obstacle words a check in the few columns that a narrow screen has for it.
func obstacle(c health.Check) string {
	words := map[health.CheckName]string{
		health.CheckFresh:      "no full view",
		health.CheckAgreement:  "no agreement",
		health.CheckVisibility: "hidden topics",
		health.CheckService:    "ISR not told",
		health.CheckRoll:       "lock of a roll",
	}
	if c.Result == health.No {
		words = map[health.CheckName]string{
			health.CheckMinISR:        "needed for min ISR",
			health.CheckUnreplicated:  "too few replicas",
			health.CheckReassignments: "reassigning",
			health.CheckQuorum:        "needed for quorum",
			health.CheckRoll:          "a roll is under way",
		}
	}
	return cmp.Or(words[c.Name], string(c.Name))
}
