package stats

// A chunk is passed on at so many keys, or bytes of them.
const chunkKeys, chunkBytes = 8 << 10, 256 << 10

// keyQueue has keys counted on a second core, since that is half of the work.
type keyQueue struct {
	filling *chunk
	// counted gives back the other chunk once it has been counted.
	counted chan *chunk
}

type chunk struct {
	entries []queuedKey
	data    []byte
}

// queuedKey has size bytes in its chunk's data, and then shown more where it was decoded.
type queuedKey struct {
	of                     *keys
	partition, size, shown int32
}

// newChunk has data that is not nil, so that an empty key does not become null.
func newChunk() *chunk { return &chunk{data: []byte{}} }

func newKeyQueue() *keyQueue {
	q := &keyQueue{filling: newChunk(), counted: make(chan *chunk, 1)}
	q.counted <- newChunk()
	return q
}

// add copies a key, and its text if that is not empty.
func (q *keyQueue) add(of *keys, key, text []byte, partition int32) {
	c := q.filling
	c.entries = append(c.entries, queuedKey{of, partition, int32(len(key)), int32(len(text))})
	if c.data = append(append(c.data, key...), text...); len(c.entries) >= chunkKeys || len(c.data) >= chunkBytes {
		q.filling = <-q.counted
		go func() { q.counted <- c.count() }()
	}
}

// settle returns once all keys are counted.
func (q *keyQueue) settle() {
	q.counted <- <-q.counted
	q.filling.count()
}

// count returns c, emptied.
func (c *chunk) count() *chunk {
	rest := c.data
	for _, e := range c.entries {
		key, shown := rest[:e.size], rest[e.size:e.size+e.shown]
		if rest = rest[e.size+e.shown:]; e.shown == 0 {
			shown = key
		}
		e.of.add(key, shown, e.partition)
	}
	c.entries, c.data = c.entries[:0], c.data[:0]
	return c
}
