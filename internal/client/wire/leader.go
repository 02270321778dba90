package wire

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	leaderPause = 15 * time.Millisecond
	leaderTries = 20
)

// awaitLeader returns an observer that repeats an OffsetForLeaderEpoch request
// while the new leader has yet to learn that it leads. That takes milliseconds,
// and kgo would wait a fixed second before it asked again.
func awaitLeader(req *request) func(frame []byte) []byte {
	again, version, tries := slices.Clone(req.frame), req.version, 0
	return func(frame []byte) []byte {
		resp := &kmsg.OffsetForLeaderEpochResponse{Version: version}
		if tries++; tries == leaderTries || !decodeResponse(frame, resp) {
			return nil
		}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode == kerr.UnknownLeaderEpoch.Code || p.ErrorCode == kerr.NotLeaderForPartition.Code {
					return again
				}
			}
		}
		return nil
	}
}
