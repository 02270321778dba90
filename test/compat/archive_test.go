package compat

import (
	"path/filepath"
	"strings"
	"testing"

	"ksteady/internal/sandbox"
)

// The sample has two shards, two generations, an empty topic, both kinds of segment, a group and a schema.
func TestVersion1OfAnArchiveIsReadAndRestored(t *testing.T) {
	if *binary != "" {
		t.Skip("no release has archives yet")
	}
	r, archive := newRig(t, sandbox.Options{}), filepath.Join("..", "archive-v1")
	long := strings.Repeat("z", 80)
	r.run(0, "backup --verify "+archive, "")
	expectJSON(t, r.run(0, "topics -J --archive "+archive, "").Out.Lines(),
		`{"topic":"empty","partitions":3,"offsets":0,"cleanup_policy":"compact"}`, `{"topic":"events","offsets":1}`, `{"topic":"orders","partitions":2,"offsets":3,"retention_ms":-1}`)
	expectJSON(t, r.run(0, "consume orders -J --archive "+archive, "").Out.Lines(),
		`{"partition":0,"offset":0,"timestamp":1700000001000,"key":"k","value":"","headers":[{"key":"h","value":null}]}`,
		`{"partition":1,"offset":0,"timestamp":1700000002000,"key":"gone","value":null}`,
		`{"partition":0,"offset":1,"timestamp":1700000003000,"key":null,"value":"`+long+`"}`)
	r.expectPrinted("consume orders --generation 1 --archive "+archive, "first generation\n")
	r.expectPrinted("consume events --decode value --archive "+archive, `{"id":1}`+"\n")

	r.run(0, "restore "+archive+" orders empty --all-groups", "")
	r.run(0, "restore "+archive+" orders empty --verify", "")
	r.expectPrinted("consume orders -g billing -e", long+"\n")
}
