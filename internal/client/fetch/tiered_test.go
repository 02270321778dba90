package fetch

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestOnlyAFetchAtTheEndHasAShortWait(t *testing.T) {
	failed := false
	r := newRig(t, 1, Options{Wait: time.Second}, func(req *kmsg.FetchRequest) *kmsg.FetchResponse {
		if failed {
			return nil
		}
		resp, p := req.ResponseKind().(*kmsg.FetchResponse), kmsg.NewFetchResponseTopicPartition()
		p.ErrorCode, failed = kerr.UnknownServerError.Code, true
		resp.Topics = []kmsg.FetchResponseTopic{{Topic: req.Topics[0].Topic, TopicID: req.Topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{p}}}
		return resp
	})
	r.assign(0, 0)
	r.readUntil("three fetches are sent", func() bool { return len(r.sent()) >= 3 })
	if sent := r.sent(); sent[0].MinBytes != 0 || sent[1].MinBytes != 0 || sent[2].MinBytes != 1 {
		t.Errorf("the first fetch, its retry and the next wait for %d, %d and %d bytes", sent[0].MinBytes, sent[1].MinBytes, sent[2].MinBytes)
	}
	if req := newFetch(0); req.MaxWaitMillis < 30_000 {
		t.Errorf("a remote read has only %d ms", req.MaxWaitMillis)
	}
}
