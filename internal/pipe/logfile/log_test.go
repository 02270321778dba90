//go:build unix

package logfile

import (
	"cmp"
	"runtime"
	"strings"
	"testing"
	"time"
)

const oldAndA = "echo old > app.log.99; touch -t 200001010000 app.log.99; echo a > app.log"

func TestRotationLosesNothing(t *testing.T) {
	for name, c := range map[string]struct{ rotate, want string }{
		"rename":                  {"mv app.log app.log.1", "b end"},
		"rename to any name":      {"mv app.log archive", "b end"},
		"rename to .old":          {"mv app.log app.log.old", "b end"},
		"a late line":             {"mv app.log app.log.1; : > app.log; echo c >> app.log.1", "b c end"},
		"twice":                   {"mv app.log app.log.2; echo c > app.log.1", "b c end"},
		"twice, and a late line":  {"mv app.log app.log.2; echo d > app.log.1" + nextTick + "echo c >> app.log.2", "b c d end"},
		"at one instant":          {"mv app.log app.log.2; echo c > app.log.1; touch -r app.log.2 app.log.1", "b c end"},
		"from zero":               {"mv app.log app.log.1; echo c > app.log.0", "b c end"},
		"by date":                 {"mv app.log app-2026-01-30.log; echo c > app-2026-01-31.log", "b c end"},
		"by date and count":       {"mv app.log app-2026-01-30.9.log; echo c > app-2026-01-30.10.log", "b c end"},
		"counting up":             {"mv app.log app.log.100; echo c > app.log.101; echo d > app.log.102", "b c d end"},
		"compressed":              {"mv app.log app.log.2; echo c > app.log.1; gzip app.log.2 app.log.1", "b c end"},
		"while compressing":       {"mv app.log app.log.1; gzip < app.log.1 > app.log.1.gz", "b end"},
		"compressed by a pipe":    {"gzip < app.log > app.log.1.gz; rm app.log", "b end"},
		"by pipes, newest first":  {"echo c | gzip > app.log.1.gz" + nextTick + "gzip < app.log > app.log.2.gz; rm app.log", "b c end"},
		"an empty generation":     {"mv app.log app.log.2; : > app.log.1", "b end"},
		"an empty compressed one": {"mv app.log app.log.3; : > app.log.2.gz; : | gzip > app.log.1.gz", "b end"},
		"copytruncate":            {"cp app.log app.log.1; : > app.log", "b end"},
		"and grown past":          {"cp app.log app.log.1; echo longer > app.log", "b longer end"},
		"and a hole":              {"cp app.log app.log.1; head -c 4 /dev/zero > app.log", "b end"},
		"an old one is touched":   {"mv app.log app.log.1; touch -t 203001010000 app.log.99", "b end"},
		"an old one is packed":    {"mv app.log app.log.1; gzip < app.log.99 > app.log.99.gz; rm app.log.99", "b end"},
		"others are left alone":   {"mv app.log app.log.1; echo x > app-1.log; echo x > app.log.bak", "b end"},
		"a link":                  {"ln app.log app.log.1", "b end"},
		"a backup":                {"cp app.log app.log.old", "b end"},
		"a backup, then rename":   {"cp app.log app.log.old; echo c >> app.log; mv app.log app.log.1", "b c end"},
		"a backup, copytruncate":  {"cp app.log app.log.old; echo c >> app.log; cp app.log app.log.1; : > app.log", "b c end"},
		"a backup of the next":    {"mv app.log app.log.1; echo c > app.log; cp app.log app.log.old", "b c end"},
		"a backup of the last":    {"mv app.log app.log.1; cp app.log.1 app.log.old", "b end"},
		"a backup of an old one":  {"mv app.log app.log.1; cp app.log.99 app.log.old", "b end"},
		"identical":               {"mv app.log app.log.1; cat app.log.1 > app.log", "b a b end"},
		"identical, and rotated":  {"mv app.log app.log.2; cp app.log.2 app.log.1", "b a b end"},
		"saved, then rotated":     {"edit ''; echo c >> app.log; cp app.log app.log.1; : > app.log", "b c end"},
		"identical to an old one": {"mv app.log app.log.2; mv app.log.99 tmp; cat tmp > app.log.1; rm tmp", "b old end"},
	} {
		upAndDown(t, name, oldAndA, func(f *follower, _ bool) {
			f.shell("echo b >> app.log; " + c.rotate + "; echo end >> app.log")
			f.expect(c.want)
			// Nothing comes back later, and nothing is left in doubt.
			f.shell("echo more >> app.log")
			f.expect("more")
			f.kill()
			f.shell("echo last >> app.log")
			f.expect("last")
		})
	}
}

func TestEachLossIsReportedOnce(t *testing.T) {
	const none = "none"
	for name, c := range map[string]struct{ change, want, loss, wantUp, lossUp string }{
		"deleted":                 {"rm app.log", "end", "no copy of it was found", "b end", none},
		"deleted after a backup":  {"cp app.log app.log.old; echo c >> app.log; rm app.log", "b end", "is read instead", "b c end", "ends before the last line read"},
		"truncated":               {change: ": > app.log", want: "end", loss: "no copy of it was found"},
		"rotated too often":       {"echo c > app.log.1; rm app.log", "c end", "no copy of it was found", "b c end", "rotated so often"},
		"a gap in the middle":     {change: "mv app.log app.log.3; echo d > app.log.1", want: "b d end", loss: "generation 2 of"},
		"a gap before the log":    {change: "mv app.log app.log.2", want: "b end", loss: "generation 1 of"},
		"a gap, counting up":      {change: "mv app.log app.log.100; echo d > app.log.102", want: "b d end", loss: "generation 101 of"},
		"an unknown compressor":   {change: "mv app.log app.log.2; echo x > app.log.1.xz", want: "b end", loss: "app.log.1.xz are not sent"},
		"identical, copytruncate": {change: "cp app.log app.log.1; cat app.log.1 > app.log", want: "b end", loss: "app.log.1 is the same as the start of"},
		"identical, compressed":   {"mv app.log app.log.1; cat app.log.1 > app.log; gzip app.log.1", "b end", "app.log.1.gz is the same as the start of", "b a b end", none},
		"identical, both unread":  {change: "mv app.log app.log.3; echo c > app.log.2; echo c > app.log.1", want: "b c end", loss: "app.log.2 is the same as the start of"},
		"saved as it was":         {change: "edit ''", want: "b end", loss: "was written anew"},
		"a stranger":              {change: "echo x > app.log.5", want: "b end", loss: "app.log.5 has appeared or changed"},
		"an old one is edited":    {change: "echo x > app.log.99; mv app.log app.log.1", want: "b end", loss: "app.log.99 has appeared or changed"},
		"an old one grows":        {change: "echo x >> app.log.99", want: "b end", loss: "still being written to"},
	} {
		upAndDown(t, name, oldAndA, func(f *follower, down bool) {
			want, loss := c.want, c.loss
			if !down {
				want, loss = cmp.Or(c.wantUp, want), cmp.Or(c.lossUp, loss)
			}
			f.shell(nextTick[1:] + "echo b >> app.log; " + c.change + nextTick + "echo end >> app.log")
			if loss == none {
				f.expect(want)
			} else {
				f.expect(want, loss)
			}
			f.shell("echo more >> app.log")
			f.expect("more")
			f.kill()
			f.shell("mv app.log app.log.0; echo last > app.log")
			f.expect("last")
		})
	}
}

func TestAnEditedLogIsRefused(t *testing.T) {
	for _, lines := range []string{"3", "40", "5000"} {
		for name, edit := range map[string]string{
			"the first line":     "edit '1s/^/x/'",
			"a line within":      "edit '2s/^/x/'",
			"the last line":      "edit '$s/^/x/'",
			"both ends":          "edit '1d;$d'",
			"line ends":          `awk '{printf "%s\r\n", $0}' app.log > tmp; mv tmp app.log`,
			"trimmed":            "tail -n 2 app.log > tmp; mv tmp app.log",
			"in place":           "sed 2d app.log > tmp; cat tmp > app.log",
			"as vim saves":       "mv app.log app.log~; sed 2d app.log~ > app.log; rm app.log~",
			"keeping .bak":       "mv app.log app.log.bak; sed 2d app.log.bak > app.log",
			"keeping .old":       "mv app.log app.log.old; sed 2d app.log.old > app.log",
			"after a backup":     "cp app.log app.log.old; edit 2d",
			"after a dated copy": "cp app.log app.log.20260131; edit 2d",
			"and then rotated":   "edit '2s/^/x/'; mv app.log app.log.1",
		} {
			upAndDown(t, name+" of "+lines, "seq "+lines+" > app.log", func(f *follower, _ bool) {
				f.shell(edit + "; echo end >> app.log")
				f.expectStop()
				f.kill()
				f.expectStop()
			})
		}
	}
}

func TestALogThatKeepsLinesOfItsRotatedCopyIsRefused(t *testing.T) {
	for _, keep := range []string{"sed 2500d", "tail -n 100"} {
		upAndDown(t, keep, "seq 5000 > app.log", func(f *follower, _ bool) {
			f.shell("cp app.log app.log.1; " + keep + " app.log.1 > app.log")
			f.expectStop()
		})
	}
}

func TestTheWaysOutOfARefusal(t *testing.T) {
	upAndDown(t, "put back", "seq 100 > app.log", func(f *follower, _ bool) {
		f.shell("mv app.log app.log.bak; sed 2d app.log.bak > app.log")
		f.expectStop()
		f.kill()
		f.shell("mv app.log.bak app.log; echo end >> app.log")
		f.expect("end")
	})
	upAndDown(t, "moved away", "seq 100 > app.log", func(f *follower, _ bool) {
		f.shell("edit 2d")
		f.expectStop()
		f.kill()
		f.shell("mkdir away; mv app.log away; echo end > app.log")
		f.expect("end", "no copy of it was found")
	})
}

func TestAnEditOfEveryLineIsRefusedWhileRunning(t *testing.T) {
	follow(t, "seq 100 > app.log", func(f *follower) {
		if f.catchUp(); f.at.Prefix.Born.IsZero() {
			f.t.Skipf("files have no time of birth here, on %s", runtime.GOOS)
		}
		f.shell("sed 's/^/x/' app.log > tmp" + nextTick + "mv tmp app.log")
		f.expectStop()
	})
}

func TestAGenerationThatIsRenamedBackIsRefused(t *testing.T) {
	follow(t, "echo a > app.log", func(f *follower) {
		if f.catchUp(); f.at.Prefix.Born.IsZero() {
			f.t.Skipf("files have no time of birth here, on %s", runtime.GOOS)
		}
		f.shell("mv app.log app.log.1; echo b > app.log")
		f.expect("b")
		f.shell("mv app.log.1 app.log")
		f.expectStop()
	})
}

func TestGenerationsMayStartAlike(t *testing.T) {
	for name, rotate := range map[string]string{"rename": "mv app.log app.log.1", "copytruncate": "cp app.log app.log.1", "compress": "gzip < app.log > app.log.1.gz; rm app.log"} {
		upAndDown(t, name, "seq -f banner%g 300 > banner; (cat banner; seq 5) > app.log", func(f *follower, _ bool) {
			f.shell(rotate + "; (cat banner; echo end) > app.log")
			if got, err := f.drain(); len(got) != 301 || err != nil || len(f.lost) > 0 {
				f.t.Errorf("read %d lines and %v; lost %q", len(got), err, f.lost)
			}
		})
	}
	follow(t, "(echo header; seq 5) > app.log", func(f *follower) {
		f.catchUp()
		f.shell("rm app.log; printf 'header\nend\n' > app.log")
		f.expect("header end")
	})
}

func TestACopyThatLacksTheLastLinesIsNotSentAgain(t *testing.T) {
	for _, lines := range []string{"1", "3", "1000"} {
		upAndDown(t, lines, "seq "+lines+" > app.log; cp app.log copy; seq -f late%g 3 >> app.log", func(f *follower, _ bool) {
			f.shell("cp copy app.log.1; echo end > app.log")
			f.expect("end", "ends before the last line read")
		})
	}
}

func TestCopytruncateMayTakeItsTime(t *testing.T) {
	follow(t, "echo a > app.log", func(f *follower) {
		f.expect("a")
		f.shell("cp app.log app.log.1; echo b >> app.log.1; echo b >> app.log")
		time.AfterFunc(truncateWithin/2, func() { f.shell("echo end > app.log") })
		f.expect("b end")
	})
}

func TestLinesThatComeAfterAFileWasLeftAreReported(t *testing.T) {
	upAndDown(t, "late", "echo a > app.log", func(f *follower, down bool) {
		f.shell("mv app.log app.log.1; echo b > app.log")
		if f.expect("b"); down {
			f.kill()
		}
		f.shell("echo late >> app.log.1; echo end >> app.log")
		f.expect("end", "still being written to")
	})
}

func TestAGenerationIsNotSentAgainWhenItIsCompressed(t *testing.T) {
	upAndDown(t, "by a pipe", "echo a > app.log", func(f *follower, down bool) {
		f.shell("mv app.log app.log.1; echo b > app.log")
		if f.expect("b"); down {
			f.kill()
		}
		f.shell("gzip < app.log.1 > app.log.2.gz; touch -t 203001010000 app.log.2.gz; mv app.log app.log.1; echo c > app.log")
		f.expect("c")
	})
}

func TestABrokenGenerationIsNamed(t *testing.T) {
	upAndDown(t, "gzip", "echo a > app.log", func(f *follower, _ bool) {
		f.shell("mv app.log app.log.2; echo this is not gzip > app.log.1.gz; echo b > app.log")
		if got, err := f.drain(); len(got) > 0 || err == nil || !strings.Contains(err.Error(), "app.log.1.gz") {
			f.t.Errorf("read %q and %v", got, err)
		}
	})
}

func TestAPositionWithoutASample(t *testing.T) {
	first := func(f *follower) {
		f.catchUp()
		f.at.Prefix.Born, f.at.Prefix.Since, f.at.Prefix.Lines = time.Time{}, time.Time{}, Sample{}
		f.kill()
	}
	follow(t, "seq 100 > app.log", func(f *follower) {
		first(f)
		f.shell("echo b >> app.log; mv app.log app.log.1; gzip app.log.1; echo c > app.log")
		f.expect("b c")
	})
	follow(t, "seq 100 > app.log", func(f *follower) {
		first(f)
		f.shell("edit 2d")
		f.expectStop()
	})
	follow(t, "seq 100 > app.log", func(f *follower) {
		first(f)
		f.shell("echo b >> app.log")
		f.expect("b")
		f.shell("edit '$d'")
		f.expectStop()
	})
}

func TestAShortBackupDoesNotExcuseAnEdit(t *testing.T) {
	upAndDown(t, "edit", "seq 3 > app.log; gzip < app.log > copy; seq 4 6 >> app.log", func(f *follower, _ bool) {
		f.shell("cp copy app.log.1.gz; edit 2d")
		f.expectStop()
	})
}
