package wire

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const sizeLen = 4

// request is one request as it is written: a size, a header and a body.
type request struct {
	key         kmsg.Key
	version     int16
	correlation int32
	frame       []byte
	body        []byte // after the client ID
}

func parseRequest(frame []byte) (request, bool) {
	r := kbin.Reader{Src: frame}
	size := r.Int32()
	req := request{key: kmsg.Key(r.Int16()), version: r.Int16(), correlation: r.Int32(), frame: frame}
	r.UnsafeNullableString()
	req.body = r.Src
	return req, r.Ok() && int(size) == len(frame)-sizeLen
}

// decode fills msg, which then shares memory with the frame.
func (r *request) decode(msg kmsg.Request) bool {
	msg.SetVersion(r.version)
	return msg.ReadFrom(skipTags(r.body, msg.IsFlexible())) == nil
}

// with returns a new frame that has the header of r and the body of msg.
func (r *request) with(msg kmsg.Request) []byte {
	header := r.frame[:len(r.frame)-len(skipTags(r.body, msg.IsFlexible()))]
	return sized(msg.AppendTo(append([]byte(nil), header...)))
}

// answer returns the frame that answers r with msg.
func (r *request) answer(msg kmsg.Response) []byte {
	frame := kbin.AppendInt32(make([]byte, sizeLen), r.correlation)
	if msg.IsFlexible() {
		frame = append(frame, 0)
	}
	return sized(msg.AppendTo(frame))
}

// decodeResponse fills msg, whose version is set, from a whole frame.
func decodeResponse(frame []byte, msg kmsg.Response) bool {
	const headerLen = sizeLen + 4
	return len(frame) >= headerLen && msg.ReadFrom(skipTags(frame[headerLen:], msg.IsFlexible())) == nil
}

func skipTags(b []byte, flexible bool) []byte {
	r := kbin.Reader{Src: b}
	if flexible {
		kmsg.SkipTags(&r)
	}
	return r.Src
}

func sized(frame []byte) []byte {
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-sizeLen))
	return frame
}
