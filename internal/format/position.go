package format

// Position is a place between two entries of a file, with all that a Reader
// needs to go on from there. Its JSON form is stored in checkpoints.
type Position struct {
	// Offset counts the file's bytes before it.
	Offset int64 `json:"offset"`
	// Line is that of the last entry, as Entry.Line counts.
	Line int64 `json:"line"`
	// UTF16 is the byte order of text that is not UTF-8.
	UTF16 ByteOrder `json:"utf16,omitempty"`
	// Marked is true where a UTF-8 byte order mark has overruled the character set that was named.
	Marked bool `json:"marked,omitempty"`
	// CSV is set once a header has been passed.
	CSV *CSVLayout `json:"csv,omitempty"`
	// Unended is true where the file ended without the last record's delimiter.
	Unended bool `json:"unended,omitempty"`

	// These are the state of a jsonFramer.
	Indent  int  `json:"indent,omitempty"`
	MidLine bool `json:"mid_line,omitempty"`
	InArray bool `json:"in_array,omitempty"`
	Damaged bool `json:"damaged,omitempty"`
}

// ByteOrder is that of UTF-16 text.
type ByteOrder string

const (
	littleEndian ByteOrder = "le"
	bigEndian    ByteOrder = "be"
)

func (o ByteOrder) mark() string {
	if o == bigEndian {
		return "\xfe\xff"
	}
	return "\xff\xfe"
}

// Position returns the place after the entries that Next has returned.
func (r *Reader) Position() Position {
	in := r.in
	p := Position{Offset: min(in.skipped, in.received), UTF16: in.utf16, Marked: in.overruled}
	if in.spool != nil {
		p.Offset = in.spoolAt
	}
	r.framer.position(&p)
	return p
}

func (s *source) resume(p *Position) {
	s.skipped, s.received, s.sniffing = p.Offset, p.Offset, s.sniffing && p.Offset == 0
	if s.overruled = p.Marked; p.UTF16 != "" {
		s.startUTF16(p.UTF16)
	} else if s.charset.Encoding != nil && !s.sniffing && !s.overruled {
		s.startCharset()
	}
}

// utf16Size returns how many bytes of UTF-16 were decoded into text, which may be
// cut inside a character.
func utf16Size(text []byte) (size int64) {
	for _, b := range text {
		switch {
		case b&0xc0 == 0x80: // it continues a character
		case b&0xf8 == 0xf0: // it starts one that took a surrogate pair
			size += 4
		default:
			size += 2
		}
	}
	return size
}

func (d *delimitedFramer) position(p *Position) { p.Line, p.Unended = d.count, d.unended }
func (p *prefixedFramer) position(at *Position) { at.Line = p.count }

func (w *wholeFramer) position(p *Position) {
	if w.done {
		p.Line = 1
	}
}

func (f *jsonFramer) position(p *Position) {
	p.Line, p.Indent, p.MidLine, p.InArray, p.Damaged, p.Unended = f.line, f.indent, f.midLine, f.inArray, f.damaged, f.unended
	if f.extent != nil {
		p.Line = f.firstLine
	}
}
