//go:build kafka && unix

package clusters

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ksteady/cmd"
)

// smokeSteps run in order, in one folder, on three brokers under kafka.Options.CloudPolicy.
var smokeSteps = []step{
	{run: `seq 100 | sed 's/.*/k&:&/' > in; ksteady produce orders --create --partitions 3 -K: in`},
	{run: `echo k1:again | ksteady produce orders -K: --transaction -z zstd`},
	{run: `ksteady produce imported --create --job import in; ksteady produce imported --job import in`},
	{run: `ksteady consume imported -e | cmp - in`},

	{run: `ksteady consume orders -e | wc -l`, out: `^101\n`},
	{run: `ksteady consume orders --since 1h -e --key k1`, out: `^1\nagain\n$`},
	{run: `ksteady consume orders --tail 1`, out: `^again\n$`},
	{run: `ksteady consume orders --latest | wc -l`, out: `^100\n`},
	{run: `ksteady consume -r 'ord.*' -e -J --append-to all.jsonl; wc -l < all.jsonl`, out: `^101\n`},
	{run: `ksteady seek billing orders -o start --create`},
	{run: `ksteady consume orders -g billing -n 60 | wc -l`, out: `^60\n`},
	{run: `ksteady copy -r 'orders|imported' 'dr.$0' --create --job dr -e --all-groups; ksteady copy -r 'orders|imported' 'dr.$0' --verify`},
	{run: `ksteady consume dr.orders -g billing --no-commit -e | wc -l`, out: `^41\n`},
	{run: `for i in 1 2; do ksteady consume orders -g static --instance-id one -e | wc -l; done`, out: `^101\n0\n$`},
	{run: `ksteady consume orders -g new --group-protocol consumer -e | wc -l`, out: `^101\n`, from: "4.0"},
	{run: `ksteady consume orders -g new --group-protocol consumer`, exit: 1, err: `needs Kafka 4`, before: "4.0"},
	{run: `echo x | ksteady produce queue --create; while echo x; do sleep 0.1; done | ksteady produce queue &
		trap 'kill $!' EXIT; ksteady consume queue --share-group workers --waive backlog -n 1`, out: `^x\n$`, from: "4.2"},
	{run: `ksteady consume orders --share-group workers`, exit: 1, err: `needs Kafka 4`, before: "4.2"},

	{run: `ksteady topics`, out: `(?m)^orders +3 `},
	{run: `ksteady topics orders --at 1h -J | wc -l`, out: `^3\n`},
	{run: `ksteady topics orders --by-broker`, out: `(?s)broker 1: .* free of .*orders +3 .*broker 3: `},
	{run: `ksteady topics orders --over 1s -J | grep -c '"records_per_second":0'`, out: `^3\n`},
	{run: `ksteady lag`, out: `billing`},
	{run: `ksteady lag --topic orders`, out: `(?m)^billing .* 4[12] `}, // it may count the marker
	{run: `ksteady lag billing --min-headroom 1h`},
	{run: `ksteady lag billing --min-headroom 9000h`, exit: 4, err: `retention can take`},
	{run: `ksteady lag billing --max 1000`, out: `orders`},
	{run: `ksteady lag billing --max 10`, exit: 4},
	{run: `ksteady lag static --max 1m --over 1s`},
	{run: `ksteady seek billing orders -o start -J > moved; ksteady consume orders -g billing --no-commit -e | wc -l`, out: `^101\n`},
	{run: `ksteady seek billing --undo moved > /dev/null; ksteady consume orders -g billing --no-commit -e | wc -l`, out: `^41\n`},

	{run: `ksteady copy orders mirror --create --job mirror -e --groups billing`},
	{run: `ksteady copy orders mirror --verify`},
	{run: `ksteady consume mirror -g billing --no-commit -e | wc -l`, out: `^41\n`},

	{run: `ksteady backup vault orders imported; ksteady backup vault --verify`},
	{run: `ksteady restore vault orders --as restored --groups billing; ksteady restore vault orders --as restored --verify`},
	{run: `ksteady consume restored -g billing --no-commit -e | wc -l`, out: `^41\n`},

	{run: `ksteady consume orders imported -e --find k77 --sort time --jq .topic`, out: `^orders\nimported\n$`},
	{run: `ksteady stats orders -J`, out: `"records":101,`},
	{run: `trap 'tmux -S tmux kill-server' EXIT; tmux -S tmux new-session -d 'ksteady browse orders'
		until [[ $(tmux -S tmux capture-pane -p) == *again* ]]; do sleep 0.1; done`},

	{run: `ksteady watch-metadata -g billing --until healthy,safe-to-stop=1 --timeout 1m`},
	{run: `ksteady watch-metadata --once -J`, out: `"event":"snapshot"`},
	{run: `ksteady roll --dry-run`, out: `broker 3`},
	{run: `ksteady roll 3 --stable-for 500ms --restart 'touch restart; while [ -e restart ]; do sleep 0.1; done'`},
	{run: `ksteady watch-metadata --until healthy,balanced --timeout 1m`},
}

func TestSmokeHasEveryCommand(t *testing.T) {
	needNoCluster := []string{"demo", "completion", "help"}
	for _, c := range cmd.Root().Commands() {
		runs := func(s step) bool { return strings.Contains(s.run, "ksteady "+c.Name()) }
		if c.IsAvailableCommand() && !slices.Contains(needNoCluster, c.Name()) && !slices.ContainsFunc(smokeSteps, runs) {
			t.Errorf("no step runs %s", c.Name())
		}
	}
}

// smoke restarts broker 3 when a step creates the file "restart", and then removes that.
func smoke(r rig) {
	done := make(chan struct{})
	r.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		request := filepath.Join(r.dir, "restart")
		for pace := time.Tick(100 * time.Millisecond); r.Context().Err() == nil; <-pace {
			if _, err := os.Stat(request); err == nil {
				if err := r.cluster.Restart(3); err != nil {
					r.Error(err)
				}
				os.Remove(request)
			}
		}
	}()
	r.steps(smokeSteps...)
}
