package sandbox_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"ksteady/internal/sandbox"
)

const (
	topic    = "orders"
	soon     = 20 * time.Millisecond
	never    = time.Hour
	patience = 15 * time.Second
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a cluster with a three-partition topic, and a client of it.
type fixture struct {
	*sandbox.Cluster
	t      *testing.T
	ctx    context.Context
	client *kgo.Client
	admin  *kadm.Client
}

func start(t *testing.T, opts sandbox.Options, clientOpts ...kgo.Opt) *fixture {
	t.Helper()
	t.Parallel()
	c, err := sandbox.Start(opts)
	check(t, err)
	t.Cleanup(c.Close)
	check(t, c.CreateTopic(topic, 3, nil))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	f := &fixture{Cluster: c, t: t, ctx: ctx}
	f.client = f.newClient(clientOpts...)
	f.admin = kadm.NewClient(f.client)
	return f
}

func (f *fixture) newClient(opts ...kgo.Opt) *kgo.Client {
	f.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.WithContext(f.ctx),
		kgo.SeedBrokers(f.Addrs()...),
		kgo.DefaultProduceTopic(topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 5 * time.Millisecond }),
		kgo.FetchMaxWait(soon),
		kgo.AlwaysRetryEOF(),
		kgo.DisableClientMetrics(),
	}, opts...)...)
	check(f.t, err)
	f.t.Cleanup(client.Close)
	return client
}

// at addresses one broker, whether or not the cluster lists it.
func (f *fixture) at(id int32) kmsg.Requestor { return retrying{f.client.SeedBrokers()[id-1]} }

// retrying gets past a connection that a restart has broken.
type retrying struct{ broker *kgo.Broker }

func (r retrying) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	return r.broker.RetriableRequest(ctx, req)
}

func (f *fixture) metadata(from int32) *kmsg.MetadataResponse {
	f.t.Helper()
	resp, err := kmsg.NewPtrMetadataRequest().RequestWith(f.ctx, f.at(from))
	check(f.t, err)
	return resp
}

func (f *fixture) partition(from, index int32) kmsg.MetadataResponseTopicPartition {
	f.t.Helper()
	return f.metadata(from).Topics[0].Partitions[index]
}

func (f *fixture) listed(from int32) []int32 {
	f.t.Helper()
	var ids []int32
	for _, b := range f.metadata(from).Brokers {
		ids = append(ids, b.NodeID)
	}
	return ids
}

// produce writes the numbers from first up to end to partition 0.
func (f *fixture) produce(first, end int) {
	f.t.Helper()
	for n := first; n < end; n++ {
		check(f.t, f.client.ProduceSync(f.ctx, kgo.StringRecord(strconv.Itoa(n))).FirstErr())
	}
}

// consume expects the numbers from first up to end, each once and in order.
func (f *fixture) consume(client *kgo.Client, first, end int) {
	f.t.Helper()
	for next := first; next < end; {
		fetches := client.PollFetches(f.ctx)
		check(f.t, fetches.Err())
		for _, r := range fetches.Records() {
			equal(f.t, "record", string(r.Value), strconv.Itoa(next))
			next++
		}
	}
}

func (f *fixture) logEnd(index int32) int64 {
	return f.Fake().PartitionInfo(topic, index).HighWatermark
}

// seen returns a channel that receives when a broker reads a request of that kind.
func (f *fixture) seen(broker int32, key kmsg.Key) <-chan struct{} {
	ch := make(chan struct{}, 1)
	f.t.Cleanup(f.Observe(func(id int32, req kmsg.Request) {
		if id == broker && req.Key() == key.Int16() {
			select {
			case ch <- struct{}{}:
			default:
			}
		}
	}))
	return ch
}

func (f *fixture) await(what string, done func() bool) {
	f.t.Helper()
	for !done() {
		select {
		case <-f.ctx.Done():
			f.t.Fatalf("gave up waiting for %s", what)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func equalIDs(t *testing.T, what string, got []int32, want ...int32) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
