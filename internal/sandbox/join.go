package sandbox

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// joinGroup keeps a member alive while its join waits for the others, as Kafka
// does. kfake would let its session run out, and never answer the join.
func (s *session) joinGroup(req request, join *kmsg.JoinGroupRequest) (frame, error) {
	ctx, cancel := context.WithCancel(s.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		tick := time.NewTicker(max(time.Duration(join.SessionTimeoutMillis)*time.Millisecond/8, 10*time.Millisecond))
		defer tick.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-tick.C:
				s.cluster.backend.heartbeat(ctx, join)
			}
		}
	}()
	resp, err := s.coordinate(req)
	cancel()
	<-done
	return resp, err
}

// heartbeat ignores failure, after which the member just times out.
func (be *backend) heartbeat(ctx context.Context, join *kmsg.JoinGroupRequest) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group := be.fake.GroupInfo(join.Group)
	if group == nil {
		return
	}
	if l, err := be.dialAsSuperuser(ctx, be.fake.CoordinatorFor(join.Group)); err == nil {
		_, _ = ask[*kmsg.HeartbeatResponse](l, &kmsg.HeartbeatRequest{Group: join.Group, MemberID: join.MemberID, Generation: group.Epoch})
	}
}
