package record

import "strconv"

// Place names where an entry stood in the input, for a message.
func Place(file string, line int64) string {
	if file == "" {
		return "line " + strconv.FormatInt(line, 10)
	}
	return file + ":" + strconv.FormatInt(line, 10)
}
