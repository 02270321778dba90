//go:build unix

package logfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// shift makes room for app.log.1, as logrotate does.
const shift = `for n in $(ls | sed -n 's/^app.log.\([0-9][0-9]*\).*/\1/p' | sort -rn); do for z in "" .gz; do
	[ ! -e app.log.$n$z ] || mv app.log.$n$z app.log.$((n+1))$z; done; done; `

var (
	ordinary = []string{
		":",
		shift + "mv app.log app.log.1; : > app.log",
		shift + "mv app.log app.log.1; : > app.log; gzip app.log.1",
		shift + "cp app.log app.log.1; : > app.log",
		shift + "cp app.log app.log.1; : > app.log; gzip app.log.1",
		"[ ! -e app.log.1 ] || gzip app.log.1",
		"cp app.log app.log.old",
	}
	// The first two leave no trace of a live file that was never seen.
	mishaps = []string{
		"rm app.log; : > app.log",
		": > app.log",
		"rm -f app.log.1 app.log.1.gz",
		"rm -f app.log.2 app.log.2.gz",
		shift + "cp app.log app.log.1",
		"edit ''",
		"edit '1s/^/\\\n/'",
	}
)

// Lines come once and in order. All of them come where rotation is ordinary, and
// otherwise none is left out unless a loss is reported or reading stops.
func TestRandomHistories(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			follow(t, "echo 1 > app.log", func(f *follower) { randomHistory(f, rand.New(rand.NewPCG(seed, 0)), seed%2 == 1) })
		})
	}
}

func randomHistory(f *follower, random *rand.Rand, withMishaps bool) {
	f.expect("1")
	written, last := 1, 1
	for range 5 {
		if random.IntN(2) == 0 {
			f.t.Log("killed")
			f.kill()
		}
		changes := 1 + random.IntN(3)
		mishapAt := random.IntN(changes)
		for i := range changes {
			change := ordinary[random.IntN(len(ordinary))]
			if withMishaps && i == mishapAt {
				from := 2 * min(i, 1)
				change = mishaps[from+random.IntN(len(mishaps)-from)]
			}
			more := []int{1, 3, 700}[random.IntN(3)]
			script := fmt.Sprintf("%s; seq %d %d >> app.log", change, written+1, written+more)
			f.t.Log(script[max(len(script)-90, 0):])
			f.shell(script)
			written += more
		}
		got, err := f.drain()
		f.t.Logf("read %d lines; lost %q", len(got), f.lost)
		_, stopped := errors.AsType[*AmbiguousError](err)
		if err != nil && !stopped || !withMishaps && (stopped || len(f.lost) > 0) {
			f.t.Fatalf("got %v, and lost %q", err, f.lost)
		}
		if !stopped {
			got = append(slices.Clip(got), strconv.Itoa(written+1))
		}
		for _, line := range got {
			n, _ := strconv.Atoi(line)
			if n <= last || n > last+1 && len(f.lost) == 0 {
				f.t.Fatalf("line %s came after %d", line, last)
			}
			last = n
		}
		if last, f.lost = written, nil; stopped {
			return
		}
	}
}
