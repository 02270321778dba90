package lag

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/client/clienttest"
	"ksteady/internal/client/inspect"
	"ksteady/internal/health"
	"ksteady/internal/sandbox"
)

const group = "g"

// behindByTwo returns a reader of a group that has read one of the three records of a topic, which is kept for an hour.
func behindByTwo(t *testing.T, opts Options) (*clienttest.Rig, *Reader) {
	r := clienttest.New(t, sandbox.Options{})
	r.Must(r.CreateTopic("hourly", 1, map[string]string{"retention.ms": "3600000"}))
	kafka, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...), kgo.DefaultProduceTopic("hourly"))
	r.Must(err)
	defer kafka.Close()
	r.Must(kafka.ProduceSync(t.Context(), new(kgo.Record), new(kgo.Record), new(kgo.Record)).FirstErr())
	cluster := r.Connect()
	admin, err := inspect.NewAdmin(cluster)
	r.Must(err)
	r.Must(admin.SetCommits(t.Context(), group, inspect.Commits{{Topic: "hourly"}: {Offset: 1}, {Topic: clienttest.Topic}: {}}))
	return r, NewReader(cluster, admin, opts)
}

func TestLaterSamplesReadNoRecordAndNoSettingAgain(t *testing.T) {
	r, reader := behindByTwo(t, Options{Topics: []string{"hourly"}})
	_, err := reader.Whole(t.Context(), []string{group})
	r.Must(err)
	fetches, settings, producers := r.Count(kmsg.Fetch, 0), r.Count(kmsg.DescribeConfigs, 0), r.Count(kmsg.DescribeProducers, 0)
	sample, err := reader.Whole(t.Context(), []string{group})
	r.Must(err)
	lags := sample.Groups[0].Lags
	if len(lags) != 1 || lags[0].Lag != 2 || lags[0].AgeMillis == nil || lags[0].ExpiresMillis == nil {
		t.Fatalf("got %+v", lags)
	}
	if kept := *lags[0].AgeMillis + *lags[0].ExpiresMillis; kept != time.Hour.Milliseconds() {
		t.Errorf("the age and the time left come to %d ms", kept)
	}
	if n := fetches.Load() + settings.Load() + producers.Load(); n > 0 {
		t.Errorf("it took %d such requests", n)
	}
}

func TestSettingsThatAreKeptBackLeaveOnlyTheExpiryUnknown(t *testing.T) {
	r, reader := behindByTwo(t, Options{NeedExpiry: true})
	r.Refuse(kmsg.DescribeConfigs, kerr.TopicAuthorizationFailed, -1)
	sample, err := reader.Whole(t.Context(), []string{group})
	r.Must(err)
	g := &sample.Groups[0]
	if total := g.Total(); total.Lag != 2 || total.AgeMillis == nil || len(total.ExpiryUnknown) != 1 {
		t.Errorf("got %+v", total)
	}
	if health.Headroom(time.Second).Check(g) == nil || !strings.Contains(fmt.Sprint(sample.NoExpiry), "DESCRIBE_CONFIGS") {
		t.Errorf("the headroom is met, or the reason is %v", sample.NoExpiry)
	}
}
