//go:build kafka && unix

package clusters

import (
	"path/filepath"
	"strings"

	"ksteady/test/kafka"
	"ksteady/test/proc"
)

func tieredStorage(r rig) {
	// Each run starts a segment, and the second partition shows that neither starves the other.
	r.steps(step{run: `for p in 0 1 0 1; do seq 100 | ksteady produce exempt-tiered -p $p --create --partitions 16 \
		--topic-config remote.storage.enable=true --topic-config segment.ms=1 --topic-config local.retention.ms=1; done`},
		step{run: `ksteady seek behind exempt-tiered -o start --create`})
	proc.Until(r.T, "no broker has the first segments", func() bool {
		local, err := filepath.Glob(filepath.Join(r.cluster.Dir(), "broker-*/data/exempt-tiered-[01]/00000000000000000000.log"))
		r.check(err)
		return len(local) == 0
	})

	// Later releases bound a remote read by a setting of their own.
	if !kafka.AtLeast(r.version, "3.8") {
		r.check(r.cluster.SetStore(kafka.StoreSlow))
	}
	r.steps(
		step{run: `ksteady lag behind --max 1h`},
		step{run: `ksteady consume exempt-tiered -e --retry-timeout 20s | wc -l`, out: `^400\n`},
		step{run: `ksteady consume exempt-tiered -n 400 --retry-timeout 20s | wc -l`, out: `^400\n`}, // in a fetch session
		step{run: `ksteady topics exempt-tiered -J`, out: `"oldest":\d`},
	)

	r.check(r.cluster.SetStore(kafka.StoreFailing))
	reads := []*proc.Process{r.ksteady("consume exempt-tiered -e"), r.ksteady("consume exempt-tiered -e --since 1h"), r.ksteady("copy exempt-tiered untiered --create -e")}
	for _, p := range reads {
		r.await(p, "remote storage")
	}
	r.check(r.cluster.SetStore(kafka.StoreHealthy))
	reads[2].Expect(0)
	reads[2] = r.ksteady("consume untiered -e")
	for _, p := range reads {
		if n := len(p.Expect(0).Out.Lines()); n != 400 {
			r.Errorf("%s printed %d records, want 400", p.Args[1:], n)
		}
	}
}

// await waits until a process that is still running has said some words on stderr.
func (r rig) await(p *proc.Process, words string) {
	r.Helper()
	proc.Until(r.T, "it says "+words, func() bool {
		select {
		case <-p.Done():
			r.Fatalf("%s exited %d", p.Args[1:], p.Wait())
		default:
		}
		return strings.Contains(p.Err.String(), words)
	})
}
