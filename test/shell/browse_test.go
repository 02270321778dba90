//go:build unix

package shell

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"ksteady/internal/sandbox"
	"ksteady/test/proc"
	"ksteady/test/tmux"
)

// browse starts the browser without colour, and with an editor that is a shell command.
func (r rig) browse(editor string, args ...string) *tmux.Pane {
	cmd := r.command(append([]string{"browse"}, args...)...)
	cmd.Env = append(cmd.Env, "NO_COLOR=1", "TZ=UTC", "VISUAL="+editor)
	return tmux.Start(r.t, cmd)
}

// sed returns an editor that runs a script.
func sed(script string) string {
	return `edit() { text=$(sed '` + script + `' "$1"); printf %s "$text" > "$1"; }; edit`
}

// orders makes a topic whose record n is in partition n%3, and n seconds into the year 2020.
func (r rig) orders(n int) {
	must(r.t, r.CreateTopic("shop.orders", 3, map[string]string{"retention.ms": "-1"}))
	var input strings.Builder
	for i := range n {
		fmt.Fprintf(&input, `{"partition":%d,"timestamp":%d,"key":"o-%d","value":"{\"n\": %[3]d}","headers":{"trace":"t%[3]d."}}`+"\n", i%3, 1577836800000+1000*i, i)
	}
	proc.Run(r.t, r.command("produce", "shop.orders", "-J", "--keep-partition"), input.String())
}

func (r rig) output(args ...string) string { return proc.Run(r.t, r.command(args...), "").Out.String() }

func TestBrowsePicksPagesAndJumps(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.orders(3000)
	p := r.browse("").Await(`2 of 2 topics`).Press("O", "r", "d").Await(`1 of 2 topics`, `^> shop.orders +3 partitions`)
	p.Press("Enter").Await(`^> 2020-01-01 00:49:59  2 +999  o-2999`, `3,000 offsets in the topic; at the newest`)
	p.Press("PPage").Await(`^> .* o-2979`).Press("NPage", "Up").Await(`^> .* o-2998`)
	p.Press("g").Await(`^> .* o-0 `, `at the oldest`)
	p.Press("t").Answer("soon").Await(`write a time ago`).Answer("2020-01-01 00:10:00").Await(`o-599 .*\n> .* o-600 .*\n.* o-601 `)
	p.Press("o").Answer("1/1000").Await(`shop.orders/1 has no offset 1000, only 0 to 999`, `^> .* o-600 `)
	p.Press("o").Answer("1/500").Await(`o-1500 .*\n> .* o-1501 .*\n.* o-1502 `)
	p.Press("Enter").Await(`^shop.orders/1 offset 500 `, `^trace: t1501`, `^  "n": 1501`).Press("Right").Await(`"n": 1502`)
	p.Press("c").AwaitClipboard(`^\{"n": 1502\}$`)
	p.Press("q", "?").Await(`^Keys`, `^t +go to a time`, `^\? +list the keys`).Press("q", "T").Await(`2 of 2 topics`)
	p.Answer("t").Await(`the topic has no records`).Press("q").Await(`^exit 0`)
}

func TestBrowseAsksNoMoreForItsFirstScreenThanTail(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.orders(3000)
	var asked atomic.Int64
	for _, key := range []kmsg.Key{kmsg.Fetch, kmsg.ListOffsets} {
		r.Fake().ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			asked.Add(1)
			return nil, nil, false
		})
	}
	r.output("consume", "shop.orders", "--tail", "20")
	tail := asked.Swap(0)
	r.browse("", "shop.orders").Await(`o-2980 `, `^> .* o-2999 `, `^Enter open`)
	if browse := asked.Load(); browse == 0 || browse > tail {
		t.Errorf("it made %d requests, and --tail %d", browse, tail)
	}
}

func TestBrowseSearchesAsItsCommandLineDoes(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.orders(3000)
	p := r.browse("", "shop.orders", "--key", "o-7", "-X", "group.id=app", "-X", "auto.offset.reset=latest").Await(`^1 match in all 3,000 offsets`, `^> .* o-7 `)
	p.Press("/").Answer("t1234.").Await(`^1 match in all`, `^> .* o-1234 `, `consume shop.orders -e -J --find t1234.`)
	p.Press("/").Answer("--gerp x").Await(`a search takes --find`).Answer("--where n>=0").Await(`matches in \d+ of 3,000 offsets \(\d+%\)`)
	p.Press("/").Answer(".value.n | ascii_downcase").Await(`^0 matches in all`, `3,000 records could not be tested`)
	p.Press("/").Answer(".value.n < 2 or .value.n == 2500").Await(`^3 matches in all 3,000 offsets`, `^> .* o-2500 `)

	file := filepath.Join(t.TempDir(), "found")
	p.Press("s").Answer(file).Await(`saved 3 records`).Press("s").Answer(file).Await(`exists\s+already`)
	saved, err := os.ReadFile(file)
	must(t, err)
	ksteady := r.command()
	line := exec.Command("sh", "-c", ksteady.Path+strings.TrimPrefix(p.Press("!").AwaitClipboard(`^ksteady consume`), "ksteady"))
	line.Env = ksteady.Env
	printed := proc.Run(t, line, "").Out.String()
	for _, text := range []string{string(saved), printed} {
		if strings.Count(text, "\n") != 3 || !strings.Contains(text, `"o-0"`) || !strings.Contains(text, `"o-1"`) || !strings.Contains(text, `"o-2500"`) {
			t.Errorf("want the envelopes of the three matches, got:\n%s", text)
		}
	}
	p.Press("q", "/").Answer(".value.n == 2999 or (.value.n < 1000 and last(repeat(1)))").Await(`^1 match in [\d,]+ of 3,000`, `searching…`)
	p.Press("Escape").Await(`^1 match in [\d,]+ of 3,000.*stopped`, `^> .* o-2999`)
	p.Press("s").Answer(file + "2").Await(`saving…`).Press("Escape").Await(`has left no file`).Press("C-c").Await(`^exit 130`)
	if _, err := os.Stat(file + "2"); err == nil {
		t.Error("a save that was stopped has left its file")
	}
	if groups := r.output("lag"); strings.Contains(groups, "app") {
		t.Errorf("a group was joined:\n%s", groups)
	}
}

func TestBrowseFindsAKeyAndRecallsSearches(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	proc.Run(t, r.command("produce", "t", "-J"), `{"key":"7","value":"number"}
{"key_base64":"CAESA2FiYw==","value":"binary"}
{"key":"it's a\\n","value":"first"}
{"key":"it's a\\n","value":"second"}`)
	p := r.browse("", "t").Await(`TIME \(UTC\)`, `0x08011203616263`, `^> .*second`)
	p.Press("K").Await(`^2 matches in all`)
	p.Press("/").Answer(`--key 7 --jq 'select(.key == "7")'`).Await(`^0 matches in all`, `some keys are numbers`)
	p.Press("/").Answer("binary").Await(`^1 match in all`, `^> .*binary`).Press("K").Await(`^1 match in all`, `key_base64`)
	p.Press("/", "Up", "Up", "Up", "Up", "Down").Await(`^search: --key 7`).Press("Up", "Enter").Await(`^2 matches in all`)
}

func TestBrowseShowsAnyBytesHarmlessly(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	proc.Run(t, r.command("produce", "t", "-J"), `{"key":"gone","value":null}
{"key":"large","value":"`+strings.Repeat("x", 9000)+`end"}
{"key":"binary","value_base64":"/wCA","headers":[{"key":"h","value_base64":"AAE="}]}
{"key":"\u001b[2J","value":"\u001b[?1049l\u202eok","headers":{"\u0007":"\u001b[H"}}`)
	p := r.browse("", "t").Await(`gone +\(tombstone\)`, `binary +0xff0080`, `^> .*\\x1b\[2J +\\x1b\[\?1049l\\u202eok`)
	p.Press("Enter").Await(`^\\x07: \\x1b\[H`, `^\\x1b\[\?1049l`)
	p.Press("Left").Await(`^00000000  ff 00 80`, `^h: 0x0001`)
	p.Press("Left").Await(`^value  9,003 bytes`).Press("G").Await(`xend *$`)
}

func TestBrowseSendsAnEditOnlyOnceConfirmed(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	registry := srfake.New()
	t.Cleanup(registry.Close)
	schema := filepath.Join(t.TempDir(), "order.avsc")
	must(t, os.WriteFile(schema, []byte(`{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},{"name":"state","type":"string"}]}`), 0o600))
	must(t, r.CreateTopic("avro", 3, map[string]string{"retention.ms": "-1"}))
	proc.Run(t, r.command("produce", "avro", "-J", "-p", "2", "--registry", registry.URL(), "--value-schema", schema, "--register"),
		`{"key":"k","timestamp":1577836800000,"value":{"id":9007199254740993,"state":"stuck"},"headers":{"a":"b"}}`)

	r.browse("", "avro").Await(`0x0000000001`, `--registry URL decodes them`)
	r.browse("", "avro", "-X", "ksteady.read.only=true").Await(`^> `).Press("e").Await(`cannot send a record`)
	r.browse("false", "avro").Await(`^> `).Press("e").Await(`nothing was sent`)
	r.browse(sed(`s/"stuck"/7/`), "avro", "--registry", registry.URL()).Await(`^> `).Press("e").Await(`cannot be sent`, `does not fit`).Press("y", "n", "q").Await(`^exit 0`)

	p := r.browse(sed(`s/stuck/paid/`), "avro", "--registry", registry.URL()).Await(`^> .*"state":"stuck"`)
	question := `Send this record to the topic avro, partition 2, on 127.0.0.1:\d+\s+\(cluster`
	p.Press("e").Await(question, `"state": "paid"`).Press("n").Await(`^> `).Press("e").Await(question)
	p.Press("y").Await(`sent, as avro/2 offset 1`)
	got := r.output("consume", "avro", "--since", "1h", "-e", "-J", "--decode", "value", "--registry", registry.URL())
	if want := `"key":"k","value":{"id":9007199254740993,"state":"paid"},"value_schema_id":1,"headers":[{"key":"a","value":"b"}]}` + "\n"; !strings.HasSuffix(got, want) || strings.Count(got, "\n") != 1 {
		t.Errorf("the new records are %s, want one that ends in %s", got, want)
	}
}

func TestBrowseFollowsThroughARestartOnTheSandbox(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	write := func(value string) { proc.Run(t, r.command("produce", "t"), value) }
	write("first")
	p := r.browse("", "t").Await(`first`).Press("f").Await(`following`)
	write("second")
	p.Await(`^> .*second`)
	must(t, r.Kill(1))
	write("third")
	must(t, r.Restart(1))
	write("fourth")
	p.Await(`first.*\n.*second.*\n.*third.*\n> .*fourth`, `4 offsets in the topic; following`)
}

func TestBrowseReadsAnArchive(t *testing.T) {
	r, vault := newRig(t, sandbox.Options{}), t.TempDir()
	r.orders(900)
	r.output("backup", vault)
	r.Close()
	p := r.browse("", "--archive", vault).Await(`2 of 2 topics`).Answer("orders").Await(`^> .* o-899 `, `the archive`)
	p.Press("t").Answer("2020-01-01 00:05:00").Await(`o-299 .*\n> .* o-300 `)
	p.Press("e").Await(`an archive cannot be written to`)
	p.Press("/").Answer("--where n=5").Await(`^1 match in all 900 offsets`, `^> .* o-5 `)
}

func TestBrowseNeedsATerminal(t *testing.T) {
	if said := newRig(t, sandbox.Options{}).start("browse", "t").Expect(2).Err.String(); !strings.Contains(said, "hint: 'ksteady consume t --tail") {
		t.Errorf("it said %q", said)
	}
}
