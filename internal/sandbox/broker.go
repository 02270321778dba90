package sandbox

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// acceptRetry spaces out accepts that fail, as they do when descriptors run out.
const acceptRetry = 10 * time.Millisecond

// process is what a broker is really doing.
type process int

const (
	running process = iota
	frozen
	down
)

func (p process) String() string { return [...]string{"running", "frozen", "down"}[p] }

// standing is what the controller believes of a broker. It trails the process.
type standing int

const (
	inSync standing = iota
	catchingUp
	fenced
)

type broker struct {
	id     int32
	rack   string
	addr   *net.TCPAddr
	anchor anchor
	gate   gate // shut while frozen

	// The rest is guarded by Cluster.mu.
	process     process
	standing    standing
	silentSince time.Time // when it last stopped running
	cancelTimer func()    // cancels the pending change of standing
	// deputy does the coordinator and controller work that kfake ties to this
	// broker's node. It is the broker itself until that fails.
	deputy int32

	listener *net.TCPListener
	sessions map[*session]struct{}
	accepted int

	host  string // as advertised
	port  int32
	held  *view
	drops map[kmsg.Key]int
}

func newBroker(id int32, port int) (*broker, error) {
	ln, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return nil, fmt.Errorf("broker %d: %w", id, err)
	}
	anchor, err := dropAnchor(ln)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("broker %d: %w", id, err), ln.Close())
	}
	addr, _ := ln.Addr().(*net.TCPAddr)
	return &broker{
		id:          id,
		rack:        string('a' + (id-1)%26),
		addr:        addr,
		anchor:      anchor,
		cancelTimer: func() {},
		deputy:      id,
		listener:    ln,
		sessions:    make(map[*session]struct{}),
		host:        addr.IP.String(),
		port:        int32(addr.Port),
		drops:       make(map[kmsg.Key]int),
	}, nil
}

// serve accepts the broker's connections until ln is closed.
func (c *Cluster) serve(b *broker, ln *net.TCPListener) {
	c.workers.Go(func() {
		for {
			conn, err := ln.AcceptTCP()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(acceptRetry)
			default:
				c.admit(b, ln, conn)
			}
		}
	})
}

func (c *Cluster) admit(b *broker, ln *net.TCPListener, conn *net.TCPConn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := newSession(c, b, conn)
	if b.listener != ln { // the broker went down since the accept
		s.close(true)
		return
	}
	b.accepted++
	b.sessions[s] = struct{}{}
	c.workers.Go(func() {
		s.run()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(b.sessions, s)
	})
}

// disconnect stops listening and closes or resets every connection.
func (b *broker) disconnect(reset bool) {
	if b.listener != nil {
		_ = b.listener.Close()
		b.listener = nil
	}
	for s := range b.sessions {
		s.close(reset)
	}
}

// anchor is an idle connection to a broker's own port. While the broker is
// down it keeps the kernel from handing that port to another socket, which
// would make a restart fail; dials are refused all the same.
type anchor struct{ dialled, accepted net.Conn }

func dropAnchor(ln net.Listener) (anchor, error) {
	dialled, err := net.Dial("tcp4", ln.Addr().String())
	if err != nil {
		return anchor{}, err
	}
	for {
		accepted, err := ln.Accept()
		if err != nil {
			return anchor{}, errors.Join(err, dialled.Close())
		}
		if accepted.RemoteAddr().String() == dialled.LocalAddr().String() {
			return anchor{dialled, accepted}, nil
		}
		_ = accepted.Close() // a client that came before the cluster was up
	}
}

func (a anchor) release() {
	_ = a.dialled.Close()
	_ = a.accepted.Close()
}
