package topic

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
)

func TestOfShardsThatStartTogetherOnlyOneDivisionRuns(t *testing.T) {
	for round := range 5 {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			r := clienttest.New(t, sandbox.Options{})
			r.Must(r.CreateTopic("source", 6, nil))
			r.Must(r.CreateTopic("target", 6, nil))
			r.Must(r.CreateTopic(DefaultJobTopic, 1, map[string]string{"cleanup.policy": "compact"}))
			var running sync.WaitGroup
			shards := []topology.Shard{{}, {Index: 0, Count: 2}, {Index: 1, Count: 3}, {Index: 2, Count: 4}}
			errs := make([]error, len(shards))
			for i, shard := range shards {
				cluster := r.Connect("source", "target", DefaultJobTopic)
				p := &pipe.Pipe{
					Source: &Source{Cluster: cluster, Options: consume.Options{Topics: []string{"source"}, Shard: shard, End: consume.Position{Kind: consume.AtEnd}}},
					Stages: []pipe.Stage{(&stage.Route{Topic: "target"}).Apply}, Account: new(pipe.Account),
					Sink: &Job{Name: "j", Topic: DefaultJobTopic, Shard: shard, Target: Target{
						Cluster: cluster, Failed: new(failed.File), Producer: produce.Options{Topic: "target", TransactionTimeout: time.Minute, FlushTimeout: time.Minute},
					}},
				}
				running.Go(func() { errs[i] = p.Run(client.Signals{Stop: t.Context(), Abort: t.Context()}) })
			}
			running.Wait()
			refused := slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil || !strings.Contains(err.Error(), "would send records twice") })
			if len(refused) != len(shards)-1 || !slices.Contains(errs, nil) {
				t.Fatalf("got %q", errs)
			}
		})
	}
}

func TestAWideTopicIsStoredInSmallRecordsOfWhichOnlyTheMovedAreWritten(t *testing.T) {
	var all []consume.Next
	for p := range int32(20_000) {
		all = append(all, consume.Next{TopicPartition: topology.TopicPartition{Topic: "s", Partition: p}, Offset: 1e12, Epoch: 1000})
	}
	c, stored := &Checkpoint{Version: pipe.Version, Position: make(pipe.Position)}, make(map[string][]byte)
	pairs := newPairing("s", "t", true)
	commit := func(next []consume.Next) (keys []string) {
		before := c.clone().Position
		moved := c.Position.Advance(next, time.Time{})
		for _, e := range c.encode("jobs", "j", split(moved, before), []copyChange{{"s", Copy{Pairs: pairs.add(moved["s"].Topic)}}}).Entries {
			if stored[string(e.Key)], keys = e.Value, append(keys, string(e.Key)); len(e.Value) > 512<<10 {
				t.Errorf("%s has %d bytes", e.Key, len(e.Value))
			}
		}
		return keys
	}
	commit(all)
	all[7500].Offset++
	if got := fmt.Sprint(commit(all[7500:7501])); got != "[j:s/7 j:#s/1 j]" {
		t.Errorf("the second commit wrote %s", got)
	}
	read, _, err := decodeCheckpoint("j", stored)
	if err != nil || !slices.Equal(read.Position.Next(), all) || !reflect.DeepEqual(read.Copies["s"].Pairs[1].Source, pairs.pairs[1].Source) {
		t.Errorf("another checkpoint is read than was written, with %v", err)
	}
}
