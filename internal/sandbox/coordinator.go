package sandbox

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (s *session) findCoordinator(req request) (frame, error) {
	redirect := func(code *int16, id *int32, host *string, port *int32) {
		home := s.cluster.broker(*id)
		if *code != 0 || home == nil {
			return
		}
		if deputy := s.cluster.broker(home.deputy); deputy != nil {
			*id, *host, *port = deputy.id, deputy.host, deputy.port
		} else {
			*code, *id, *host, *port = kerr.CoordinatorNotAvailable.Code, nobody, "", -1
		}
	}
	return amend(s, s.broker.id, req, func(resp *kmsg.FindCoordinatorResponse) {
		redirect(&resp.ErrorCode, &resp.NodeID, &resp.Host, &resp.Port) // before version 4
		for i := range resp.Coordinators {
			rc := &resp.Coordinators[i]
			redirect(&rc.ErrorCode, &rc.NodeID, &rc.Host, &rc.Port)
		}
	})
}

// coordinate passes a group or transaction request to the node that has its
// state, and any other request to the broker's own node.
func (s *session) coordinate(req request) (frame, error) {
	if key, ok := coordinatorKey(req.body); ok {
		return s.forward(s.coordinatorNode(key), req)
	}
	switch body := req.body.(type) {
	case *kmsg.OffsetFetchRequest:
		groups := make([]string, len(body.Groups))
		for i, g := range body.Groups {
			groups[i] = g.Group
		}
		return gather(s, req, groups,
			func(r *kmsg.OffsetFetchResponse) *[]kmsg.OffsetFetchResponseGroup { return &r.Groups },
			func(g kmsg.OffsetFetchResponseGroup) string { return g.Group })
	case *kmsg.DescribeGroupsRequest:
		return gather(s, req, body.Groups,
			func(r *kmsg.DescribeGroupsResponse) *[]kmsg.DescribeGroupsResponseGroup { return &r.Groups },
			func(g kmsg.DescribeGroupsResponseGroup) string { return g.Group })
	case *kmsg.ConsumerGroupDescribeRequest:
		return gather(s, req, body.Groups,
			func(r *kmsg.ConsumerGroupDescribeResponse) *[]kmsg.ConsumerGroupDescribeResponseGroup {
				return &r.Groups
			},
			func(g kmsg.ConsumerGroupDescribeResponseGroup) string { return g.Group })
	case *kmsg.DeleteGroupsRequest:
		return gather(s, req, body.Groups,
			func(r *kmsg.DeleteGroupsResponse) *[]kmsg.DeleteGroupsResponseGroup { return &r.Groups },
			func(g kmsg.DeleteGroupsResponseGroup) string { return g.Group })
	case *kmsg.DescribeTransactionsRequest:
		return gather(s, req, body.TransactionalIDs,
			func(r *kmsg.DescribeTransactionsResponse) *[]kmsg.DescribeTransactionsResponseTransactionState {
				return &r.TransactionStates
			},
			func(t kmsg.DescribeTransactionsResponseTransactionState) string { return t.TransactionalID })
	case *kmsg.ListGroupsRequest:
		return s.listGroups(req)
	default:
		return s.forward(s.broker.id, req)
	}
}

// coordinatorKey returns the group or transactional ID of a request that has exactly one.
func coordinatorKey(req kmsg.Request) (key string, ok bool) {
	switch r := req.(type) {
	case *kmsg.JoinGroupRequest:
		return r.Group, true
	case *kmsg.SyncGroupRequest:
		return r.Group, true
	case *kmsg.HeartbeatRequest:
		return r.Group, true
	case *kmsg.LeaveGroupRequest:
		return r.Group, true
	case *kmsg.ConsumerGroupHeartbeatRequest:
		return r.Group, true
	case *kmsg.OffsetCommitRequest:
		return r.Group, true
	case *kmsg.OffsetFetchRequest:
		return r.Group, r.Version < 8
	case *kmsg.OffsetDeleteRequest:
		return r.Group, true
	case *kmsg.TxnOffsetCommitRequest:
		return r.Group, true
	case *kmsg.InitProducerIDRequest:
		return text(r.TransactionalID), r.TransactionalID != nil
	case *kmsg.AddPartitionsToTxnRequest:
		return r.TransactionalID, true
	case *kmsg.AddOffsetsToTxnRequest:
		return r.TransactionalID, true
	case *kmsg.EndTxnRequest:
		return r.TransactionalID, true
	default:
		return "", false
	}
}

// gather serves a request for several keys, which a deputy may hold on several
// nodes. Each node gets the whole request and is believed about its own keys.
func gather[R kmsg.Response, E any](s *session, req request, keys []string, entries func(R) *[]E, keyOf func(E) string) (frame, error) {
	nodeOf := make(map[string]int32, len(keys))
	var nodes []int32
	for _, key := range keys {
		nodeOf[key] = s.coordinatorNode(key)
		if !slices.Contains(nodes, nodeOf[key]) {
			nodes = append(nodes, nodeOf[key])
		}
	}
	if len(nodes) == 0 {
		return s.forward(s.broker.id, req)
	}
	var (
		resp   R
		merged []E
		err    error
	)
	for _, node := range nodes {
		if resp, _, err = consult[R](s, node, req); err != nil {
			return nil, err
		}
		merged = append(merged, keep(*entries(resp), func(e E) bool { return nodeOf[keyOf(e)] == node })...)
	}
	*entries(resp) = merged
	return req.answer(resp), nil
}

func (s *session) listGroups(req request) (frame, error) {
	merged := kmsg.ListGroupsResponse{Version: req.body.GetVersion()}
	for _, node := range s.heldNodes() {
		resp, raw, err := consult[*kmsg.ListGroupsResponse](s, node, req)
		if err != nil || resp.ErrorCode != 0 {
			return raw, err
		}
		merged.Groups = append(merged.Groups, resp.Groups...)
	}
	return req.answer(&merged), nil
}
