package format

import (
	"errors"
	"io"

	"ksteady/internal/record"
	"ksteady/internal/text"
)

const (
	blockSize = record.BlockSize
	// minRead is the least room in a block that is worth a read.
	minRead = 4 << 10
	// maxEmptyReads is how often in a row a source may return nothing at all.
	maxEmptyReads = 100
)

var newline = []byte{'\n'}

// A source buffers input. Records can be slices of its block: it never writes
// over a byte that it has handed out, while the block is retained.
type source struct {
	src io.Reader
	err error // why nothing more will be read

	// pending is read and not yet framed. Its spare capacity takes the next read.
	pending []byte
	block   *record.Block // that pending is in
	// hold is the most of one frame to keep in memory.
	hold int
	// spool has the bytes of the current frame that came before pending.
	spool *spool
	// These are offsets in the input: of its next read, of pending, and of the spool.
	received, skipped, spoolAt int64

	keyed    bool      // a record has had the key delimiter
	sniffing bool      // the text's encoding is not known yet
	utf16    ByteOrder // set where the text is UTF-16
	// charset is decoded through transcript, unless a byte order mark overrules it.
	charset    text.Charset
	transcript *transcript
	overruled  bool
}

// A frame is the bytes of one entry: in memory, or else in a spool.
type frame struct {
	data  []byte
	spool *spool
}

// fill reads once.
func (s *source) fill() {
	if s.spool != nil && s.spool.size > maxSpool {
		s.err = errEndless
		return
	}
	s.reserve(minRead)
	n := len(s.pending)
	got := s.read(s.pending[n:min(cap(s.pending), n+blockSize)])
	s.pending = s.pending[:n+len(got)]
	if s.sniffing {
		s.sniff()
	}
}

func (s *source) read(p []byte) []byte {
	for range maxEmptyReads {
		n, err := s.src.Read(p)
		if n > 0 || err != nil {
			s.err = err
			return p[:n]
		}
	}
	s.err = io.ErrNoProgress
	return nil
}

// reserve makes room for n more bytes. A long frame doubles its block, up to
// the size at which it will be spilled.
func (s *source) reserve(n int) {
	held := len(s.pending)
	if cap(s.pending)-held >= n {
		return
	}
	defer s.block.Release()
	if held+n <= blockSize/2 {
		s.block = record.NewBlock()
		s.pending = append(s.block.Data[:0], s.pending...)
	} else {
		s.block = nil
		s.pending = append(make([]byte, 0, held+max(n, blockSize, min(held, s.hold-held))), s.pending...)
	}
}

// ended reports whether the input has come to its end without a fault.
func (s *source) ended() bool {
	return errors.Is(s.err, io.EOF)
}

func (s *source) holding() bool {
	return len(s.pending) > 0 || s.spool != nil
}

func (s *source) skip(n int) {
	switch {
	case s.transcript != nil:
		s.skipped += s.transcript.pass(n)
	case s.utf16 != "":
		s.skipped += utf16Size(s.pending[:n])
	default:
		s.skipped += int64(n)
	}
	s.pending = s.pending[n:]
}

// take ends the current frame after n more bytes.
func (s *source) take(n int) frame {
	data := s.pending[:n:n]
	s.skip(n)
	if s.spool == nil {
		return frame{data: data}
	}
	f := frame{spool: s.spool}
	s.spool = nil
	f.spool.write(data)
	return f
}

func (s *source) takeAll() frame {
	return s.take(len(s.pending))
}

// spill moves the first n pending bytes to disk if the current frame is too
// long to hold, and returns how many it moved.
func (s *source) spill(n int) int {
	if s.spool == nil {
		if len(s.pending) <= s.hold {
			return 0
		}
		s.spool, s.spoolAt = newSpool(), s.skipped
	}
	s.spool.write(s.pending[:n])
	s.skip(n)
	return n
}

// counter adds up how much has been read.
type counter struct {
	io.Reader
	bytes *int64
}

func (c counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	*c.bytes += int64(n)
	return n, err
}
