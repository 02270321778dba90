package rig

import (
	"context"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Probe sends requests to brokers by ID, on connections of its own, with no
// routing and no retries.
type Probe struct {
	clients map[int32]*kgo.Client
}

// NewProbe returns a Probe, which the caller must close.
func NewProbe(c Cluster) (*Probe, error) {
	p := &Probe{clients: make(map[int32]*kgo.Client)}
	for _, id := range c.IDs() {
		client, err := newClient(c.Addr(id))
		if err != nil {
			p.Close()
			return nil, err
		}
		p.clients[id] = client
	}
	return p, nil
}

// Close closes the probe's connections.
func (p *Probe) Close() {
	for _, client := range p.clients {
		client.Close()
	}
}

func (p *Probe) broker(id int32) *kgo.Broker { return p.clients[id].SeedBrokers()[0] }

// Write asks one broker, once, to append a record with acks from all, and
// returns its offset. It needs no metadata, so none can be stale.
func (p *Probe) Write(ctx context.Context, broker int32, topic string, partition int32, value string) (int64, error) {
	req := kmsg.NewPtrProduceRequest()
	req.Acks = -1
	req.Topics = []kmsg.ProduceRequestTopic{{
		Topic:      topic,
		Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: batchOf(value)}},
	}}
	resp, err := req.RequestWith(ctx, p.broker(broker))
	if err != nil {
		return 0, err
	}
	answer := resp.Topics[0].Partitions[0]
	return answer.BaseOffset, kerr.ErrorForCode(answer.ErrorCode)
}

// End asks one broker, once, for a partition's high watermark.
func (p *Probe) End(ctx context.Context, broker int32, topic string, partition int32) (int64, error) {
	const latest = -1
	want := kmsg.NewListOffsetsRequestTopicPartition()
	want.Partition, want.Timestamp = partition, latest
	req := kmsg.NewPtrListOffsetsRequest()
	req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{want}}}
	resp, err := req.RequestWith(ctx, p.broker(broker))
	if err != nil {
		return 0, err
	}
	answer := resp.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}

// batchOf encodes a record batch of one record.
func batchOf(value string) []byte {
	// Where the fields that the length and the checksum cover begin.
	const lengthFrom, checksumFrom = 12, 21

	record := kmsg.Record{Value: []byte(value)}
	record.Length = int32(len(record.AppendTo(nil)) - 1) // less the one byte of a zero length
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, NumRecords: 1, Records: record.AppendTo(nil),
	}
	draft := batch.AppendTo(nil)
	batch.Length = int32(len(draft) - lengthFrom)
	batch.CRC = int32(crc32.Checksum(draft[checksumFrom:], crc32.MakeTable(crc32.Castagnoli)))
	return batch.AppendTo(nil)
}
