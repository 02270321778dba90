package sandbox

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	sizeLen = 4
	// maxRequestSize is Kafka's default for socket.request.max.bytes.
	maxRequestSize = 100 << 20
)

// frame is a request or response as it is on the wire, size prefix included.
type frame []byte

// readFrame reads into buf's memory when that is large enough.
func readFrame(r io.Reader, buf frame, limit uint32) (frame, error) {
	buf = slices.Grow(buf[:0], sizeLen)[:sizeLen]
	if _, err := io.ReadFull(r, buf); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(buf)
	if size > limit {
		return nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, limit)
	}
	buf = slices.Grow(buf, int(size))[:sizeLen+int(size)]
	_, err := io.ReadFull(r, buf[sizeLen:])
	return buf, err
}

// sized fills in the size prefix.
func (f frame) sized() frame {
	binary.BigEndian.PutUint32(f, uint32(len(f)-sizeLen))
	return f
}

// request is a frame and its decoded body. Record batches in the body point
// into the frame, so decoding costs nothing per record.
type request struct {
	frame       frame
	headerLen   int
	correlation int32
	body        kmsg.Request
}

func parseRequest(f frame) (request, error) {
	r := kbin.Reader{Src: f[sizeLen:]}
	key, version, correlation := r.Int16(), r.Int16(), r.Int32()
	r.NullableString() // the client ID
	body := kmsg.RequestForKey(key)
	if body == nil {
		return request{}, fmt.Errorf("unknown request key %d", key)
	}
	body.SetVersion(version)
	if body.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	if err := r.Complete(); err != nil {
		return request{}, err
	}
	return request{f, len(f) - len(r.Src), correlation, body}, body.ReadFrom(r.Src)
}

// with returns the request with another body of the same kind and version.
func (r request) with(body kmsg.Request) request {
	r.frame = frame(body.AppendTo(slices.Clone(r.frame[:r.headerLen]))).sized()
	r.body = body
	return r
}

// answer encodes a response to the request.
func (r request) answer(resp kmsg.Response) frame {
	f := kbin.AppendInt32(make([]byte, sizeLen), r.correlation)
	if hasHeaderTags(resp) {
		f = append(f, 0)
	}
	return frame(resp.AppendTo(f)).sized()
}

// hasHeaderTags is false for ApiVersions, whose header has to be readable
// before versions are agreed.
func hasHeaderTags(resp kmsg.Response) bool {
	return resp.IsFlexible() && resp.Key() != kmsg.ApiVersions.Int16()
}

func parseResponse[R kmsg.Response](req kmsg.Request, f frame) (R, error) {
	resp, ok := req.ResponseKind().(R)
	if !ok {
		return resp, fmt.Errorf("%T is not answered by %T", req, resp)
	}
	r := kbin.Reader{Src: f[sizeLen:]}
	r.Int32() // the correlation ID
	if hasHeaderTags(resp) {
		kmsg.SkipTags(&r)
	}
	return resp, resp.ReadFrom(r.Src)
}

// link is a connection to one kfake node.
type link struct {
	conn net.Conn
	buf  frame
}

func (l *link) send(f frame) error {
	_, err := l.conn.Write(f)
	return err
}

// roundTrip returns a frame that is valid until the link is next used.
func (l *link) roundTrip(f frame) (frame, error) {
	err := l.send(f)
	if err == nil {
		l.buf, err = readFrame(l.conn, l.buf, math.MaxInt32)
	}
	return l.buf, err
}

// ask sends a request that no client made. The link's last response stays valid.
func ask[R kmsg.Response](l *link, req kmsg.Request) (resp R, err error) {
	aside := link{conn: l.conn}
	f, err := aside.roundTrip(kmsg.NewRequestFormatter().AppendRequest(nil, req, 0))
	if err != nil {
		return resp, err
	}
	return parseResponse[R](req, f)
}

// text reads a nullable string, with null as "".
func text(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
