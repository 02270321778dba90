package produce

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/record"
)

func TestAPlaceholderThatCannotBeFilledInIsNeverSent(t *testing.T) {
	var ls largeRecords
	var k kgo.Record
	id := ls.add(encodeLarge(&record.Record{Value: []byte("real")}, NoCodec, false, 0), &k, minBatchBytes)
	fillIn := func(magic int8, count int32) (bool, error) {
		placeholder := encodeLarge(&record.Record{Key: k.Key, Value: k.Value}, NoCodec, false, 0)
		batch := kmsg.RecordBatch{Length: int32(placeholder.batchSize() - 12), Magic: magic, NumRecords: count, Records: placeholder.encoded}
		return ls.fillIn(&kmsg.ProduceRequest{Topics: []kmsg.ProduceRequestTopic{{
			Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.AppendTo(nil)}},
		}}})
	}
	if changed, err := fillIn(2, 1); !changed || err != nil {
		t.Fatalf("alone in its batch: changed %t, with %v", changed, err)
	}
	_, shared := fillIn(2, 2)
	_, oldFormat := fillIn(1, 1)
	ls.forget([]placeholderID{id}, false)
	_, settled := fillIn(2, 1)
	for name, err := range map[string]error{"shared batch": shared, "old format": oldFormat, "already settled": settled} {
		if !errors.Is(err, errPlaceholder) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBatchesAreNotScannedOnceEveryPlaceholderIsDelivered(t *testing.T) {
	var ls largeRecords
	id := ls.add(encodeLarge(&record.Record{}, NoCodec, false, 0), new(kgo.Record), minBatchBytes)
	unreadable := &kmsg.ProduceRequest{Topics: []kmsg.ProduceRequestTopic{{Partitions: make([]kmsg.ProduceRequestTopicPartition, 1)}}}
	_, live := ls.fillIn(unreadable)
	ls.forget([]placeholderID{id}, true)
	if _, after := ls.fillIn(unreadable); live == nil || after != nil {
		t.Errorf("got %v with a placeholder, and %v after it", live, after)
	}
}
