package produce_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/produce"
	"ksteady/internal/metadata"
	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

// behind returns a run that has delivered a record, to a cluster that then shows only an older epoch.
func behind(t *testing.T, flush time.Duration) (*clienttest.Rig, *client.Cluster, *clienttest.Producer) {
	r := clienttest.New(t, sandbox.Options{})
	r.Config.Seeds = []string{r.Addr(3)}
	r.Must(errors.Join(r.HoldMetadata(1, true), r.HoldMetadata(2, true), r.MoveLeader(topic, 0, 3)))
	cluster := r.Connect(topic)
	p, err := produce.New(t.Context(), cluster, produce.Options{Topic: topic, FlushTimeout: flush})
	r.Must(err)
	run := r.RunProducer(p)
	run.Deliver(0)
	r.Must(r.Kill(3))
	proc.Until(t, "the epoch has gone back", func() bool {
		_, err := cluster.Refresher().Next(t.Context())
		return errors.Is(err, metadata.ErrBehind)
	})
	return r, cluster, run
}

func TestARunSucceedsOnceTheBrokersHaveCaughtUp(t *testing.T) {
	r, cluster, run := behind(t, time.Hour)
	run.Stop()
	_, _ = cluster.Refresher().Next(t.Context())
	r.Must(errors.Join(r.HoldMetadata(1, false), r.HoldMetadata(2, false)))
	if r.Must(run.Wait()); cluster.Refresher().Latest().Behind {
		t.Error("it ended while the cluster was behind")
	}
}

func TestARunFailsWhereARestoreIsNotRuledOut(t *testing.T) {
	_, _, run := behind(t, time.Millisecond)
	run.Interrupt()
	if err := run.Wait(); err == nil || !strings.Contains(err.Error(), "may lack records") {
		t.Errorf("it ended with %v", err)
	}
}
