package format

import "bytes"

// AppendPlain appends text with the escapes of its JSON strings resolved, and those of
// JSON inside such a string. The rest of text need not be JSON, and stays as it is.
func AppendPlain(dst, text []byte) []byte {
	for line := range bytes.Lines(text) {
		dst = appendPlainLine(dst, line)
	}
	return dst
}

func appendPlainLine(dst, line []byte) []byte {
	for {
		quote := bytes.IndexByte(line, '"')
		if quote < 0 {
			return append(dst, line...)
		}
		c := cursor{text: line, pos: quote}
		raw, escaped := c.str()
		if c.err != nil {
			return append(dst, line...)
		}
		if dst = append(dst, line[:quote+1]...); escaped {
			dst = appendContent(dst, raw)
		} else {
			dst = append(dst, raw...)
		}
		dst, line = append(dst, '"'), line[c.pos:]
	}
}

// appendContent takes a string that has escapes.
func appendContent(dst, raw []byte) []byte {
	plain, _ := appendUnescaped(dst, raw) // half of a character does not hide the rest
	if content := plain[len(dst):]; (content[0] == '{' || content[0] == '[') && bytes.IndexByte(content, '\\') >= 0 {
		return AppendPlain(dst, bytes.Clone(content))
	}
	return plain
}
