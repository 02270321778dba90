package stats

import (
	"maps"

	"ksteady/internal/format"
	"ksteady/internal/schema"
)

// maxSchemas is how many are told apart. Binary data that only looks framed can name millions.
const maxSchemas = 1000

// formats counts keys or values by what they look like.
type formats struct {
	empty, json, text, binary, otherSchemas int64
	schemas                                 map[schema.Frame]int64
	checker                                 *format.Field
}

func (f *formats) add(data []byte, frame *schema.Frame) {
	switch {
	case *frame != schema.Frame{}:
		f.addSchema(*frame)
	case len(data) == 0:
		f.empty++
	case f.isJSON(data):
		f.json++
	case format.IsText(data):
		f.text++
	default:
		f.binary++
	}
}

func (f *formats) addSchema(frame schema.Frame) {
	if f.schemas == nil {
		f.schemas = make(map[schema.Frame]int64)
	}
	if len(f.schemas) < maxSchemas || f.schemas[frame] > 0 {
		f.schemas[frame]++
	} else {
		f.otherSchemas++
	}
}

// isJSON is true only of objects and arrays, since a number is as likely to be meant as text.
func (f *formats) isJSON(data []byte) bool {
	if first := data[0]; first != '{' && first != '[' && first > ' ' {
		return false
	}
	if f.checker == nil {
		f.checker = format.NewField("") // a field checks documents faster for knowing their layout
	}
	_, valid := f.checker.In(data)
	return valid
}

func (f *formats) result() map[string]int64 {
	counts := map[string]int64{"empty": f.empty, "json": f.json, "text": f.text, "binary": f.binary, "other schemas": f.otherSchemas}
	maps.DeleteFunc(counts, func(_ string, n int64) bool { return n == 0 })
	for frame, n := range f.schemas {
		counts["schema "+frame.String()] = n
	}
	return counts
}
