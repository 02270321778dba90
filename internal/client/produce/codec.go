package produce

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/record"
)

// Codec is a compression codec.
type Codec string

// The codecs that Kafka has.
const (
	NoCodec Codec = "none"
	Gzip    Codec = "gzip"
	Snappy  Codec = "snappy"
	LZ4     Codec = "lz4"
	Zstd    Codec = "zstd"
)

var (
	byNumber   = []Codec{NoCodec, Gzip, Snappy, LZ4, Zstd}
	byStrength = []Codec{NoCodec, Snappy, LZ4, Gzip, Zstd}
)

var codecs = map[Codec]kgo.CompressionCodec{
	Gzip: kgo.GzipCompression(), Snappy: kgo.SnappyCompression(), LZ4: kgo.Lz4Compression(),
	// The default level takes a third longer, for a size within a few percent.
	Zstd: kgo.ZstdCompression().WithLevel(int(zstd.SpeedFastest)),
}

var compressors = sync.OnceValue(func() map[Codec]kgo.Compressor {
	all := make(map[Codec]kgo.Compressor)
	for name, codec := range codecs {
		// gzip is for a broker from before zstd. This fails only on an unknown codec.
		all[name], _ = kgo.DefaultCompressor(codec, kgo.GzipCompression())
	}
	return all
})

// thoroughZstd is for a record that has to fit. kgo's looks back only 64 KiB, and other writers' much further.
var thoroughZstd = sync.OnceValue(func() *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithWindowSize(8<<20)) // the options are valid
	return encoder
})

// SourceCodec is the strongest codec that the batches of a source have had so far. Batches
// are formed anew, so where codecs are mixed, that is the one with which every record fits again.
type SourceCodec struct{ strength atomic.Int32 }

// See is a pipe.Stage.
func (s *SourceCodec) See(_ context.Context, b *record.Batch) error {
	if len(b.Entries) > 0 {
		s.strength.Store(max(s.strength.Load(), int32(slices.Index(byStrength, byNumber[b.Codec]))))
	}
	return nil
}

// Codec may be called at any time.
func (s *SourceCodec) Codec() Codec { return byStrength[s.strength.Load()] }

// codec returns the one to use now.
func (o *Options) codec() Codec {
	if o.Source != nil {
		return o.Source.Codec()
	}
	return o.Codec
}

// compressor is a kgo.Compressor that asks for the codec of each batch.
type compressor func() Codec

func (codec compressor) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	if c := compressors()[codec()]; c != nil {
		return c.Compress(dst, src, flags...)
	}
	return src, kgo.CodecNone
}
