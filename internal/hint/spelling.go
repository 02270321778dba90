package hint

import (
	"cmp"
	"regexp"
	"strings"
)

// Spelling says how the command line writes each setting. A fix names a setting
// in braces, as in "raise {retry-timeout}", because only the command knows which
// flag sets it, and for which of two clusters. A setting that the command lacks is spelt "".
type Spelling map[string]string

var setting = regexp.MustCompile(`\{[a-z][a-z-]*\}`)

// Apply returns text with each setting that s knows spelt out. Of its clauses, which
// semicolons divide, it leaves out those that name a setting which the command lacks.
func (s Spelling) Apply(text string) string {
	var clauses []string
	for clause := range strings.SplitSeq(text, "; ") {
		applies := true
		clause = setting.ReplaceAllStringFunc(clause, func(braced string) string {
			flag, known := s[braced[1:len(braced)-1]]
			applies = applies && (!known || flag != "")
			return cmp.Or(flag, braced)
		})
		if applies {
			clauses = append(clauses, clause)
		}
	}
	return strings.Join(clauses, "; ")
}
