package format

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"ksteady/internal/hint"
)

var (
	errTotals = hint.With(errors.New("the row seems to be a spreadsheet's totals"), "delete it from the file; {waive} totals sends such rows")

	// totalsLabel has the words with which spreadsheets, and the people who use them, begin such a row.
	totalsLabel = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i:(.+ |sub-?)?totals?|sum|summe|gesamt(summe|ergebnis)?|ergebnis|total g[eé]n[eé]ral|total geral|totale|(eind)?totaal|summa|suma|razem|итого?|合[計计]|总计|集計)\s*:?\s*$`)
	})
	// amount has no letters but those of a currency or a unit.
	amount = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([A-Z]{3} |[A-Z]{0,2}\p{Sc})?[^\pL]*( \pL{1,3}\.?)?\s*$`)
	})
)

// isTotals reports whether a row has a label such as Total, and then only amounts. In lower case, the word is more likely data.
func isTotals(cells []string) bool {
	const longestLabel = 40
	first := slices.IndexFunc(cells, isFilled)
	if first < 0 || len(cells[first]) > longestLabel {
		return false
	}
	label, rest := strings.TrimSpace(cells[first]), cells[first+1:]
	if c := rune(label[0]); unicode.IsDigit(c) || c <= unicode.MaxASCII && unicode.IsLower(c) || !totalsLabel().MatchString(label) {
		return false
	}
	return slices.ContainsFunc(rest, isFilled) && !slices.ContainsFunc(rest, func(cell string) bool { return isFilled(cell) && !amount().MatchString(cell) })
}
