//go:build unix

package chaos

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"ksteady/internal/sandbox"
)

func TestSandbox(t *testing.T) {
	cluster, err := sandbox.Start(sandbox.Options{
		ElectionDelay: 200 * time.Millisecond,
		CatchUp:       50 * time.Millisecond,
		Extra: []kfake.Opt{kfake.GroupMinSessionTimeout(time.Second), kfake.BrokerConfigs(map[string]string{
			"group.consumer.heartbeat.interval.ms": "200",
			"group.consumer.session.timeout.ms":    "1500",
		})},
	})
	if err != nil {
		t.Fatal(err)
	}
	prove(t, cluster, pace{session: 1500 * time.Millisecond, retry: time.Second, linger: 200 * time.Millisecond})
}
