package record

// builderBlocks is how many blocks of keys and values fill a Builder.
const builderBlocks = 4

// Builder makes batches from records that are valid only for a moment.
type Builder struct {
	batches []Batch
	// room is what is left of the last batch's block.
	room          []byte
	headers       []Header
	entries, size int
}

// Add appends a copy of an entry that was read at origin.
func (b *Builder) Add(origin Origin, r *Entry) {
	size := r.Size()
	if len(b.batches) == 0 || size > len(b.room) || b.batches[len(b.batches)-1].Origin != origin {
		var block *Block
		if size <= BlockSize {
			block = NewBlock()
			b.room = block.Data
		} else {
			b.room = make([]byte, size)
		}
		b.batches = append(b.batches, NewBatch(origin, block))
		block.Release()
	}
	batch := &b.batches[len(b.batches)-1]
	batch.Entries = append(batch.Entries, *r)
	b.entries, b.size = b.entries+1, b.size+size
	e := &batch.Entries[len(batch.Entries)-1]
	e.Key, e.Value, e.Headers, e.Documents = b.keep(r.Key), b.keep(r.Value), nil, nil
	if len(r.Headers) > 0 {
		first := len(b.headers)
		for _, h := range r.Headers {
			b.headers = append(b.headers, Header{h.Key, b.keep(h.Value)})
		}
		e.Headers = b.headers[first:len(b.headers):len(b.headers)]
	}
}

func (b *Builder) keep(data []byte) []byte {
	if data == nil {
		return nil
	}
	kept := b.room[:len(data):len(data)]
	b.room = b.room[copy(kept, data):]
	return kept
}

// Room returns how many more entries to add before it is time to Take the batches.
func (b *Builder) Room() int {
	if b.size >= builderBlocks*BlockSize-BlockSize/8 {
		return 0
	}
	return max(MaxBatch-b.entries, 0)
}

// Take returns what has been added since the last call.
func (b *Builder) Take() []Batch {
	batches := b.batches
	b.batches, b.room, b.headers, b.entries, b.size = nil, nil, nil, 0, 0
	return batches
}
