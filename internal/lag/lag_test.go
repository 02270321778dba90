package lag

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client/clienttest"
	"ksteady/internal/sandbox"
	"ksteady/internal/topology"
)

func TestMain(m *testing.M) { clienttest.Main(m) }

func TestAStampFromTheFutureGivesNoAge(t *testing.T) {
	r, stamp := clienttest.New(t, sandbox.Options{}), time.Now().Truncate(time.Millisecond)
	kafka, err := kgo.NewClient(kgo.SeedBrokers(r.Addrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	r.Must(err)
	defer kafka.Close()
	r.Must(kafka.ProduceSync(t.Context(), &kgo.Record{Topic: clienttest.Topic, Timestamp: stamp}).FirstErr())
	cluster := r.Connect(clienttest.Topic)
	ageAt := func(reader *Reader, afterStamp time.Duration) *int64 {
		lags := []topology.Lag{{TopicPartition: topology.TopicPartition{Topic: clienttest.Topic}, End: 1, Lag: 1}}
		_, err := reader.addAges(t.Context(), cluster.Snapshot(), &Sample{At: stamp.Add(afterStamp), Groups: []topology.Group{{Lags: lags}}})
		r.Must(err)
		return lags[0].AgeMillis
	}
	if age := ageAt(NewReader(cluster, nil, Options{}), -clockSkew); age == nil || *age != 0 {
		t.Errorf("within the skew of clocks, the age is %v", age)
	}
	watching := NewReader(cluster, nil, Options{})
	for _, afterStamp := range []time.Duration{-time.Hour, time.Second} {
		if age := ageAt(watching, afterStamp); age != nil {
			t.Errorf("%s after the stamp, the age is %d", afterStamp, *age)
		}
	}
}
