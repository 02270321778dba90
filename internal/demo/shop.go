package demo

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/sandbox"
)

const (
	customers = 200
	// pastSales lie saleEvery apart, and later ones come every liveEvery.
	pastSales = 2000
	saleEvery = 10 * time.Second
	liveEvery = 2 * time.Second
)

// OpenShop gives a cluster the topics of a small shop, with some hours of its records, and
// keeps adding to them until it is closed. One trace ID runs through all records of a sale.
func OpenShop(ctx context.Context, cluster *sandbox.Cluster) (closeShop func(), err error) {
	for name, policy := range map[string]string{"payments": "delete", "customers": "compact", "checkout-log": "delete", "card-readers": "delete"} {
		if err := cluster.CreateTopic(name, 3, map[string]string{"cleanup.policy": policy}); err != nil {
			return nil, err
		}
	}
	kafka, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...), kgo.MetadataMinAge(100*time.Millisecond))
	if err != nil {
		return nil, err
	}
	s, opened := shop{Rand: rand.New(rand.NewPCG(1, 2))}, time.Now().Add(-pastSales*saleEvery)
	past := s.signUps(opened)
	for i := range pastSales {
		past = append(past, s.sale(opened.Add(time.Duration(i)*saleEvery+time.Duration(s.Int64N(int64(saleEvery/2)))))...)
	}
	if err := kafka.ProduceSync(ctx, past...).FirstErr(); err != nil {
		kafka.Close()
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(liveEvery); ; {
			select {
			case now := <-ticks:
				for _, r := range s.sale(now) {
					kafka.Produce(ctx, r, nil) // nobody counts these
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return func() { stop(); <-stopped; kafka.Close() }, nil
}

type shop struct {
	*rand.Rand
	sales int
}

func (s *shop) pick(words ...string) string { return words[s.IntN(len(words))] }

// signUps has a record for each customer, and a tombstone for the few who have left.
func (s *shop) signUps(at time.Time) (records []*kgo.Record) {
	for id := range customers {
		name := s.pick("Ada", "Björn", "Chidi", "Dana", "Emre", "Fátima", "Haruto", "Noor")
		key, value := fmt.Appendf(nil, "c-%d", id), fmt.Appendf(nil, `{"id":%d,"name":%q,"email":"c%[1]d@example.com","country":%[3]q}`, id, name, s.pick("DE", "JP", "NG", "PT", "US"))
		if records = append(records, &kgo.Record{Topic: "customers", Key: key, Value: value, Timestamp: at}); id%25 == 24 {
			records = append(records, &kgo.Record{Topic: "customers", Key: key, Timestamp: at})
		}
		at = at.Add(time.Second)
	}
	return records
}

// sale has a record in binary, one in JSON and one in text.
func (s *shop) sale(at time.Time) []*kgo.Record {
	s.sales++
	order, trace, cents := fmt.Appendf(nil, "o-%d", 4000+s.sales), fmt.Appendf(nil, "%016x", s.Uint64()), 300+s.IntN(25000)
	status, level := "paid", "INFO"
	if s.IntN(12) == 0 {
		status, level = s.pick("declined", "refunded"), "WARN"
	}
	headers := []kgo.RecordHeader{{Key: "trace-id", Value: trace}, {Key: "source", Value: []byte(s.pick("web", "app", "till"))}}
	payment := fmt.Appendf(nil, `{"status":%q,"total":%d.%02d,"currency":%q,"customer":{"id":%d},"items":[{"sku":%q,"count":%d}]}`,
		status, cents/100, cents%100, s.pick("EUR", "EUR", "USD"), s.IntN(1+s.IntN(customers)), s.pick("kettle", "lamp", "mug", "rug"), 1+s.IntN(3))
	return []*kgo.Record{
		{Topic: "card-readers", Key: fmt.Appendf(nil, "reader-%d", s.IntN(9)), Value: binary.BigEndian.AppendUint64(append([]byte{0xca, 0xfe, 0}, order...), uint64(cents)), Headers: headers[:1], Timestamp: at},
		{Topic: "payments", Key: order, Value: payment, Headers: headers, Timestamp: at.Add(40 * time.Millisecond)},
		{Topic: "checkout-log", Key: order, Value: fmt.Appendf(nil, "%s order %s %s trace=%s", level, order, status, trace), Timestamp: at.Add(55 * time.Millisecond)},
	}
}
