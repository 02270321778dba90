//go:build kafka && unix

package clusters

// minISROverTheReplicas checks that such a topic is healthy just where it takes writes.
func minISROverTheReplicas(r rig) {
	const topic, capped = "exempt-needy", "3.7"
	const write, gate = "echo x | ksteady produce " + topic, "ksteady watch-metadata " + topic + " --until healthy"
	_, err := r.admin.CreateTopic(r.Context(), 1, 1, map[string]*string{"min.insync.replicas": new("2")}, topic)
	r.check(err)
	r.steps(
		step{run: `until ` + gate + ` --waive unreplicated --once; do sleep 0.1; done`},
		step{run: write, from: capped},
		step{run: gate + ` --timeout 1m`, from: capped},
		step{run: `! ` + write + ` --retry-timeout 5s`, before: capped},
		step{run: gate + ` --once`, exit: 4, err: `needy/0: fewer replicas than min.insync.replicas`, before: capped},
	)
}
