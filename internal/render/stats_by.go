package render

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"ksteady/internal/topology"
)

// ValueTable draws the first top values of a field, and a line for all others.
func (t Theme) ValueTable(path string, counts *topology.ValueCounts, top int) string {
	if counts.Records == 0 {
		return ""
	}
	var rows [][]string
	mark, others := "", counts.Total
	if counts.Estimated {
		mark = "~"
	}
	row := func(mark string, n int64, value string) {
		if n > 0 {
			rows = append(rows, []string{mark + Number(n), percent(n, counts.Records), value})
		}
	}
	for _, v := range counts.Values[:min(top, len(counts.Values))] {
		text := Safe(v.Text)
		if v.Truncated {
			text += "…"
		} else if v.String && (text == "" || strings.HasPrefix(text, "(") || json.Valid([]byte(text))) { // so that "1" is not taken for 1, nor "(none)" for no value
			text = strconv.Quote(v.Text)
		}
		row(mark, v.Count, text)
		others -= v.Count
	}
	row(mark, others, t.Faint.Render(fmt.Sprintf("(%s%s)", mark, Count(counts.Distinct-int64(len(rows)), "other value"))))
	row("", counts.Missing, t.Faint.Render("(none)"))
	return t.table([]string{">COUNT", ">SHARE", Safe(path)}, rows)
}

// ValueLine is the JSON form of a value's count.
type ValueLine struct {
	// Value is null for the records that lack the field, which Missing tells from those in which it is null.
	Value   json.RawMessage `json:"value"`
	Binary  []byte          `json:"value_base64,omitempty"`
	Count   int64           `json:"count"`
	Missing bool            `json:"missing,omitempty"`
	// Others is set in the one line for the values that were too many to list.
	Others    int64 `json:"others,omitempty"`
	Truncated bool  `json:"truncated,omitempty"`
	Estimated bool  `json:"estimated,omitempty"`
}

// AppendValueLines appends a line of JSON for each of the first top values, one for any that could
// not be listed, and one for the records that have none.
func AppendValueLines(dst []byte, counts *topology.ValueCounts, top int) []byte {
	others := ValueLine{Count: counts.Total, Others: counts.Distinct, Estimated: true}
	for _, v := range counts.Values[:min(top, len(counts.Values))] {
		others.Count, others.Others = others.Count-v.Count, others.Others-1
		line := ValueLine{Count: v.Count, Truncated: v.Truncated, Estimated: counts.Estimated}
		switch {
		case !utf8.ValidString(v.Text):
			line.Binary = []byte(v.Text)
		case v.String || v.Truncated:
			line.Value = AppendJSONLine(nil, v.Text)
		default:
			line.Value = json.RawMessage(v.Text)
		}
		dst = AppendJSONLine(dst, line)
	}
	if counts.Estimated {
		dst = AppendJSONLine(dst, others)
	}
	if counts.Missing > 0 {
		dst = AppendJSONLine(dst, ValueLine{Count: counts.Missing, Missing: true})
	}
	return dst
}
