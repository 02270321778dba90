package fetch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client/fault"
	"ksteady/internal/hint"
)

// DefaultMaxBatch is how large a batch may be once decompressed, unless
// Options.MaxBatch says otherwise. Brokers take no request over 100 MiB by default.
const DefaultMaxBatch = 256 << 20

// arenaSize is the room for the records of an item that is decompressed ahead.
const arenaSize = 4 << 20

// zstdBlock is the most that one block of a zstd frame can hold.
const zstdBlock = 128 << 10

var errNoRoom = errors.New("no room")

// decompressor bounds the memory that a batch can take. kgo's has no limit that
// can be set from outside a client.
type decompressor struct {
	limit int
	// buffer is Decompress's, which only the reading goroutine calls. It grows to the largest batch.
	buffer []byte
}

// Decompress returns records that are valid until the next call.
func (d *decompressor) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.buffer == nil {
		d.buffer = make([]byte, 0, min(arenaSize, d.limit))
	}
	for {
		records, err := d.into(d.buffer, src, codec)
		if !errors.Is(err, errNoRoom) || cap(d.buffer) >= d.limit {
			return records, err
		}
		// Buffers that turn out too small would add up to several times the batch.
		size := openedSize(src, codec, d.limit)
		if size > d.limit {
			return nil, err
		} else if size <= cap(d.buffer) { // further frames follow, or it is damaged
			size = 2 * cap(d.buffer)
		}
		d.buffer = make([]byte, 0, min(size+size/8, d.limit))
	}
}

// openedSize returns how large src is once decompressed, or more than limit. It keeps
// none of the bytes, and for a damaged src it counts those before the damage.
func openedSize(src []byte, codec kgo.CompressionCodecType, limit int) int {
	var opened io.Reader
	switch codec {
	case kgo.CodecSnappy:
		size := 0
		_ = eachSnappyBlock(src, func(_ []byte, opened int) error { size += opened; return nil })
		return size
	case kgo.CodecZstd:
		if header := new(zstd.Header); header.Decode(src) == nil && header.HasFCS {
			return int(min(header.FrameContentSize, uint64(limit)+1))
		}
		r, _ := zstd.NewReader(bytes.NewReader(src), zstd.WithDecoderConcurrency(1)) // the option is valid
		defer r.Close()
		opened = r
	case kgo.CodecGzip:
		r, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return 0
		}
		opened = r
	default:
		opened = lz4.NewReader(bytes.NewReader(src))
	}
	size, _ := io.Copy(io.Discard, io.LimitReader(opened, int64(limit)+1))
	return int(size)
}

func (d *decompressor) explain(offset int64, err error) error {
	if errors.Is(err, errNoRoom) {
		return TooLarge(offset, d.limit)
	}
	return corrupt(offset, "%v", err)
}

// TooLarge returns the error for a batch that is past the limit.
func TooLarge(offset int64, limit int) error {
	text := fmt.Sprintf("the batch at offset %d takes more than %d bytes once decompressed", offset, limit)
	return hint.With(&fault.Error{Text: text, Permanent: true}, "raise {max-batch-size} if this machine has the memory for it")
}

var (
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(maxAhead+1), zstd.WithDecodeAllCapLimit(true))
	})
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	lz4Readers  = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
)

// into decompresses into the capacity of room, which is empty, or returns
// errNoRoom. It is safe for concurrent use.
func (d *decompressor) into(room, src []byte, codec kgo.CompressionCodecType) (records []byte, err error) {
	switch codec {
	case kgo.CodecZstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			records, err = decoder.DecodeAll(src, room)
		}
		// Where a frame does not give its size, a block that overruns the room fails
		// as a corrupt one does.
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) || err != nil && cap(room)-len(records) < zstdBlock {
			err = errNoRoom
		}
	case kgo.CodecSnappy:
		records, err = unsnappy(room, src)
	case kgo.CodecGzip:
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err = r.Reset(bytes.NewReader(src)); err == nil {
			records, err = readInto(room, r)
		}
	case kgo.CodecLz4:
		r := lz4Readers.Get().(*lz4.Reader)
		defer lz4Readers.Put(r)
		r.Reset(bytes.NewReader(src))
		records, err = readInto(room, r)
	default:
		err = fmt.Errorf("its codec, %d, is not known", codec)
	}
	if len(records) > min(cap(room), d.limit) {
		err = errNoRoom
	}
	return records, err
}

func readInto(room []byte, r io.Reader) ([]byte, error) {
	for {
		into := room[len(room):cap(room)]
		if len(into) == 0 {
			into = make([]byte, 1) // to tell a perfect fit from too little room
		}
		n, err := r.Read(into)
		if len(room)+n > cap(room) {
			return nil, errNoRoom
		}
		if room = room[:len(room)+n]; errors.Is(err, io.EOF) {
			return room, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// xerialMagic starts the framing that Java's producer puts around snappy blocks.
// Two version numbers follow it.
const xerialMagic, xerialHeader = "\x82SNAPPY\x00", 16

func unsnappy(room, src []byte) ([]byte, error) {
	err := eachSnappyBlock(src, func(block []byte, size int) error {
		if size > cap(room)-len(room) {
			return errNoRoom
		}
		_, err := s2.Decode(room[len(room):len(room)+size], block)
		room = room[:len(room)+size]
		return err
	})
	return room, err
}

// eachSnappyBlock visits each block with the size that it opens to, until the first error.
func eachSnappyBlock(src []byte, visit func(block []byte, size int) error) error {
	framed := bytes.HasPrefix(src, []byte(xerialMagic)) && len(src) >= xerialHeader
	if framed {
		src = src[xerialHeader:]
	}
	for !framed || len(src) > 0 {
		block := src
		if framed {
			if len(src) < 4 || uint64(binary.BigEndian.Uint32(src)) > uint64(len(src)-4) {
				return io.ErrUnexpectedEOF
			}
			end := 4 + int(binary.BigEndian.Uint32(src))
			block, src = src[4:end], src[end:]
		}
		size, err := s2.DecodedLen(block)
		if err == nil {
			err = visit(block, size)
		}
		if err != nil || !framed {
			return err
		}
	}
	return nil
}
