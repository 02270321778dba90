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

// Slip reports whether typo may be name: it is but for case and at most two keystrokes.
func Slip(typo, name string) bool {
	return distance(strings.ToLower(typo), name) <= min(2, len(name)/3)
}

// SureSlip reports whether typo is name, but for case and one wrong, missing, extra or swapped letter
// after the first. Any more can make another word, as include is to exclude.
func SureSlip(typo, name string) bool {
	typo = strings.ToLower(typo)
	return len(name) >= 3 && strings.HasPrefix(typo, name[:1]) && (typo == name || Swapped(typo, name) || OneLetter(typo, name))
}

// OneLetter reports whether a is b but for one wrong, missing or extra letter.
func OneLetter(a, b string) bool {
	return max(len(a)-len(b), len(b)-len(a)) <= 1 && distance(a, b) == 1
}

// Swapped reports whether a is b with two neighbours exchanged.
func Swapped(a, b string) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	return len(a) >= 2 && b == a[1:2]+a[:1]+a[2:]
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
