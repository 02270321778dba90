package record

import (
	"sync"
	"sync/atomic"
)

// BlockSize is that of a Block.
const BlockSize = 64 << 10

// A Block is memory for input, which is used again once its source and every
// batch that points into it have let go. With fresh memory for all input, the
// collector would keep marking the many records that are on their way.
//
// A nil Block stands for memory that is left to the collector.
type Block struct {
	Data  []byte
	users atomic.Int32
}

var blockPool = sync.Pool{New: func() any { return &Block{Data: make([]byte, BlockSize)} }}

// NewBlock returns a block that has one user.
func NewBlock() *Block { return blockPool.Get().(*Block).Retain() }

// Retain adds a user.
func (b *Block) Retain() *Block {
	if b != nil {
		b.users.Add(1)
	}
	return b
}

// Release takes a user away.
func (b *Block) Release() {
	if b != nil && b.users.Add(-1) == 0 {
		blockPool.Put(b)
	}
}
