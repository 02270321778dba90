package dashboard

import (
	"cmp"
	"slices"

	"ksteady/internal/render"
	"ksteady/internal/topology"
)

// groups lists the groups, worst first, or the partitions of the only one.
func (d *model) groups(width int) panel {
	t, groups := d.theme, slices.Clone(d.scene().groups)
	if len(groups) == 1 {
		p := d.lags(groups[0], width)
		p.open = func(int) page { return d.groupPage(groups[0].Name) }
		return p
	}
	render.WorstFirst(groups)
	groups = slices.DeleteFunc(groups, func(g *topology.Group) bool { return !d.matches(g.Name) })
	return panel{
		title: "Groups", summary: t.Faint.Render("worst first"), rows: len(groups),
		open: func(i int) page { return d.groupPage(groups[i].Name) },
		row: func(i int) []string {
			return []string{clipName(groups[i].Name, max(width/4, 8)), t.groupSummary(groups[i])}
		},
	}
}

// lags lists the partitions of a group, the worst first.
func (d *model) lags(g *topology.Group, width int) panel {
	t, owners := d.theme, g.Owners()
	lags := slices.DeleteFunc(slices.Clone(g.Lags), func(l topology.Lag) bool { return !d.matches(l.String()) && !d.matches(g.Name) })
	slices.SortStableFunc(lags, func(a, b topology.Lag) int {
		return cmp.Or(b.Status.Compare(a.Status), cmp.Compare(b.Behind(), a.Behind()))
	})
	return panel{
		title: "Group " + clipName(g.Name, max(width/4, 8)), summary: t.groupSummary(g), rows: len(lags),
		row: func(i int) []string {
			l, owner := lags[i], t.Warn.Render("unassigned")
			if m := owners[l.TopicPartition]; m != nil {
				owner = memberName(m)
			}
			return []string{
				partitionName(l.TopicPartition, width), t.Faint.Render("lag ") + render.Pad(render.LagNumber(topology.Total(lags[i:i+1])), 5),
				t.age(topology.Total([]topology.Lag{l})), t.LagRemark(l), t.Faint.Render("at " + offset(l.Committed) + " of " + offset(l.End)), owner,
			}
		},
	}
}

func (t theme) age(total topology.LagTotal) string {
	if total.AgeMillis == nil {
		return ""
	}
	return render.TotalAge(total) + t.Faint.Render(" old")
}

func (t theme) groupSummary(g *topology.Group) string {
	if g.Err != nil {
		return t.Bad.Render("out of date: " + render.Safe(g.Err.Error()))
	}
	if !g.Exists() {
		return t.Bad.Render("no such group")
	}
	tone, total := render.Warn, g.Total()
	if g.State == "Stable" {
		tone = render.Good
	}
	return t.series(t.Style(tone).Render(render.Safe(g.State)), render.Count(len(g.Members), "member"), "lag "+render.LagNumber(total), t.age(total), t.GroupRemark(g))
}

func memberName(m *topology.Member) string { return render.Safe(m.Client + " at " + m.Address()) }

// groupPage shows a group's partitions, and then its members.
func (d *model) groupPage(name string) page {
	return func(width int) panel {
		groups := d.scene().groups
		g := groups[slices.IndexFunc(groups, func(g *topology.Group) bool { return g.Name == name })]
		var entries []entry
		for _, sentence := range render.Obstacles(g) {
			entries = append(entries, entry{}, entry{d.theme.Faint.Render("cause"), sentence})
		}
		for i := range g.Members {
			m := &g.Members[i]
			entries = append(entries, entry{},
				entry{d.theme.Faint.Render("member"), memberName(m)},
				entry{d.theme.Faint.Render("id"), render.Safe(m.ID)},
				entry{d.theme.Faint.Render("has"), cmp.Or(render.Safe(topology.Name(m.Partitions)), "nothing")})
		}
		lags, members := d.lags(g, width), prose("", width, entries)
		if len(groups) == 1 { // its panel has them
			lags.rows = 0
		}
		return panel{title: lags.title, summary: lags.summary, rows: lags.rows + members.rows, row: func(i int) []string {
			if i < lags.rows {
				return lags.row(i)
			}
			return members.row(i - lags.rows)
		}}
	}
}
