package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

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

func statusWords(t topology.LagTotal) string {
	text := strings.ReplaceAll(string(t.Status), "_", " ")
	if t.EstimateMillis > 0 {
		text += ", " + Age(millis(t.EstimateMillis)+time.Second) + " left"
	}
	return text
}

// GroupRemark is LagRemark for a whole group.
func (t Theme) GroupRemark(g *topology.Group) string {
	if g.Total().Unplaced {
		return t.Warn.Render("no commit")
	}
	return t.LagRemark(g.Lags...)
}

// LagRemark says how the lags are moving, and what is amiss with them. It may be empty.
func (t Theme) LagRemark(lags ...topology.Lag) string {
	total := topology.Total(lags)
	var parts []string
	if total.Status != "" {
		tone := map[topology.LagStatus]Tone{topology.KeepingUp: Good, topology.NoMembers: Warn, topology.FallingBehind: Warn, topology.Stuck: Bad}[total.Status]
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
func lagPhrase(t topology.LagTotal, lag int64) string {
	text := "lag " + Number(lag)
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
	if t.Status != "" {
		text += "; " + statusWords(t)
	}
	return text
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
		row := []string{Safe(g.Name), Safe(g.State), strconv.Itoa(len(g.Members)), LagNumber(total), TotalAge(total), t.GroupRemark(g)}
		if g.Err != nil {
			row = []string{Safe(g.Name), blank, blank, "?", blank, t.Bad.Render("not read")}
		}
		rows = append(rows, row)
	}
	return t.table([]string{"GROUP", "STATE", ">MEMBERS", ">LAG", ">AGE", "STATUS"}, rows)
}

// LagTable draws a group, and a line for each of its partitions.
func (t Theme) LagTable(g *topology.Group) string {
	if g.Err != nil {
		return t.Bold.Render("group "+Safe(g.Name)) + ": " + t.Bad.Render("not read") + "\n"
	}
	total, owners := g.Total(), g.Owners()
	text := fmt.Sprintf("%s: %s, %s, lag %s\n", t.Bold.Render("group "+Safe(g.Name)), Safe(g.State), Count(len(g.Members), "member"), LagNumber(total))
	var rows [][]string
	for _, l := range g.Lags {
		lag, member := LagNumber(topology.Total([]topology.Lag{l})), ""
		if l.Committed < 0 && l.Known() {
			lag = blank
		}
		if m := owners[l.TopicPartition]; m != nil {
			member = Safe(m.Address())
		} else if len(g.Members) > 0 {
			member = blank
		}
		rows = append(rows, []string{Safe(l.String()), known(l.Committed, offset), known(l.End, offset), lag, LagAge(l.AgeMillis), member, t.LagRemark(l)})
	}
	if len(rows) == 0 {
		return text
	}
	return text + t.table([]string{"PARTITION", ">COMMITTED", ">END", ">LAG", ">AGE", "MEMBER", "STATUS"}, rows)
}

// orNull is a number of the JSON output, where -1 stands for none.
func orNull(n int64) *int64 {
	if n < 0 {
		return nil
	}
	return &n
}

// GroupLine is the JSON form of a group's total.
type GroupLine struct {
	Group          string             `json:"group"`
	Type           topology.GroupType `json:"type,omitempty"`
	State          string             `json:"state"`
	Members        int                `json:"members"`
	Lag            *int64             `json:"lag"`
	AgeMillis      *int64             `json:"age_ms"`
	NoCommit       int                `json:"no_commit,omitempty"`
	Lost           int64              `json:"lost,omitempty"`
	Status         topology.LagStatus `json:"status,omitempty"`
	EstimateMillis int64              `json:"estimate_ms,omitempty"`
	Error          string             `json:"error,omitempty"`
}

// GroupLineOf returns the JSON form of a group's total.
func GroupLineOf(g *topology.Group) GroupLine {
	t := g.Total()
	line := GroupLine{g.Name, g.Type, g.State, len(g.Members), &t.Lag, t.AgeMillis, len(t.Uncommitted), t.Lost, t.Status, t.EstimateMillis, ""}
	if g.Err != nil {
		line.Error = g.Err.Error()
	}
	if g.Err != nil || len(t.Unknown) > 0 || t.Unplaced {
		line.Lag = nil
	}
	if t.Unaged > 0 {
		line.AgeMillis = nil
	}
	return line
}

// LagLine is the JSON form of a group's place in one partition.
type LagLine struct {
	Group string `json:"group"`
	topology.TopicPartition
	Committed      *int64             `json:"committed"`
	End            *int64             `json:"end"`
	Lag            *int64             `json:"lag"`
	AgeMillis      *int64             `json:"age_ms"`
	Member         *string            `json:"member"`
	Client         string             `json:"client,omitempty"`
	Host           string             `json:"host,omitempty"`
	Lost           int64              `json:"lost,omitempty"`
	Status         topology.LagStatus `json:"status,omitempty"`
	EstimateMillis int64              `json:"estimate_ms,omitempty"`
	// Command shows the record that the partition is stuck on.
	Command string `json:"command,omitempty"`
}

// LagLineOf returns the JSON form of a lag, whose member may be nil.
func LagLineOf(group string, l topology.Lag, m *topology.Member) LagLine {
	line := LagLine{
		Group: group, TopicPartition: l.TopicPartition, Committed: orNull(l.Committed), End: orNull(l.End), Lag: orNull(l.Lag),
		AgeMillis: l.AgeMillis, Lost: l.Lost(), Status: l.Status, EstimateMillis: l.EstimateMillis,
	}
	if m != nil {
		line.Member, line.Client, line.Host = &m.ID, m.Client, m.Address()
	}
	return line
}
