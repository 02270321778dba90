//go:build kafka && unix

package clusters

import "ksteady/test/proc"

// policy covers copy --create. The smoke run has created the topics of --job and roll under the same rules.
func policy(r rig) {
	r.steps(
		step{run: `echo x | ksteady produce small --create --topic-config segment.bytes=2000000`, exit: 1, err: `segment.bytes may not be 2000000`},
		step{run: `echo k:v | ksteady produce exempt-tuned -K: --create --replicas 1 --topic-config cleanup.policy=compact --topic-config retention.ms=-1 \
			--topic-config segment.bytes=2000000 --topic-config segment.ms=700000 --topic-config min.cleanable.dirty.ratio=0.1`},
		step{run: `ksteady copy exempt-tuned tuned --create --replicas 1 -e`, exit: 1, err: `must have 3 replicas`},
		step{run: `ksteady copy exempt-tuned tuned --create --dry-run`, err: `does without segment.bytes`},
		step{run: `ksteady copy exempt-tuned tuned --create -e`, err: `(?s)does without min.cleanable.dirty.ratio=0.1.*does without segment.bytes=2000000`},
		step{run: `ksteady consume tuned -e`, out: `^v\n$`},

		step{run: `echo x | ksteady produce exempt-large --create --topic-config max.message.bytes=20000000`},
		step{run: `ksteady copy exempt-large large --create --dry-run`, exit: 1, err: `(?s)max.message.bytes may not.*--topic-config`},
		step{run: `ksteady copy exempt-large large --create -e`, exit: 1, err: `(?s)max.message.bytes may not.*--topic-config`},
		step{run: `ksteady copy exempt-large large --create -e --topic-config max.message.bytes=8000000`},
	)
	settings := make(map[string]string)
	proc.Until(r.T, "the target's settings are told", func() bool {
		described, err := r.admin.DescribeTopicConfigs(r.Context(), "tuned")
		r.check(err)
		for _, c := range described[0].Configs {
			settings[c.Key] = c.MaybeValue()
		}
		return len(settings) > 0
	})
	for name, want := range map[string]string{"cleanup.policy": "compact", "retention.ms": "-1", "segment.ms": "700000"} {
		if settings[name] != want {
			r.Errorf("the target has %s=%s, want %s", name, settings[name], want)
		}
	}
}
