package hint

import (
	"cmp"
	"slices"
	"strings"
)

// Nearest returns up to three of the names that typo may have been meant as,
// the likeliest first.
func Nearest(typo string, names []string) []string {
	distances := make(map[string]int)
	var near []string
	for _, name := range names {
		d := distance(strings.ToLower(typo), strings.ToLower(name))
		if d <= len(typo)/3 || len(typo) >= 4 && strings.Contains(name, typo) {
			distances[name] = d
			near = append(near, name)
		}
	}
	slices.SortFunc(near, func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b))
	})
	return near[:min(len(near), 3)]
}

// Slip reports whether typo is name, but for case and at most two keystrokes.
func Slip(typo, name string) bool {
	return distance(strings.ToLower(typo), name) <= min(2, len(name)/3)
}

// distance counts the bytes to insert, delete or replace to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
