package render

import (
	"slices"
	"testing"

	"ksteady/internal/metadata"
)

func TestDigestMakesOneLineOfOneFate(t *testing.T) {
	events := []metadata.Event{{Kind: metadata.BrokerLeft, Broker: new(int32(2))}}
	for p := range int32(500) {
		tp := metadata.TopicPartition{Topic: "orders", Partition: 3 * p}
		events = append(events,
			metadata.At(tp, metadata.LeaderChanged, metadata.Number(2), metadata.Number(1+p%2*2)),
			metadata.At(tp, metadata.ISRChanged, metadata.Brokers([]int32{1, 2, 3}), metadata.Brokers([]int32{1, 3})))
	}
	events = append(events, metadata.Event{Kind: metadata.Stalled, Reason: "evil\x1b[2J\nline"})
	var got []string
	for _, line := range Digest(events) {
		got = append(got, line.Text)
	}
	want := []string{
		"broker 2 left",
		"500 partitions of orders: leader 2 -> 1,3",
		"500 partitions of orders: broker 2 out of sync",
		`evil\x1b[2J line; retrying`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
