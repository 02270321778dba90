package sandbox

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// session serves one client connection, a request at a time as Kafka does.
type session struct {
	cluster *Cluster
	broker  *broker
	socket  *net.TCPConn
	ctx     context.Context
	cancel  context.CancelFunc
	links   map[int32]*link // by node ID
}

func newSession(c *Cluster, b *broker, socket *net.TCPConn) *session {
	ctx, cancel := context.WithCancel(c.ctx)
	return &session{cluster: c, broker: b, socket: socket, ctx: ctx, cancel: cancel, links: make(map[int32]*link)}
}

// close may be called from any goroutine, and more than once.
func (s *session) close(reset bool) {
	if reset {
		_ = s.socket.SetLinger(0)
	}
	_ = s.socket.Close()
	s.cancel()
}

// run returns on the first error: closing the connection is all that a broker
// tells a client about a request it cannot serve.
func (s *session) run() {
	defer s.close(false)
	var conn net.Conn = freezableConn{s.socket, s}
	if config := s.cluster.backend.tls; config != nil {
		conn = tls.Server(conn, config)
	}
	var buf frame
	for {
		var err error
		if buf, err = readFrame(conn, buf, maxRequestSize); err != nil {
			return
		}
		req, err := parseRequest(buf)
		if err != nil {
			return
		}
		if s.cluster.notifyObservers(s.broker, req.body) {
			buf = nil // an observer may have kept the request
		}
		if s.broker.gate.pass(s.ctx) != nil {
			return
		}
		resp, err := s.handle(req)
		if err != nil || s.cluster.takeDrop(s.broker, kmsg.Key(req.body.Key())) {
			return
		}
		if resp == nil {
			continue
		}
		if _, err := conn.Write(resp); err != nil {
			return
		}
	}
}

// handle returns a nil frame for a request that has no response.
func (s *session) handle(req request) (frame, error) {
	switch body := req.body.(type) {
	case *kmsg.ProduceRequest:
		return s.produce(req, body)
	case *kmsg.FetchRequest:
		return s.fetch(req, body)
	case *kmsg.OffsetForLeaderEpochRequest:
		return s.offsetForLeaderEpoch(req, body)
	case *kmsg.ApiVersionsRequest:
		return s.apiVersions(req)
	case *kmsg.MetadataRequest:
		return s.metadata(req, body)
	case *kmsg.DescribeClusterRequest:
		return s.describeCluster(req, body)
	case *kmsg.DescribeTopicPartitionsRequest:
		return s.describeTopicPartitions(req)
	case *kmsg.DescribeLogDirsRequest:
		return s.describeLogDirs(req)
	case *kmsg.DescribeQuorumRequest:
		return s.describeQuorum(req, body)
	case *kmsg.CreateTopicsRequest:
		return s.createTopics(req, body)
	case *kmsg.CreatePartitionsRequest:
		return s.createPartitions(req, body)
	case *kmsg.DeleteTopicsRequest:
		return s.deleteTopics(req)
	case *kmsg.AlterUserSCRAMCredentialsRequest:
		return s.forward(s.controllerNode(), req)
	case *kmsg.AlterConfigsRequest, *kmsg.IncrementalAlterConfigsRequest:
		defer s.cluster.readDefaultMinISR()
		return s.forward(s.broker.id, req)
	case *kmsg.ElectLeadersRequest:
		return s.electLeaders(req, body)
	case *kmsg.AlterPartitionAssignmentsRequest:
		return s.alterAssignments(req, body)
	case *kmsg.ListPartitionReassignmentsRequest:
		return s.listReassignments(req, body)
	case *kmsg.FindCoordinatorRequest:
		return s.findCoordinator(req)
	case *kmsg.JoinGroupRequest:
		return s.awaitGroup(req, body.Group, body.MemberID)
	case *kmsg.SyncGroupRequest:
		return s.awaitGroup(req, body.Group, body.MemberID)
	case *kmsg.EndTxnRequest, *kmsg.InitProducerIDRequest, *kmsg.WriteTxnMarkersRequest:
		defer s.cluster.logChanged.notify() // these write transaction markers
		return s.coordinate(req)
	default:
		return s.coordinate(req)
	}
}

// link returns the session's connection to a node. The client authenticates
// over the one to its own broker's node; SCRAM cannot be replayed on the others.
func (s *session) link(node int32) (*link, error) {
	if l := s.links[node]; l != nil {
		return l, nil
	}
	dial := s.cluster.backend.dial
	if node != s.broker.id {
		// kfake hangs up on this question unless the client has authenticated.
		if _, err := s.mayDescribeCluster(); err != nil {
			return nil, err
		}
		dial = s.cluster.backend.dialAsSuperuser
	}
	l, err := dial(s.ctx, node)
	s.links[node] = l
	return l, err
}

func (s *session) forward(node int32, req request) (frame, error) {
	l, err := s.link(node)
	if err != nil {
		return nil, err
	}
	return l.roundTrip(req.frame)
}

// consult forwards a request and returns the response both decoded and as it came.
func consult[R kmsg.Response](s *session, node int32, req request) (resp R, raw frame, err error) {
	if raw, err = s.forward(node, req); err != nil {
		return resp, nil, err
	}
	resp, err = parseResponse[R](req.body, raw)
	return resp, raw, err
}

// amend forwards a request and lets fix edit the response, under the cluster's lock.
func amend[R kmsg.Response](s *session, node int32, req request, fix func(R)) (frame, error) {
	resp, _, err := consult[R](s, node, req)
	if err != nil {
		return nil, err
	}
	var f frame
	err = s.cluster.locked(func() error {
		fix(resp)
		f = req.answer(resp) // resp may now share memory with the cluster's state
		return nil
	})
	return f, err
}

// freezableConn moves no bytes while its broker is frozen. It lies beneath
// TLS, so that handshakes hang too.
type freezableConn struct {
	net.Conn
	session *session
}

func (c freezableConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err := c.session.broker.gate.pass(c.session.ctx); err != nil {
		return 0, err
	}
	return n, err
}

func (c freezableConn) Write(p []byte) (int, error) {
	if err := c.session.broker.gate.pass(c.session.ctx); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
