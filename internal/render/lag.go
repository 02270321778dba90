package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"ksteady/internal/event"
	"ksteady/internal/topology"
)

func millis(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// LagAge writes the age of the next unread record.
func LagAge(ms *int64) string {
	if ms == nil {
		return blank
	}
	return Age(millis(*ms))
}

// TotalAge writes the highest of some ages, and marks it where others are not known.
func TotalAge(t topology.LagTotal) string {
	if t.AgeMillis != nil && t.Unaged > 0 {
		return LagAge(t.AgeMillis) + "+?"
	}
	return LagAge(t.AgeMillis)
}

// LagNumber writes a total, and marks one that is only a bound or a part.
func LagNumber(t topology.LagTotal) string {
	switch {
	case t.Unplaced, len(t.Unknown) > 0 && t.Lag == 0:
		return "?"
	case len(t.Unknown) > 0:
		return Number(t.Lag) + "+?"
	case len(t.Uncommitted) > 0:
		return "≤" + Number(t.Lag)
	}
	return Number(t.Lag)
}

// expiry writes how long it is until retention can take something unread. It is empty where it never can.
func expiry(t topology.LagTotal) string {
	switch unknown := len(t.ExpiryUnknown)+len(t.Unknown) > 0; {
	case t.ExpiresMillis == nil && unknown:
		return "?"
	case t.ExpiresMillis == nil:
		return ""
	case *t.ExpiresMillis == 0:
		return "now"
	case unknown:
		return "≤" + LagAge(t.ExpiresMillis)
	}
	return LagAge(t.ExpiresMillis)
}

var statusTones = map[topology.LagStatus]Tone{
	topology.KeepingUp: Good, topology.NoMembers: Warn, topology.FallingBehind: Warn, topology.Blocked: Bad, topology.Rebalancing: Bad, topology.Stuck: Bad,
}

func statusWords(t topology.LagTotal) string {
	text := strings.ReplaceAll(string(t.Status), "_", " ")
	if t.EstimateMillis > 0 {
		text += ", " + Age(millis(t.EstimateMillis)+time.Second) + " left"
	}
	return text
}

// GroupRemark is LagRemark for a whole group.
func (t Theme) GroupRemark(g *topology.Group) string {
	switch {
	case len(g.Lags) == 0 && g.Rebalances.Looping:
		return t.Bad.Render(string(topology.Rebalancing))
	case g.Total().Unplaced:
		return t.Warn.Render("no commit")
	}
	return t.LagRemark(g.Lags...)
}

// LagRemark says how the lags are moving, and what is amiss with them. It may be empty.
func (t Theme) LagRemark(lags ...topology.Lag) string {
	total := topology.Total(lags)
	var parts []string
	if total.Status != "" {
		tone := statusTones[total.Status]
		parts = append(parts, t.Style(tone).Render(statusWords(total)))
	}
	if total.Lost > 0 {
		parts = append(parts, t.Bad.Render(Number(total.Lost)+" lost"))
	}
	if len(total.Uncommitted) > 0 || len(lags) == 1 && lags[0].Committed < 0 {
		parts = append(parts, t.Warn.Render("no commit"))
	}
	if slices.ContainsFunc(lags, func(l topology.Lag) bool { return l.End >= 0 && l.Committed > l.End }) {
		parts = append(parts, t.Bad.Render("past the end"))
	}
	return strings.Join(parts, ", ")
}

// lagPhrase names what a total leaves out, so that a lost leader does not read as a
// group catching up.
func lagPhrase(e event.Event) string {
	t, text := topology.Total(e.Lags), "lag "+Number(e.To.Int())
	if len(t.Uncommitted) > 0 {
		text = fmt.Sprintf("lag up to %s, with no commit in %s", Number(t.Lag), topology.Name(t.Uncommitted))
	}
	if len(t.Unknown) > 0 {
		text += ", not counting " + topology.Name(t.Unknown)
	}
	if t.AgeMillis != nil {
		text += ", oldest " + TotalAge(t)
	}
	if t.Lost > 0 {
		text += ", " + Number(t.Lost) + " lost to retention"
	}
	switch blocked := blockedIn(e.Lags); {
	case e.Rebalances > 0 && t.Status == topology.Stuck:
		text += "; stuck, and " + rebalancingPhrase(e.Rebalances, e.Rejoining)
	case e.Rebalances > 0:
		text += "; " + rebalancingPhrase(e.Rebalances, e.Rejoining)
	case t.Status == topology.Blocked && len(blocked) > 0:
		text += "; blocked by " + transactionName(blocked[0].Open)
	case t.Status != "":
		text += "; " + statusWords(t)
	}
	return text
}

func blockedIn(lags []topology.Lag) []topology.Lag {
	return slices.DeleteFunc(slices.Clone(lags), func(l topology.Lag) bool { return l.Status != topology.Blocked || l.Open == nil })
}

func rebalancingPhrase(rebalances int, m *topology.Rejoiner) string {
	text := "rebalancing"
	if rebalances > 0 {
		text += " (" + Count(rebalances, "time") + ")"
	}
	if m != nil {
		text += fmt.Sprintf(": %s at %s has joined %d times", m.Client, m.Host, m.Joins)
	}
	return text
}

// Obstacles returns a sentence for a group's rebalances, and for each transaction that blocks it.
func Obstacles(g *topology.Group) (sentences []string) {
	if r := g.Rebalances; r.Looping {
		sentences = append(sentences, Safe(g.Name+" keeps "+rebalancingPhrase(r.Recent, r.Rejoining)))
	}
	var held []topology.Holding
	for _, l := range blockedIn(g.Lags) {
		held = append(held, topology.Holding{TopicPartition: l.TopicPartition, Open: l.Open})
	}
	for _, sentence := range heldBack(held) {
		sentences = append(sentences, Safe(g.Name)+" is blocked: "+sentence)
	}
	return sentences
}

// WorstFirst orders groups: those that could not be read, and then by status,
// by loss, by age and by lag.
func WorstFirst(groups []*topology.Group) {
	totals := make(map[*topology.Group]topology.LagTotal)
	for _, g := range groups {
		totals[g] = g.Total()
	}
	rank := func(g *topology.Group) []int64 {
		t, unread := totals[g], int64(0)
		if g.Err != nil || !g.Exists() {
			unread = 1
		}
		return []int64{unread, min(t.Lost, 1), *cmp.Or(t.AgeMillis, new(int64(-1))), t.Lag, int64(len(t.Unknown))}
	}
	slices.SortStableFunc(groups, func(a, b *topology.Group) int {
		return cmp.Or(urgency(b, totals[b]).Compare(urgency(a, totals[a])), slices.Compare(rank(b), rank(a)))
	})
}

func urgency(g *topology.Group, t topology.LagTotal) topology.LagStatus {
	switch {
	case g.Err != nil || !g.Exists():
		return topology.Stuck
	case t.Status == topology.NoMembers && t.Lag == 0:
		return topology.Idle
	}
	return t.Status
}

// GroupTable draws a line for each group.
func (t Theme) GroupTable(groups []*topology.Group) string {
	var rows [][]string
	for _, g := range groups {
		total := g.Total()
		row := []string{Safe(g.Name), Safe(g.State), strconv.Itoa(len(g.Members)), LagNumber(total), TotalAge(total), expiry(total), t.GroupRemark(g)}
		if g.Err != nil {
			row = []string{Safe(g.Name), blank, blank, "?", blank, "", t.Bad.Render("not read")}
		}
		rows = append(rows, row)
	}
	return t.table([]string{"GROUP", "STATE", ">MEMBERS", ">LAG", ">AGE", ">EXPIRES", "STATUS"}, rows)
}

// LagTable draws a group, and a line for each of its partitions. Where that would be wider
// than a width other than 0, the members are listed below it instead.
func (t Theme) LagTable(g *topology.Group, width int) string {
	if g.Err != nil {
		return t.Bold.Render("group "+Safe(g.Name)) + ": " + t.Bad.Render("not read") + "\n"
	}
	total, owners := g.Total(), g.Owners()
	text := fmt.Sprintf("%s: %s, %s, lag %s\n", t.Bold.Render("group "+Safe(g.Name)), Safe(g.State), Count(len(g.Members), "member"), LagNumber(total))
	var rows [][]string
	for _, l := range g.Lags {
		one := topology.Total([]topology.Lag{l})
		lag, host, client := LagNumber(one), "", ""
		if l.Committed < 0 && l.Known() {
			lag = blank
		}
		if m := owners[l.TopicPartition]; m != nil {
			host, client = Safe(m.Address()), cmp.Or(Safe(m.Client), blank)
		} else if len(g.Members) > 0 {
			host, client = blank, blank
		}
		rows = append(rows, []string{Safe(l.String()), known(l.Committed, offset), known(l.End, offset), lag, LagAge(l.AgeMillis), expiry(one), host, client, t.LagRemark(l)})
	}
	if len(rows) == 0 {
		return text
	}
	heading := []string{"PARTITION", ">COMMITTED", ">END", ">LAG", ">AGE", ">EXPIRES", "MEMBER", "CLIENT", "STATUS"}
	if table := t.table(heading, rows); width == 0 || len(owners) == 0 || lipgloss.Width(table) <= width {
		return text + table
	}
	member := slices.Index(heading, "MEMBER")
	for _, row := range rows {
		clear(row[member : member+2])
	}
	text += t.table(heading, rows) + "\n"
	for _, m := range g.Members {
		text += t.Faint.Render("member: ") + Safe(memberPhrase(m)) + "\n"
	}
	return text
}

func memberPhrase(m topology.Member) string {
	return m.Client + " at " + m.Address() + " has " + cmp.Or(topology.Name(m.Partitions), "nothing")
}
