package sandbox_test

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// These bypass kgo where it would retry, reroute or rewrite the request under test.

func (f *fixture) dial(id int32) net.Conn {
	f.t.Helper()
	conn, err := new(net.Dialer).DialContext(f.ctx, "tcp", f.Addr(id))
	check(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	check(f.t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func (f *fixture) send(conn net.Conn, req kmsg.Request) {
	f.t.Helper()
	_, err := conn.Write(kmsg.NewRequestFormatter().AppendRequest(nil, req, 1))
	check(f.t, err)
}

// receive reads a response of a flexible version.
func (f *fixture) receive(conn net.Conn, resp kmsg.Response) {
	f.t.Helper()
	const headerLen = 5
	check(f.t, conn.SetDeadline(time.Now().Add(patience)))
	var size uint32
	check(f.t, binary.Read(conn, binary.BigEndian, &size))
	body := make([]byte, size)
	_, err := io.ReadFull(conn, body)
	check(f.t, err)
	check(f.t, resp.ReadFrom(body[headerLen:]))
}

// write returns the error code for each partition.
func (f *fixture) write(broker int32, req *kmsg.ProduceRequest) map[int32]int16 {
	f.t.Helper()
	conn := f.dial(broker)
	f.send(conn, req)
	resp := &kmsg.ProduceResponse{Version: req.Version}
	f.receive(conn, resp)
	codes := make(map[int32]int16)
	for _, rp := range resp.Topics[0].Partitions {
		codes[rp.Partition] = rp.ErrorCode
	}
	return codes
}

// produceRequest carries one record for each partition, without idempotence.
func produceRequest(acks int16, partitions ...int32) *kmsg.ProduceRequest {
	const lengthEnd, crcEnd = 12, 21
	record := kmsg.Record{Value: []byte("0")}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	batch := kmsg.RecordBatch{
		Magic: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, NumRecords: 1, Records: record.AppendTo(nil),
	}
	batch.Length = int32(len(batch.AppendTo(nil)) - lengthEnd)
	batch.CRC = int32(crc32.Checksum(batch.AppendTo(nil)[crcEnd:], crc32.MakeTable(crc32.Castagnoli)))

	rt := kmsg.ProduceRequestTopic{Topic: topic}
	for _, p := range partitions {
		rt.Partitions = append(rt.Partitions, kmsg.ProduceRequestTopicPartition{Partition: p, Records: batch.AppendTo(nil)})
	}
	return &kmsg.ProduceRequest{Version: 12, Acks: acks, Topics: []kmsg.ProduceRequestTopic{rt}}
}
