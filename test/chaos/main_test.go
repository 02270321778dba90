//go:build unix

package chaos

import (
	"flag"
	"regexp"
	"testing"

	_ "ksteady/cmd" // so that a change to the binary is not met with a cached result
	"ksteady/test/proc"
)

var (
	seed       = flag.Uint64("seed", 1, "chooses the faults, their order and their victims")
	rounds     = flag.Int("rounds", 1, "how many times to go through every fault")
	kills      = flag.Int("kills", 5, "how many times, at least, to kill each job while it has work in hand")
	binary     = flag.String("binary", "", "a ksteady to run in place of one built from this checkout")
	only       = patternFlag("faults", "inflict only the faults whose names match")
	chosenJobs = patternFlag("jobs", "kill only the kinds of job whose names match")
	lose       = patternFlag("lose", "lose only the answers to requests whose names match")
)

// patternFlag returns a pattern that by default matches everything.
func patternFlag(name, usage string) *regexp.Regexp {
	pattern := new(regexp.Regexp)
	flag.TextVar(pattern, name, regexp.MustCompile(""), usage)
	return pattern
}

func TestMain(m *testing.M) {
	if flag.Parse(); *binary != "" {
		proc.Use(*binary)
	} else {
		defer proc.Build()()
	}
	m.Run()
}
