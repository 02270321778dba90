package sandbox

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net"
	"reflect"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	superuser = "sandbox-controller"
	// fakeRack is the rack of every kfake node. It tells kfake's own answers,
	// which need amending, from those that a control has built.
	fakeRack = "krack"
)

func isFakeRack(rack *string) bool { return rack != nil && *rack == fakeRack }

// backend is kfake, reachable only through in-memory pipes.
type backend struct {
	fake     *kfake.Cluster
	nodes    []*pipeListener // by node ID
	tls      *tls.Config     // for the brokers to serve; nil for plaintext
	password string          // the superuser's
}

func startBackend(opts Options, brokers []*broker) (*backend, error) {
	be := &backend{password: rand.Text()}
	if err := be.start(opts, brokers); err != nil {
		return nil, err
	}
	// Sessions have to read requests, so TLS must end in front of them.
	if be.tls = tlsConfigOf(be.fake); be.tls != nil {
		be.fake.Close()
		opts.Extra = append(slices.Clone(opts.Extra), kfake.TLS(nil))
		if err := be.start(opts, brokers); err != nil {
			return nil, err
		}
	}
	return be, nil
}

func (be *backend) start(opts Options, brokers []*broker) (err error) {
	// kfake numbers its nodes from 0, so it gets one too many and loses the first.
	be.nodes = []*pipeListener{newPipeListener(&net.TCPAddr{})}
	for _, b := range brokers {
		be.nodes = append(be.nodes, newPipeListener(b.addr))
	}
	unused := be.nodes
	be.fake, err = kfake.NewCluster(slices.Concat(
		[]kfake.Opt{kfake.ClusterID(opts.ClusterID)},
		opts.Extra,
		[]kfake.Opt{
			kfake.Superuser("PLAIN", superuser, be.password),
			kfake.Ports(make([]int, len(be.nodes))...),
			kfake.ListenFn(func(_, _ string) (net.Listener, error) {
				ln := unused[0]
				unused = unused[1:]
				return ln, nil
			}),
		},
	)...)
	if err != nil {
		return err
	}
	if err := be.fake.RemoveNode(0); err != nil {
		be.fake.Close()
		return err
	}
	return nil
}

// tlsConfigOf returns what was passed to kfake.TLS, which kfake has no getter for.
func tlsConfigOf(fake *kfake.Cluster) *tls.Config {
	return (*tls.Config)(reflect.ValueOf(fake).Elem().FieldByName("cfg").FieldByName("tls").UnsafePointer())
}

// controller is the only node on which kfake creates and deletes topics.
func (be *backend) controller() int32 { return int32(len(be.nodes) - 1) }

// dial opens a link that closes when ctx ends.
func (be *backend) dial(ctx context.Context, node int32) (*link, error) {
	near, far := net.Pipe()
	context.AfterFunc(ctx, func() { _ = near.Close() })
	select {
	case be.nodes[node].conns <- far:
		return &link{conn: near}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// dialAsSuperuser opens a link that neither SASL nor ACLs stand in the way of.
func (be *backend) dialAsSuperuser(ctx context.Context, node int32) (*link, error) {
	l, err := be.dial(ctx, node)
	if err != nil {
		return nil, err
	}
	if be.logIn(l) != nil {
		// kfake is posing as a release too old for this exchange, so it has no SASL.
		return be.dial(ctx, node)
	}
	return l, nil
}

func (be *backend) logIn(l *link) error {
	_, err := ask[*kmsg.SASLHandshakeResponse](l, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"})
	if err != nil {
		return err
	}
	resp, err := ask[*kmsg.SASLAuthenticateResponse](l, &kmsg.SASLAuthenticateRequest{
		SASLAuthBytes: []byte("\x00" + superuser + "\x00" + be.password),
	})
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.ErrorCode)
}

// askController sends a request of the sandbox's own, for what kfake has no
// direct call. The cluster's lock must not be held.
func askController[R kmsg.Response](c *Cluster, req kmsg.Request) (resp R, err error) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	l, err := c.backend.dialAsSuperuser(ctx, c.backend.controller())
	if err == nil {
		resp, err = ask[R](l, req)
	}
	if err != nil && errors.Is(c.ctx.Err(), context.Canceled) {
		err = ErrClosed
	}
	return resp, err
}

// pipeListener hands kfake the far ends of pipes.
type pipeListener struct {
	addr    net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func newPipeListener(addr net.Addr) *pipeListener {
	return &pipeListener{addr: addr, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (l *pipeListener) Addr() net.Addr { return l.addr }

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}
