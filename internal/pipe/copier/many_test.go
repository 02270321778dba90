package copier

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/inspect"
	"ksteady/internal/client/produce"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/topology"
)

func TestRequestsDoNotGrowWithTheNumberOfTopics(t *testing.T) {
	const topics = 60
	r := newRig(t, 1, 1)
	var records []*kgo.Record
	commits := make(inspect.Commits)
	for i := range topics {
		name := fmt.Sprint("many-", i)
		r.Must(r.CreateTopic(name, 2, nil))
		records = append(records, &kgo.Record{Topic: name, Value: []byte("unread")}, &kgo.Record{Topic: name, Partition: 1, Value: []byte("read")})
		commits[topology.TopicPartition{Topic: name}], commits[topology.TopicPartition{Topic: name, Partition: 1}] = inspect.Commit{}, inspect.Commit{Offset: 1}
	}
	r.Must(r.kafka.ProduceSync(t.Context(), records...).FirstErr())
	admin, err := inspect.NewAdmin(r.cluster)
	r.Must(err)
	r.Must(admin.SetCommits(t.Context(), "g", commits))

	var mu sync.Mutex
	requests := make(map[kmsg.Key]int)
	defer r.Observe(func(_ int32, req kmsg.Request) {
		mu.Lock()
		defer mu.Unlock()
		requests[kmsg.Key(req.Key())]++
	})()
	c := &Copier{Target: r.Connect(topic.DefaultJobTopic), AllGroups: true, CheckShape: func(*topology.Topic) error { return nil }}
	c.Mapping, err = Pattern("many-.*", "copy.$0")
	r.Must(err)
	c.Source, err = client.Connect(t.Context(), r.Config, c.Mapping.Scope())
	r.Must(err)
	defer c.Source.Close()
	c.Consumer.End.Kind = consume.AtEnd
	c.Sink = &topic.Job{Name: "j", Topic: topic.DefaultJobTopic, Target: topic.Target{
		Cluster: c.Target, Failed: new(failed.File), Naming: c.Mapping.Naming(),
		Producer: produce.Options{Create: new(client.TopicSpec), TransactionTimeout: time.Minute, FlushTimeout: time.Minute},
	}}
	p := &pipe.Pipe{Account: new(pipe.Account)}
	r.Must(c.Prepare(t.Context(), p, Steps{}))
	_, err = c.Run(t.Context(), func() error { return p.Run(r.signals()) })
	r.Must(err)
	moved, err := admin.Commits(t.Context(), "g")
	if written := p.Account.Totals().Written; err != nil || written != 2*topics || len(moved) != 2*len(commits) {
		t.Fatalf("wrote %d records, and the group has %d commits, with %v", written, len(moved), err)
	}
	mu.Lock()
	defer mu.Unlock()
	for key, n := range requests {
		// Fetches also go by the time that the run takes.
		if t.Log(key.Name(), n); n >= topics && key != kmsg.Fetch {
			t.Errorf("%d %s requests for %d topics", n, key.Name(), topics)
		}
	}
}
