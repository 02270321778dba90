package roll

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/route"
	"ksteady/internal/topology"
)

// redialEvery keeps a witness's connections too young for an idle timeout.
const redialEvery = 10 * time.Second

// keepAlive has a machine that lost its power reset our connection soon after it is back.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 3 * time.Second, Interval: 5 * time.Second, Count: 127}

// witness holds a connection to a node. The end of its process closes that, and a pause does not.
type witness struct {
	// closed is true once the node has closed a connection, and refused once it has then refused one.
	closed, refused atomic.Bool
	// lost is true while a tunnel has taken the connections with it, and there is no new one.
	lost atomic.Bool
	stop func()
}

func dial(ctx context.Context, cluster *client.Cluster, n topology.Node) (net.Conn, error) {
	if n.Host == "" {
		return nil, errors.New("Kafka tells its address only from 3.9 on") //nolint:staticcheck // a name
	}
	ctx, cancel := cluster.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := cluster.DialTCP(ctx, n.Addr())
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetKeepAliveConfig(keepAlive) // the default is only slower
	}
	return conn, err
}

func newWitness(ctx context.Context, cluster *client.Cluster, n topology.Node) (*witness, error) {
	first, err := dial(ctx, cluster, n)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	w := &witness{stop: func() {
		cancel()
		running.Wait()
	}}
	hold := func(conn net.Conn) (drop func()) {
		held, drop := context.WithCancel(ctx)
		running.Go(func() {
			switch {
			case !awaitClose(held, conn):
			case tunnelDown(ctx, cluster, n):
				w.lost.Store(true)
			default:
				w.closed.Store(true)
			}
		})
		return drop
	}
	running.Go(func() {
		// Two connections overlap, so that the older can still learn of a reboot that the newer came after.
		dropOlder, dropNewer := func() {}, hold(first)
		for tick, dialed := time.Tick(departurePoll), time.Now(); !w.refused.Load(); {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			closed, lost := w.closed.Load(), w.lost.Swap(false)
			if !lost && (!closed || !n.ControllerOnly) && time.Since(dialed) < redialEvery {
				continue
			}
			conn, err := dial(ctx, cluster, n)
			if dialed = time.Now(); err == nil {
				dropOlder()
				dropOlder, dropNewer = dropNewer, hold(conn)
			} else if lost {
				w.lost.Store(true)
			}
			w.refused.Store(closed && errors.Is(err, syscall.ECONNREFUSED))
		}
	})
	return w, nil
}

// tunnelDown reports whether a forward or a proxy before the node may have gone, which closes its connections too.
func tunnelDown(ctx context.Context, cluster *client.Cluster, n topology.Node) bool {
	if cluster.Config().Route.Via(n.Addr()) == "" {
		return false
	}
	conn, err := dial(ctx, cluster, n)
	if err == nil {
		conn.Close()
	}
	return route.IsDown(err) || ctx.Err() != nil
}

// awaitClose sends nothing on conn, and reports whether the other side closes or resets it before ctx ends.
func awaitClose(ctx context.Context, conn net.Conn) bool {
	defer conn.Close()
	forget := context.AfterFunc(ctx, func() { conn.Close() })
	_, err := io.Copy(io.Discard, conn)
	failure, _ := errors.AsType[net.Error](err)
	return forget() && (failure == nil || !failure.Timeout())
}
