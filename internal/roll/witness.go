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
	stop            func()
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
		ctx, drop := context.WithCancel(ctx)
		running.Go(func() {
			if awaitClose(ctx, conn) {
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
			closed := w.closed.Load()
			if (!closed || !n.ControllerOnly) && time.Since(dialed) < redialEvery {
				continue
			}
			conn, err := dial(ctx, cluster, n)
			if dialed = time.Now(); err == nil {
				dropOlder()
				dropOlder, dropNewer = dropNewer, hold(conn)
			}
			w.refused.Store(closed && errors.Is(err, syscall.ECONNREFUSED))
		}
	})
	return w, nil
}

// awaitClose sends nothing on conn, and reports whether the other side closes or resets it before ctx ends.
func awaitClose(ctx context.Context, conn net.Conn) bool {
	defer conn.Close()
	forget := context.AfterFunc(ctx, func() { conn.Close() })
	_, err := io.Copy(io.Discard, conn)
	failure, _ := errors.AsType[net.Error](err)
	return forget() && (failure == nil || !failure.Timeout())
}
